"""All that the workspace asks of a GPU, and the real one. Everything goes in order, on the default stream.

CuPy makes the context, loads code and owns the memory. Launches, products and uploads are called through ctypes, since
CuPy lets go of the GIL for each: beside a busy Python thread it then takes 5 ms to get it back, and a batch has 600.
The handle for cuBLAS is made that way too, since CuPy's may belong to another version of the library on the machine.
"""

import ctypes
import struct
import sys
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_int, c_longlong, c_size_t, c_uint, c_void_p
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from speechapp.engine.cuda import WARP, WARPS_PER_BLOCK, GpuError, GpuMemoryError
from speechapp.engine.cuda.compiler import ARRAY_WORDS, Signature, machine_code
from speechapp.engine.cuda.tensor import Memory

Grid = tuple[int, int, int]  # of blocks
Kernel = Callable[[Grid, Sequence[float]], None]  # takes its arguments as the words that `compiler.py` describes

DRIVER_LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
MOST_WORDS = 128  # of a kernel's arguments
OUT_OF_MEMORY, CUBLAS_OUT_OF_MEMORY = 2, 3  # statuses
FLOAT32, FLOAT16 = 0, 2  # cudaDataType
COMPUTE_32F, DEFAULT_ALGORITHM, NO_REDUCED_PRECISION_SUMS = 68, -1, 16


class Matrices(NamedTuple):
    """As BLAS takes them: column-major, with distances in values."""

    address: int
    kind: int
    leading: int  # from one column to the next
    stride: int  # from one matrix to the next


class Device(Protocol):
    name: str

    def enter(self) -> None:
        """Make it this thread's device."""

    def free_bytes(self) -> int: ...

    def allocate(self, size: int) -> Memory: ...

    def clear(self, address: int, size: int) -> None: ...

    def upload(self, array: np.ndarray, address: int) -> None: ...

    def download(self, address: int, array: np.ndarray) -> None:
        """It waits for all that was launched."""

    def kernel(self, name: str, signature: Signature) -> Kernel: ...

    def gemm(
        self, transpose_a: bool, sizes: Sequence[int], alpha: float, a: Matrices, b: Matrices, beta: float, c: Matrices
    ) -> None:
        """c = alpha a b + beta c, with sums in float32. The sizes are m, n, k and the number of matrices."""


class Allocation:
    """Any thread may drop it, but the device's frees it: another would wait, and open a context on the first GPU."""

    def __init__(self, device: "CudaDevice", ptr: int, size: int) -> None:
        self._device, self.ptr, self.size = device, ptr, size

    def __del__(self) -> None:
        self._device.dropped.append(self.ptr)


