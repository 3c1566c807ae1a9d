"""The networks on an NVIDIA GPU. Nothing here imports CuPy or numba-cuda until there is a GPU to run on."""

import importlib.util

from speechapp.errors import SpeechappError

VECTOR = 8  # values that a thread moves at once: 16 bytes of float16. Tensor cores want the same multiple
WARP = 32  # threads that share a task, such as a row
WARPS_PER_BLOCK = 4

INSTALL = 'pip install "speechapp[cuda]"'


class GpuError(SpeechappError):
    """The GPU cannot be used, or has failed."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"cannot use the GPU: {self.cause}; --backend cpu does without it"


class NoGpuError(GpuError):
    """There is no GPU, or the extra is not installed. Under `auto` that is not worth a word."""


class GpuMemoryError(GpuError, MemoryError):
    """Less work at once may fit."""

    def __init__(self, cause: str = "its memory is full") -> None:
        super().__init__(cause)


def is_installed() -> bool:
    return all(importlib.util.find_spec(name) for name in ("cupy", "numba_cuda"))
