"""How Numba is used: its options, its cache, and one compiled version of each kernel."""

import hashlib
import os
import pickle
import typing
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numba
import numpy as np
from numba import types
from numba.core.caching import FunctionCache

from speechapp.engine.kernels.targets import TARGET
from speechapp.progress import Progress, Step
from speechapp.storage import cache_folder

# A kernel's annotations are its signature. Arrays may have any strides, but their last axis must be dense.
Int = Annotated[int, types.int64]
Float = Annotated[float, types.float32]
Flag = Annotated[bool, types.boolean]
Counter = Annotated[np.ndarray, types.Array(types.int64, 1, "C")]
Row = Annotated[np.ndarray, types.Array(types.float32, 1, "A", readonly=True)]
Rows = Annotated[np.ndarray, types.Array(types.float32, 2, "A", readonly=True)]
Codes = Annotated[np.ndarray, types.Array(types.uint8, 2, "A", readonly=True)]
FloatPanels = Annotated[np.ndarray, types.Array(types.float32, 3, "A", readonly=True)]
BytePanels = Annotated[np.ndarray, types.Array(types.int8, 3, "A", readonly=True)]
Images = FloatPanels  # [time, band, channel]
HeadPanels = Annotated[np.ndarray, types.Array(types.float32, 4, "A", readonly=True)]
OutImages = Annotated[np.ndarray, types.Array(types.float32, 3, "A")]
OutRow = Annotated[np.ndarray, types.Array(types.float32, 1, "A")]
OutRows = Annotated[np.ndarray, types.Array(types.float32, 2, "A")]
OutCodes = Annotated[np.ndarray, types.Array(types.uint8, 2, "A")]
Scratch = Annotated[np.ndarray, types.Array(types.float32, 3, "A")]  # [worker, row, column]
PanelScratch = Annotated[np.ndarray, types.Array(types.float32, 4, "A")]  # [worker, panel, input, column]

# Kernels allocate nothing, so they need no reference counts (_nrt), and slicing an array in a loop costs nothing.
OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

KERNELS: list["Kernel"] = []


def inline(function: Callable[..., Any]) -> Any:
    """A piece of a kernel, which only compiled code can call."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **OPTIONS)(function)


class Kernel:
    """A function that Python calls. It is compiled, or read from the cache, on first use."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self._compiled: Any = None
        KERNELS.append(self)

    @property
    def signature(self) -> tuple[Any, ...]:
        hints = typing.get_type_hints(self.function, include_extras=True)
        return tuple(hint.__metadata__[0] for name, hint in hints.items() if name != "return")

    def compiled(self) -> Any:
        if self._compiled is None:
            folder = code_folder()
            try:
                self._compiled = self._compile(folder)
            except (EOFError, pickle.UnpicklingError):  # a power cut can leave Numba's files half written
                for path in folder.glob(f"*/*.{self.function.__name__}-*"):
                    path.unlink(missing_ok=True)
                self._compiled = self._compile(folder)
        return self._compiled

    def _compile(self, folder: Path) -> Any:
        dispatcher = numba.njit(**OPTIONS)(self.function)
        theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            if os.access(folder, os.W_OK):
                dispatcher._cache = QuickCache(self.function)
        finally:
            numba.config.CACHE_DIR = theirs
        dispatcher.compile(self.signature)
        dispatcher.disable_compile()
        return dispatcher


class QuickCache(FunctionCache):
    """Numba's own first imports its whole compiler, which is a third of a warm start. A finished kernel needs none."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        return self._load_overload(signature, target_context)


def code_folder() -> Path:
    """Where compiled kernels are kept. Numba misses edits to inlined code, so the name has a digest of it all."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))
    folder = cache_folder() / "kernels" / f"{TARGET.name}-{digest.hexdigest()[:12]}"
    with suppress(OSError):  # without a cache, every start compiles
        folder.mkdir(parents=True, exist_ok=True)
    return folder


def compile_kernels(progress: Progress) -> None:
    """Make every kernel ready now, rather than in the middle of someone's first sentence."""
    first_time = len(list(code_folder().glob("*/*.nbi"))) < len(KERNELS)
    for done, kernel in enumerate(KERNELS):
        if first_time:
            progress(Step("Compiling kernels for this CPU", done, len(KERNELS)))
        kernel.compiled()
    if first_time:
        progress(Step("Compiling kernels for this CPU", len(KERNELS), len(KERNELS)))
