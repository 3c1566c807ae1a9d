"""Whether a model runs on the CPU or on a GPU. None runs on a GPU before it has agreed there with the CPU."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from speechapp.engine.cuda import GpuError, GpuMemoryError, NoGpuError, is_installed
from speechapp.engine.kernels.jit import KERNELS, compile_kernels
from speechapp.engine.kernels.workspace import Workspace
from speechapp.errors import InvalidInputError, SpeechappError
from speechapp.models.packed_file import Packed
from speechapp.progress import Progress, Step, no_progress
from speechapp.recognition.options import BACKENDS

if TYPE_CHECKING:
    from speechapp.engine.cuda.batching import Gpu

WINDOWS_OFF_CORE = 48  # that may wait for a GPU, beside those that have a core
LEAST_FREE_BYTES = 1e9  # beside the weights. One of Whisper's windows takes most of that


class Backend:
    """For all the models of one `Recognizer`."""

    def __init__(self, name: str = "cpu", threads: int = 1, progress: Progress = no_progress) -> None:
        if name not in BACKENDS:
            raise InvalidInputError(f"backend must be auto, cpu or cuda, not {name!r}")
        self.uses_gpu = False
        self.failure: str | None = None  # why a GPU that is there is not used, or not for every model
        self._is_required, self._threads, self._progress = name == "cuda", threads, progress
        self._gpu: Gpu | None = None
        if self._is_required or (name == "auto" and is_installed()):
            from speechapp.engine.cuda import batching, discovery

            try:
                self._gpu = batching.Gpu(discovery.open_device())
            except Exception as error:  # a broken install of CuPy fails in many ways
                if self._is_required or not isinstance(error, NoGpuError):
                    self._give_up(error)

    def load(self, read: Callable[[str], Packed], precision: str) -> Packed:
        """`read` gives a network in a precision. The GPU rounds its own weights, from float32."""
        if self._gpu is None:
            return read(precision)
        try:
            packed = read("float32")
        except SpeechappError as error:
            if self._is_required or precision == "float32":
                raise
            packed = read(precision)  # it raises too, unless it was packed before its download was deleted
            self._give_up(error)
            return packed
        compile_kernels(self._progress, KERNELS)
        try:
            packed = replace(packed, network=self._checked(packed, self._gpu))
        except Exception as error:  # the compiler's and the driver's errors too
            self._gpu.forget_weights()
            if not self.uses_gpu:  # a GPU that fails with the first model is not trusted with another
                self._gpu = None
            self._give_up(error)
            return read(precision)
        self.uses_gpu = True
        return packed

    def _checked(self, packed: Packed, gpu: "Gpu") -> Any:
        from speechapp.engine.cuda.families import FAMILIES

        self._progress(Step("Checking the GPU"))
        try:
            network = FAMILIES[packed.architecture](packed.network, gpu)
            network.check(Workspace(self._threads))
        finally:
            self._progress(Step("Checking the GPU", 1, 1))
        if gpu.call(lambda work: work.device.free_bytes() + work.buffer_bytes) < LEAST_FREE_BYTES:
            raise GpuMemoryError
        return network

    def _give_up(self, error: Exception) -> None:
        text = str(error) if isinstance(error, SpeechappError) else f"{type(error).__name__}: {error}"
        self.failure = error.cause if isinstance(error, GpuError) else " ".join(text.replace("=", " ").split())[:300]
        if self._is_required:
            raise GpuError(self.failure) from error
        _say_once(self.failure)


@cache
def _say_once(cause: str) -> None:
    """With no logging set up, that is a plain line on standard error."""
    logging.getLogger("speechapp").warning("speechapp: using the CPU, and not the GPU: %s", cause)
