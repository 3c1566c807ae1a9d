"""Which requests share a batch, and what happens when the memory runs out."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from speechapp.engine.cuda import GpuMemoryError, batching
from speechapp.engine.cuda.batching import Gpu, Job
from speechapp.engine.kernels.threads import Seat
from speechapp.engine.scheduler import Priority, Scheduler
from tests.cuda.devices import TwinDevice


def doubling(batches, stated=1000, taken=1000):
    """A job that says that an item takes so many bytes, and takes so many."""

    def run(items, work):
        work.buffer("wide", len(items), taken // 2)
        batches.append(items)
        return [2 * item for item in items]

    return Job("doubling", run, lambda length: stated)


def test_more_windows_than_cores_share_a_batch_whoever_asks(monkeypatch):
    monkeypatch.setattr(batching, "LONGEST_WAIT", 60)
    gpu, scheduler, batches, ready = Gpu(TwinDevice()), Scheduler(1, off_core=9), [], threading.Event()

    def encode(item, work):
        assert ready.wait(60)
        return gpu.map(doubling(batches), [item], [1], work.seat)[0]

    def caller(items):
        with scheduler.turn(Priority.FILE) as turn:
            return turn.map(encode, items)

    with ThreadPoolExecutor(3) as pool:
        results, deadline = pool.map(caller, [range(5), [5], [6]]), time.monotonic() + 60
        while len(scheduler._queue) < 7 and time.monotonic() < deadline:
            time.sleep(0.001)
        ready.set()
        assert list(results) == [[0, 2, 4, 6, 8], [10], [12]]
    # The last one steps aside just before it asks, so the others may go without it.
    assert len(batches[0]) >= 6


def test_a_live_window_goes_before_those_of_files():
    gpu, order, busy, live = Gpu(TwinDevice()), [], threading.Event(), Seat()
    live.is_urgent = True
    with ThreadPoolExecutor(3) as pool:
        pool.submit(gpu.call, lambda work: busy.wait(60))
        for count, (name, seat) in enumerate([("file", Seat()), ("live", live)], 2):
            job = Job(name, lambda items, work: [order.extend(items)], lambda length: 0)
            pool.submit(gpu.map, job, [name], [1], seat)
            deadline = time.monotonic() + 60
            while len(gpu._waiting) < count and time.monotonic() < deadline:
                time.sleep(0.001)
        busy.set()
    assert order == ["live", "file"]


def test_very_different_lengths_do_not_share_a_batch():
    batches = []
    Gpu(TwinDevice()).map(doubling(batches), range(6), [10, 12, 3000, 11, 2900, 9], Seat())
    assert sorted(map(sorted, batches)) == [[0, 1, 3, 5], [2, 4]]


@pytest.mark.parametrize(("capacity", "sizes"), [(10**6, [16]), (10_000, [4] * 4), (2000, [1] * 16)])
def test_the_size_follows_the_free_memory(capacity, sizes):
    batches = []
    assert Gpu(TwinDevice(capacity)).map(doubling(batches), range(16), [1] * 16, Seat()) == list(range(0, 32, 2))
    assert list(map(len, batches)) == sizes


def test_the_size_halves_when_the_memory_runs_out_and_recovers(monkeypatch):
    device, batches = TwinDevice(6000), []
    gpu, job = Gpu(device), doubling(batches, stated=1)
    assert gpu.map(job, range(16), [1] * 16, Seat()) == list(range(0, 32, 2))
    assert list(map(len, batches)) == [4] * 4
    device.capacity, gpu._halved_until = 10**6, 0
    gpu.map(job, range(16), [1] * 16, Seat())
    assert len(batches[-1]) == 16


def test_a_window_that_does_not_fit_alone_fails_and_the_next_goes_on():
    gpu = Gpu(TwinDevice(6000))
    with pytest.raises(GpuMemoryError, match="memory is full; --backend cpu"):
        gpu.map(doubling([], taken=10_000), [1, 2], [1, 1], Seat())
    assert gpu.map(doubling([]), [3], [1], Seat()) == [6]
