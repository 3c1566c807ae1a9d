"""A device that runs the kernels' own source in Numba's CUDA simulator, where each thread is a Python thread.

The simulator runs no intrinsics and has no shuffles, so this file has them in Python. Its warps have only two threads.
"""

import functools
import importlib
import os
import sys
import threading
import types
from unittest import mock

import numba
import numpy as np
import scipy.special

from speechapp.engine.cuda import VECTOR, WARPS_PER_BLOCK
from speechapp.engine.cuda.compiler import source_function
from tests.cuda.devices import TwinDevice

WARP = 2
SOURCE = "speechapp.engine.cuda.source"


class Array:
    """As in compiled code, but an index that is out of bounds, or negative, is an error."""

    def __init__(self, values):
        self.values, self.shape = values, values.shape

    def __len__(self):
        return self.shape[0]

    def __getitem__(self, index):
        return self.values[self.checked(index)]

    def __setitem__(self, index, value):
        self.values[self.checked(index)] = value

    def checked(self, index):
        index = index if isinstance(index, tuple) else (index,)
        assert all(0 <= at < size for at, size in zip(index, self.shape, strict=True)), (index, self.shape)
        return index

    def vector(self, index, aligned=True):
        """A row's last vector may run on into its padding."""
        *row, first = self.checked(index)
        rest = self.values[tuple(row)][first:]
        assert rest.strides == (rest.itemsize,)
        assert not rest.ctypes.data % 16 if aligned else len(rest) >= VECTOR
        return rest[:VECTOR]


def load(array, index):
    values, padded = array.vector(index), np.full(VECTOR, np.nan, np.float32)
    padded[: len(values)] = values
    return padded


def store(array, index, x):
    array.vector(index)[:] = x


INTRINSICS = {
    "load": load,
    "store": store,
    "load_unaligned": lambda array, index: array.vector(index, aligned=False).astype(np.float32),
    "splat": lambda number: np.full(VECTOR, number, np.float32),
    "exp": np.exp,
    "erf": scipy.special.erf,
    "at_least": np.maximum,
    "first_lanes": lambda x, count, rest: np.where(np.arange(VECTOR) < count, x, np.float32(rest)),
    "total": np.sum,
    "largest": np.fmax.reduce,
}


class RunningKernel:
    """`numba.cuda` as a kernel sees it, with shuffles."""

    def __init__(self, simulated):
        self._context = simulated._get_kernel_context
        self._offered, self._barriers = {}, [threading.Barrier(WARP) for _ in range(WARPS_PER_BLOCK)]

    def __getattr__(self, name):
        return getattr(self._context(), name)

    def shfl_xor_sync(self, mask, value, gap):
        lane, warp, _ = self.threadIdx
        self._offered[warp, lane] = value
        self._barriers[warp].wait(timeout=30)  # it times out if a thread of the warp has gone another way
        other = self._offered[warp, lane ^ gap]
        self._barriers[warp].wait(timeout=30)
        return other


@functools.cache
def simulated_cuda():
    """The choice of the simulator holds for the whole process, from the first import of `numba.cuda`."""
    with mock.patch.dict(os.environ, NUMBA_ENABLE_CUDASIM="1"):
        numba.config.reload_config()
        cuda = importlib.import_module("numba.cuda")
    sys.modules[f"{SOURCE}.vectors"] = types.SimpleNamespace(**INTRINSICS)
    warps, simulated = (importlib.import_module(name) for name in (f"{SOURCE}.warps", "numba.cuda.simulator.kernel"))
    warps.WARP, warps.cuda = WARP, RunningKernel(simulated)
    return cuda


class SimulatedDevice(TwinDevice):
    name = "Simulator"

    def run(self, name, grid, arguments):
        kernel = simulated_cuda().jit(source_function(name))
        interval = sys.getswitchinterval()
        sys.setswitchinterval(1e-5)  # the simulator waits for its threads in a busy loop
        try:
            kernel[grid, (WARP, WARPS_PER_BLOCK)](*(Array(each) if each.ndim else each for each in arguments))
        finally:
            sys.setswitchinterval(interval)
