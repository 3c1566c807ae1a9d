"""A list of kernel calls, which any number of threads run together with no Python between one call and the next."""

import threading
import time
from typing import Any

import numpy as np

from speechapp.engine.kernels.jit import CACHE_LINE, CALL_WORDS, Kernel, kernel

COUNTER_GAP = 16  # words, so that no two counters share a pair of cache lines
NAP = 1e-4  # seconds. A thread that has waited long for another's task sleeps, and leaves the core to whoever needs it

Flag = np.ndarray  # one int64, which compiled code watches

_thread = threading.local()


def new_flag(value: int = 0) -> Flag:
    return np.array([value], np.int64)


def aligned_bytes(size: int) -> np.ndarray:
    memory = np.empty(size + CACHE_LINE, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size]


class Program:
    def __init__(self) -> None:
        self.calls: list[bytes] = []
        self.scratch_bytes = 0
        self.nanoseconds = 0.0  # on one core, roughly
        self._arguments: list[tuple[Any, ...]] = []  # kept alive, since the calls point into them

    def add(self, function: Kernel, arguments: tuple[Any, ...], nanoseconds: float) -> None:
        call, scratch_bytes = function.encode(arguments)
        self.calls.append(call)
        self._arguments.append(arguments)
        self.scratch_bytes = max(self.scratch_bytes, scratch_bytes)
        self.nanoseconds += nanoseconds


class Execution:
    """One run of a program. Threads may join it and leave it at any time: `source/tasks.py` says how."""

    def __init__(self, program: Program, parts: int) -> None:
        """Each call's tasks are divided into `parts`, ideally one for each thread."""
        self._program = program
        self._calls = np.ndarray((len(program.calls), CALL_WORDS), np.int64, b"".join(program.calls))
        self._counters = np.zeros((len(program.calls), 1 + parts, COUNTER_GAP), np.int64)
        self._finished = new_flag()  # how many of the calls

    @property
    def is_finished(self) -> bool:
        return self._finished.item() >= len(self._calls)

    def join(self, home: int, leave: Flag) -> None:
        """Work, on part `home` first, until the program has finished or `leave` is set."""
        scratch = getattr(_thread, "scratch", None)
        if scratch is None or len(scratch) < self._program.scratch_bytes:
            scratch = _thread.scratch = aligned_bytes(self._program.scratch_bytes)
        execute = kernel("tasks.execute")
        call, _ = execute.encode((self._calls, self._counters, self._finished, leave, home, scratch))
        while True:
            execute.function(call, 0, 0, 0, 0)
            if self.is_finished or leave.item():
                return
            time.sleep(NAP)

    def abandon(self) -> None:
        """Skip what is left, and return once no thread is writing."""
        self._finished[0] = len(self._calls)
        time.sleep(NAP)  # for a thread that had just looked
        while self._counters[:, 0, 0].any():
            time.sleep(NAP)
