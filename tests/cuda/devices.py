"""Stand-ins for a GPU. Their memory is the host's, and they are as strict about addresses and sizes as a real one."""

import bisect
import ctypes
import weakref

import numpy as np

from speechapp.engine.cuda import WARPS_PER_BLOCK, GpuMemoryError
from speechapp.engine.cuda.compiler import ARRAY_WORDS
from speechapp.engine.cuda.device import FLOAT16
from tests.cuda import twins

ALIGNMENT = 256  # of cudaMalloc
GRID_LIMITS = (2**31 - 1, 65_535, 65_535)


class HostMemory:
    def __init__(self, size):
        self.bytes = np.full(size + ALIGNMENT, 0xFF, np.uint8)  # NaN as a float, so that using it unwritten shows
        self.ptr, self.size = self.bytes.ctypes.data + -self.bytes.ctypes.data % ALIGNMENT, size


class TwinDevice:
    """Runs each kernel's NumPy twin, which is fast enough for a real model."""

    name = "Stand-in"

    def __init__(self, capacity=10**10):
        self.capacity, self.launches, self.downloads, self.signatures = capacity, [], 0, set()
        self._memory = weakref.WeakValueDictionary()

    def enter(self):
        pass

    def free_bytes(self):
        return self.capacity - sum(memory.size for memory in self._memory.values())

    def allocate(self, size):
        if size > TwinDevice.free_bytes(self):
            raise GpuMemoryError
        memory = HostMemory(size)
        self._memory[memory.ptr] = memory
        return memory

    def view(self, address, dtype, shape, strides=None):
        """NumPy refuses one that reaches outside its allocation."""
        starts = sorted(self._memory)
        memory = self._memory[starts[bisect.bisect(starts, address) - 1]]
        whole = (ctypes.c_char * memory.size).from_address(memory.ptr)
        return np.ndarray(shape, dtype, whole, address - memory.ptr, strides)

    def clear(self, address, size):
        self.view(address, np.uint8, (size,))[:] = 0

    def upload(self, array, address):
        assert array.flags.c_contiguous
        self.view(address, array.dtype, array.shape)[:] = array

    def download(self, address, array):
        self.downloads += 1
        array[:] = self.view(address, array.dtype, array.shape)

    def kernel(self, name, signature):
        def launch(grid, words):
            assert all(0 < size <= limit for size, limit in zip(grid, GRID_LIMITS, strict=True))
            self.launches.append((name, (grid[0] * WARPS_PER_BLOCK, *grid[1:])))
            self.run(name, grid, list(self._arguments(signature, list(words))))

        self.signatures.add((name, signature))
        return launch

    def run(self, name, grid, arguments):
        with np.errstate(over="ignore", invalid="ignore"):
            getattr(twins, name.split(".")[1])(*arguments)

    def gemm(self, transpose_a, sizes, alpha, a, b, beta, c):
        m, n, k, count = sizes
        assert min(sizes) > 0 and a.kind == b.kind == FLOAT16

        def matrices(x, rows, columns):
            dtype = np.dtype(np.float16 if x.kind == FLOAT16 else np.float32)
            assert x.leading >= rows, "cuBLAS would refuse it"
            assert not x.address % 16 and not x.leading % 8 and not x.stride % 8, "it would not run on tensor cores"
            strides = np.array([x.stride, 1, x.leading]) * dtype.itemsize
            return self.view(x.address, dtype, (count, rows, columns), strides)

        left = matrices(a, k, m).swapaxes(1, 2) if transpose_a else matrices(a, m, k)
        right, out = matrices(b, k, n), matrices(c, m, n)
        assert not np.shares_memory(out, left) and not np.shares_memory(out, right)
        with np.errstate(over="ignore", invalid="ignore"):
            product = alpha * (self.widened(left) @ self.widened(right))
            out[:] = product + beta * out if beta else product

    def widened(self, x):
        return x.astype(np.float32)

    def _arguments(self, signature, words):
        for letter, axes in signature:
            own = [words.pop(0) for _ in range(ARRAY_WORDS + 2 * axes if axes else 1)]
            if axes:
                yield self.view(own[ARRAY_WORDS - 1], letter, own[ARRAY_WORDS:][:axes], own[-axes:])
            else:
                yield np.dtype(letter).type(own[0])
        assert not words
