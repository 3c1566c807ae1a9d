"""Gathers the windows of all callers into batches, and runs them on the one thread that talks to the GPU.

A caller asks for one window, or a few, and gives up its core until they are done. So the next windows are read and
prepared meanwhile, and it is all one whether they come from a long file, many short ones or a server's clients.
"""

import math
import os
import threading
import time
import traceback
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

from speechapp.engine.cuda import GpuError, GpuMemoryError
from speechapp.engine.cuda.device import Device
from speechapp.engine.cuda.workspace import SPARE, CudaWorkspace
from speechapp.engine.kernels.threads import Seat

Result = TypeVar("Result")

MOST_BATCH_BYTES = 4e9  # some 40 of Parakeet's longest windows. A live window may have to wait for one such batch
MOST_WINDOWS = 256  # in a batch
FREE_SHARE = 0.5  # of the free memory may go to a batch. Other models and processes may want the rest
LONGEST_WAIT = 0.1  # seconds that a file's window waits for others that the cores are still working on
NAP = 0.002  # seconds between two looks at that
HALVED_FOR = 60.0  # seconds after the memory ran out


@dataclass(frozen=True)
class Job:
    """What to do with a batch. Requests whose jobs have equal keys may share one."""

    key: Hashable
    run: Callable[[list[Any], CudaWorkspace], list[Any]]
    bytes_each: Callable[[int], float]  # roughly, for a window of a batch that is padded to this length


@dataclass(eq=False)
class Request:
    job: Job
    item: Any
    length: int
    seat: Seat
    deadline: float  # until which it may wait for company
    result: Future[Any] = field(default_factory=Future)
    has_run_out: bool = False  # of memory, on its own


class Gpu:
    def __init__(self, device: Device) -> None:
        self._work, self._process = CudaWorkspace(device), os.getpid()
        self._thread = ThreadPoolExecutor(1, "gpu")
        self._waiting: list[Request] = []
        self._changed = threading.Condition()
        self._halved_bytes, self._halved_until = math.inf, 0.0

    def map(self, job: Job, items: Sequence[Any], lengths: Sequence[int], seat: Seat) -> list[Any]:
        """Each item's result."""
        deadline = 0.0 if seat.is_urgent else time.monotonic() + LONGEST_WAIT
        return self._submit([Request(job, *each, seat, deadline) for each in zip(items, lengths, strict=True)], seat)

    def call(self, function: Callable[[CudaWorkspace], Result], seat: Seat | None = None) -> Result:
        """For work that is a batch already."""
        job, seat = Job(object(), lambda items, work: [function(work)], lambda length: 0), seat or Seat()
        return self._submit([Request(job, None, 1, seat, 0.0)], seat)[0]

    def room(self, work: CudaWorkspace) -> float:
        """The bytes that a batch may take just now."""
        free = FREE_SHARE * (work.device.free_bytes() + work.buffer_bytes) / SPARE
        return min(MOST_BATCH_BYTES, free, self._halved_bytes if time.monotonic() < self._halved_until else math.inf)

    def forget_weights(self) -> None:
        """After a model has failed its check. Any other model's are uploaded again when they are next used."""
        self._thread.submit(self._work.release, weights=True).result()
        self._thread.submit(self._work.device.enter)  # which frees them, unless the GPU has failed

    def _submit(self, requests: list[Request], seat: Seat) -> list[Any]:
        if os.getpid() != self._process:
            raise GpuError("this process is a fork of the one that made the Recognizer")
        seat.step_aside()
        with self._changed:
            self._waiting += requests
            self._changed.notify()
        self._thread.submit(self._serve)
        results = [request.result.result() for request in requests]
        seat.wait()
        return results

    def _serve(self) -> None:
        while self._waiting:
            batch = [self._next_due()]
            try:
                self._work.device.enter()
                batch = self._batch_around(batch[0], self.room(self._work))
                results = batch[0].job.run([request.item for request in batch], self._work)
            except BaseException as error:
                traceback.clear_frames(error.__traceback__)  # or they would hold on to the buffers
                self._fail(batch, error)
            else:
                self._remove(batch)
                for request, result in zip(batch, results, strict=True):
                    request.result.set_result(result)

    def _next_due(self) -> Request:
        """The oldest of the most urgent, once it is no use to wait for more."""
        with self._changed:
            while True:
                first = min(self._waiting, key=lambda request: (not request.seat.is_urgent, request.deadline))
                if time.monotonic() >= first.deadline or not first.seat.others_are_working:
                    return first
                self._changed.wait(NAP)

    def _batch_around(self, first: Request, room: float) -> list[Request]:
        """With those that are nearest in length, while they fit and less than half of the batch is padding."""
        with self._changed:
            others = [each for each in self._waiting if each.job.key == first.job.key and each is not first]
        batch, longest, total = [first], first.length, first.length
        for each in sorted(others, key=lambda each: (not each.seat.is_urgent, abs(each.length - first.length))):
            count, padded = len(batch) + 1, max(longest, each.length)
            fits = count <= MOST_WINDOWS and count * first.job.bytes_each(padded) <= room
            if fits and count * padded <= 2 * (total + each.length):
                batch.append(each)
                longest, total = padded, total + each.length
        return batch

    def _fail(self, batch: list[Request], error: BaseException) -> None:
        """A batch that ran out of memory stays in the queue, and comes again in halves."""
        if isinstance(error, GpuMemoryError):
            self._work.release()
            if len(batch) > 1:
                taken = len(batch) * batch[0].job.bytes_each(max(request.length for request in batch))
                self._halved_bytes, self._halved_until = taken / 2, time.monotonic() + HALVED_FOR
                return
            if not batch[0].has_run_out:  # the buffers of larger batches may have been in its way
                batch[0].has_run_out = True
                return
        self._remove(batch)
        for request in batch:
            request.result.set_exception(error)

    def _remove(self, batch: list[Request]) -> None:
        with self._changed:
            self._waiting = [request for request in self._waiting if request not in batch]
