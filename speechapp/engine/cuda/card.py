"""The card's memory, and its queue of work.

Numba takes far longer to launch a kernel than the card takes to run it. So launches are gathered into a CUDA graph,
which is made once and then run with a single call.
"""

import weakref
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from cuda.bindings import driver
from numba import cuda

from speechapp.engine.cuda.jit import Kernel
from speechapp.errors import SpeechappError

GRAPHS_KEPT = 512  # each length of window has its own


def checked(reply: tuple[Any, ...]) -> Any:
    """The driver answers each call with a status, and then any result."""
    if reply[0] != driver.CUresult.CUDA_SUCCESS:
        raise SpeechappError(f"the GPU failed with {reply[0].name}")
    return reply[-1]


class Memory:
    """Bytes on the card, for as long as this object lives."""

    def __init__(self, size: int) -> None:
        try:
            self._array = cuda.device_array(max(size, 1), np.uint8)
        except cuda.cudadrv.driver.CudaAPIError as error:
            raise SpeechappError(f"the GPU has no room for the model ({error})") from error
        self.address: int = self._array.__cuda_array_interface__["data"][0]


class Launch(NamedTuple):
    kernel: Kernel
    blocks: tuple[int, ...]
    threads: tuple[int, ...]
    arguments: tuple[object, ...]


class Graph:
    """Launches that can be run again and again, on whatever their memory then holds."""

    def __init__(self, stream: Any, launches: tuple[Launch, ...]) -> None:
        self._queue = driver.CUstream(int(stream))
        mode = driver.CUstreamCaptureMode.CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
        calls = [(each.kernel.compiled[each.blocks, each.threads, stream], each.arguments) for each in launches]
        with cuda.defer_cleanup():  # nothing may be freed during a capture
            checked(driver.cuStreamBeginCapture(self._queue, mode))
            try:
                for kernel, arguments in calls:
                    kernel(*arguments)
            finally:
                ending = driver.cuStreamEndCapture(self._queue)
        graph = checked(ending)
        self._runnable = checked(driver.cuGraphInstantiate(graph, 0))
        checked(driver.cuGraphDestroy(graph))
        weakref.finalize(self, driver.cuGraphExecDestroy, self._runnable)

    def run(self) -> None:
        checked(driver.cuGraphLaunch(self._runnable, self._queue))


class Card:
    """Copies and graphs are done in the order in which they are asked for. Only `download` waits for them."""

    def __init__(self) -> None:
        self._stream = cuda.stream()
        self._queue = driver.CUstream(int(self._stream))
        self._gathered: list[Launch] = []
        self._graph = lru_cache(GRAPHS_KEPT)(Graph)

    def upload(self, array: np.ndarray, address: int) -> None:
        dense = np.ascontiguousarray(array)
        cuda.current_context()  # each thread must be given it once
        checked(driver.cuMemcpyHtoDAsync(address, dense.ctypes.data, dense.nbytes, self._queue))

    def download(self, address: int, dense: np.ndarray) -> None:
        checked(driver.cuMemcpyDtoHAsync(dense.ctypes.data, address, dense.nbytes, self._queue))
        checked(driver.cuStreamSynchronize(self._queue))

    def gather(self, kernel: Kernel, blocks: tuple[int, ...], threads: tuple[int, ...], *arguments: object) -> None:
        self._gathered.append(Launch(kernel, blocks, threads, arguments))

    def take_graph(self) -> Graph:
        """Of the launches gathered since the last one."""
        launches, self._gathered = tuple(self._gathered), []
        return self._graph(self._stream, launches)

    def run_gathered(self) -> None:
        if self._gathered:
            self.take_graph().run()
