"""How numba-cuda is used: what a kernel is passed, and one compiled version of each."""

import os
import typing
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numba
from numba import cuda, types

from speechapp.engine.kernels.jit import code_folder


class Matrix(NamedTuple):
    """Dense rows on the card, which may overlap or lie apart. Numba's own arrays take far longer to pass."""

    data: int  # an address, which a kernel sees as a pointer
    rows: int
    columns: int
    stride: int  # from one row to the next, in bytes


def matrix_of(element: Any) -> Any:
    return types.NamedTuple([types.CPointer(element), types.int32, types.int32, types.int32], Matrix)


# A kernel's annotations are its signature.
Floats = Annotated[Matrix, matrix_of(types.float32)]
Bytes = Annotated[Matrix, matrix_of(types.uint8)]
Words = Annotated[Matrix, matrix_of(types.int32)]  # four int8 values each

WARP = 32  # threads that run in step
EVERY_LANE = 0xFFFFFFFF

numba.config.CUDA_LOW_OCCUPANCY_WARNINGS = False  # a short window has too few frames to fill a card


def inline(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, which only compiled code can call."""
    return cuda.jit(device=True, forceinline=True)(function)


class Kernel:
    """A function that every thread of a grid runs. It is compiled, or read from the cache, on first use."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        hints = typing.get_type_hints(function, include_extras=True)
        self.signature = tuple(hint.__metadata__[0] for name, hint in hints.items() if name != "return")

    @cached_property
    def compiled(self) -> Any:
        folder = code_folder(Path(__file__).parent)
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            return cuda.jit(self.signature, cache=os.access(folder, os.W_OK))(self.function)
        finally:
            numba.config.CACHE_DIR = theirs
