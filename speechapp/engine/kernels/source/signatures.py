"""What a kernel's annotations mean. Arrays may have any strides, but their last axis must be dense."""

from collections.abc import Callable
from typing import Annotated, Any

import numba
import numpy as np

from speechapp.engine.kernels.jit import Parameter


def array(dtype: type, dimensions: int, is_written: bool = False) -> Parameter:
    return Parameter("array", np.dtype(dtype), dimensions, is_written)


Claims = tuple[int, int, int]  # for `tasks.share`. It comes first, and the caller does not pass it
Int = Annotated[int, Parameter("int")]
Float = Annotated[float, Parameter("float")]
Scratch = Annotated[np.ndarray, Parameter("scratch")]  # rows of floats, which each thread has to itself

Indices = Annotated[np.ndarray, array(np.int64, 1)]
Row = Annotated[np.ndarray, array(np.float32, 1)]
Rows = Annotated[np.ndarray, array(np.float32, 2)]
Codes = Annotated[np.ndarray, array(np.uint8, 2)]
FloatPanels = Annotated[np.ndarray, array(np.float32, 3)]
BytePanels = Annotated[np.ndarray, array(np.int8, 3)]
Images = FloatPanels  # [time, band, channel]
HeadPanels = Annotated[np.ndarray, array(np.float32, 4)]

OutRow = Annotated[np.ndarray, array(np.float32, 1, is_written=True)]
OutRows = Annotated[np.ndarray, array(np.float32, 2, is_written=True)]
OutCodes = Annotated[np.ndarray, array(np.uint8, 2, is_written=True)]
OutImages = Annotated[np.ndarray, array(np.float32, 3, is_written=True)]
OutHeadPanels = Annotated[np.ndarray, array(np.float32, 4, is_written=True)]

# Kernels allocate nothing, so they need no reference counts (_nrt), and slicing an array in a loop costs nothing.
OPTIONS = {"error_model": "numpy", "_nrt": False}


def inline(function: Callable[..., Any]) -> Any:
    """A function that only compiled code can call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **OPTIONS)(function)
