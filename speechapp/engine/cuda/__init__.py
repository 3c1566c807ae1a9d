"""The acoustic model on an NVIDIA GPU. Only this module can be imported without numba-cuda."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from speechapp.engine.encoder import Encoder
from speechapp.engine.frontend import Frontend
from speechapp.errors import SpeechappError

if TYPE_CHECKING:
    from speechapp.engine.cuda.acoustic import GpuModel

OLDEST_CAPABILITY = (7, 5)  # Turing, the first with int8 tensor cores


def require_gpu() -> None:
    if find_spec("numba_cuda") is None:
        raise SpeechappError("running on a GPU needs the cuda extra: pip install 'speechapp[cuda]'")
    from numba import cuda

    if not cuda.is_available():
        raise SpeechappError("no NVIDIA GPU with a working CUDA driver was found")
    major, minor = cuda.get_current_device().compute_capability
    if (major, minor) < OLDEST_CAPABILITY:
        raise SpeechappError(f"this GPU has compute capability {major}.{minor}, and the kernels need 7.5 or more")


def open_gpu(frontend: Frontend, encoder: Encoder) -> "GpuModel":
    """Call `require_gpu` first, and before any slow loading."""
    from speechapp.engine.cuda.acoustic import GpuModel

    return GpuModel(frontend, encoder)