class CudaDevice:
    _functions: ClassVar[dict[tuple[int, str, Signature], int]] = {}  # loaded for the life of the process

    def __init__(self, index: int) -> None:
        import cupy
        from cuda.pathfinder import load_nvidia_dynamic_lib

        self._cuda, self._index = cupy.cuda, index
        self.dropped: list[int] = []
        self._allocated: set[int] = set()
        self.enter()
        with self._errors():
            properties = cupy.cuda.runtime.getDeviceProperties(index)
        self.name, self._capability = properties["name"].decode(), (properties["major"], properties["minor"])

        driver, cublas = ctypes.PyDLL(DRIVER_LIBRARY), ctypes.PyDLL(load_nvidia_dynamic_lib("cublas").abs_path)
        self._handle, context = c_void_p(), c_void_p()
        _check(driver.cuCtxGetCurrent(byref(context)), "finding the context", OUT_OF_MEMORY)
        _check(cublas.cublasCreate_v2(byref(self._handle)), "starting cuBLAS", CUBLAS_OUT_OF_MEMORY)
        weakref.finalize(self, _close, driver, cublas, context, self._handle, self._allocated).atexit = False
        _check(cublas.cublasSetMathMode(self._handle, NO_REDUCED_PRECISION_SUMS), "cuBLAS", CUBLAS_OUT_OF_MEMORY)
        self._launch, self._upload, self._clear = driver.cuLaunchKernel, driver.cuMemcpyHtoD_v2, driver.cuMemsetD8_v2
        self._launch.argtypes = [c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p]
        self._upload.argtypes = [c_void_p, c_void_p, c_size_t]
        self._clear.argtypes = [c_void_p, ctypes.c_ubyte, c_size_t]
        matrices: list[Any] = [c_void_p, c_int, c_int, c_longlong]
        self._gemm = cublas.cublasGemmStridedBatchedEx
        self._gemm.argtypes = [c_void_p, *[c_int] * 5, c_void_p, *matrices * 2, c_void_p, *matrices, *[c_int] * 3]
        # The driver and cuBLAS copy these before they return.
        self._words, self._factors = (c_longlong * MOST_WORDS)(), (ctypes.c_float * 2)()
        self._places = (c_void_p * MOST_WORDS)(*(ctypes.addressof(self._words) + 8 * i for i in range(MOST_WORDS)))

    def enter(self) -> None:
        with self._errors():
            self._cuda.runtime.setDevice(self._index)
        self.free_bytes()  # which binds the context to this thread, for the calls that go straight to the driver

    def free_bytes(self) -> int:
        with self._errors():
            self._free_dropped()
            return self._cuda.runtime.memGetInfo()[0]

    def allocate(self, size: int) -> Memory:
        """Not from CuPy's pool: the workspace keeps its buffers, and what it gives up should be free for others."""
        with self._errors():
            self._free_dropped()
            self._allocated.add(ptr := self._cuda.runtime.malloc(size))
        return Allocation(self, ptr, size)

    def clear(self, address: int, size: int) -> None:
        _check(self._clear(address, 0, size), "clearing memory", OUT_OF_MEMORY)

    def upload(self, array: np.ndarray, address: int) -> None:
        _check(self._upload(address, array.ctypes.data, array.nbytes), "an upload", OUT_OF_MEMORY)

    def download(self, address: int, array: np.ndarray) -> None:
        with self._errors():
            self._cuda.runtime.memcpy(array.ctypes.data, address, array.nbytes, self._cuda.runtime.memcpyDeviceToHost)

    def kernel(self, name: str, signature: Signature) -> Kernel:
        if (key := (self._index, name, signature)) not in self._functions:
            (entry, cubin), module = machine_code(name, signature, self._capability), self._cuda.Module()
            with self._errors():
                module.load(cubin)
                self._functions[key] = module.get_function(entry).ptr
            module.ptr = 0  # or CuPy would unload it, on whichever thread dropped it
        function, layout = self._functions[key], struct.Struct("=" + "".join(word_formats(signature)))
        launch, words, places = self._launch, self._words, self._places

        def run(grid: Grid, arguments: Sequence[float]) -> None:
            layout.pack_into(words, 0, *arguments)
            _check(launch(function, *grid, WARP, WARPS_PER_BLOCK, 1, 0, None, places, None), name, OUT_OF_MEMORY)

        return run

    def gemm(
        self, transpose_a: bool, sizes: Sequence[int], alpha: float, a: Matrices, b: Matrices, beta: float, c: Matrices
    ) -> None:
        (m, n, k, count), factors = sizes, ctypes.addressof(self._factors)
        self._factors[0], self._factors[1] = alpha, beta
        operands = (factors, *a, *b, factors + 4, *c)
        status = self._gemm(self._handle, transpose_a, 0, m, n, k, *operands, count, COMPUTE_32F, DEFAULT_ALGORITHM)
        _check(status, "cuBLAS", CUBLAS_OUT_OF_MEMORY)

    def _free_dropped(self) -> None:
        """That waits for the kernels that may still be using them."""
        while self.dropped:
            self._allocated.remove(ptr := self.dropped.pop())
            self._cuda.runtime.free(ptr)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # as all of CuPy's are
            if any(name in str(error) for name in ("MemoryAllocation", "OUT_OF_MEMORY")):
                raise GpuMemoryError from error
            raise GpuError(str(error)) from error


def _close(driver: ctypes.CDLL, cublas: ctypes.CDLL, context: c_void_p, handle: c_void_p, allocated: set[int]) -> None:
    """On whichever thread drops the device, whose own context may be another GPU's. Failures are of no use here."""
    if not driver.cuCtxPushCurrent_v2(context):
        for ptr in allocated:
            driver.cuMemFree_v2(c_void_p(ptr))
        cublas.cublasDestroy_v2(handle)
        driver.cuCtxPopCurrent_v2(byref(c_void_p()))


def word_formats(signature: Signature) -> Iterator[str]:
    """For `struct`, with eight bytes for each word."""
    for letter, axes in signature:
        yield f"{ARRAY_WORDS + 2 * axes}q" if axes else "f4x" if letter == "f" else "q"


def _check(status: int, step: str, out_of_memory: int) -> None:
    if status:
        raise GpuMemoryError() if status == out_of_memory else GpuError(f"{step} failed with status {status}")
