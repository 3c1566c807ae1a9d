"""Who gets the threads, and what happens when a caller or a kernel fails."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from speechapp.engine.kernels.packing import pack
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.scheduler import Priority, Scheduler

WEIGHT = np.random.default_rng(0).standard_normal((256, 256), np.float32)
LAYER, X = pack(WEIGHT), WEIGHT[:64]


def multiply(work, x=X):
    return work.linear(x, LAYER, work.frames("out", len(x), 256))


def wait_for_queue(scheduler, length):
    deadline = time.monotonic() + 60
    while len(scheduler._queue) < length:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_live_finals_come_first_then_files_in_their_order_then_partials():
    scheduler, served = Scheduler(), []

    def ask(name, priority):
        with scheduler.turn(priority) as turn:
            multiply(turn.workspace)
            served.append(name)

    with ThreadPoolExecutor(4) as pool, scheduler.turn() as first:
        multiply(first.workspace)
        callers = {"partial": Priority.PARTIAL, "a": Priority.FILE, "b": Priority.FILE, "live": Priority.LIVE}
        for count, caller in enumerate(callers.items(), 2):
            pool.submit(ask, *caller)
            wait_for_queue(scheduler, count)
    assert served == ["live", "a", "b", "partial"]


def test_a_live_final_interrupts_a_file_and_leaves_its_buffers_alone():
    scheduler, seen, done = Scheduler(2), threading.Event(), threading.Event()

    def live():
        with scheduler.turn(Priority.LIVE) as turn:
            multiply(turn.workspace, -X)
            seen.wait(60)  # or it might have left the queue before anyone looks
            done.set()

    with ThreadPoolExecutor(1) as pool, scheduler.turn(Priority.FILE) as turn:
        work = turn.workspace
        result = multiply(work)
        pool.submit(live)
        wait_for_queue(scheduler, 2)
        seen.set()
        work.log_sum_exp(X)
        assert done.is_set()
        np.testing.assert_allclose(result, X @ WEIGHT.T, atol=1e-3)


def test_windows_that_step_aside_leave_their_core_to_the_next():
    all_aside = threading.Barrier(5, timeout=60)

    def scaled(factor, work):
        result = multiply(work, X * factor)
        work.seat.step_aside()
        all_aside.wait()
        work.seat.wait()
        return result + multiply(work)

    with Scheduler(1, off_core=4).turn(Priority.FILE) as turn:
        for factor, result in enumerate(turn.map(scaled, range(5))):
            np.testing.assert_allclose(result, (factor + 1) * X @ WEIGHT.T, atol=1e-2)


def test_a_turn_that_needs_no_network_waits_for_no_one():
    scheduler = Scheduler()
    with scheduler.turn() as busy:
        multiply(busy.workspace)
        with scheduler.turn(Priority.PARTIAL):
            assert len(scheduler._queue) == 1


def test_an_exception_in_a_kernel_reaches_the_caller_and_the_engine_goes_on():
    scheduler = Scheduler(3)
    for _ in range(3):
        with pytest.raises(TypeError), scheduler.turn() as turn:
            multiply(turn.workspace, X.astype(np.float64))
        with scheduler.turn() as turn:
            np.testing.assert_allclose(multiply(turn.workspace), X @ WEIGHT.T, atol=1e-3)


def test_each_item_of_a_map_gets_a_core_and_a_workspace_of_its_own():
    together = threading.Barrier(3, timeout=60)

    def scaled(factor, work):
        result = multiply(work, X * factor)
        together.wait()
        return result.copy()

    with Scheduler(3).turn(Priority.FILE) as turn:
        own = multiply(turn.workspace)
        results = turn.map(scaled, [1, 2, 4, 8, 16, 32])
        np.testing.assert_array_equal(results, [own * factor for factor in (1, 2, 4, 8, 16, 32)])
        np.testing.assert_array_equal(multiply(turn.workspace), results[0])


def test_two_callers_run_at_once_and_a_third_waits():
    scheduler = Scheduler(2)
    with ThreadPoolExecutor(1) as pool, scheduler.turn() as first, scheduler.turn() as third:
        with scheduler.turn() as second:
            assert first.workspace is not second.workspace
            waiting = pool.submit(lambda: third.workspace)
            wait_for_queue(scheduler, 3)
            assert not waiting.done()
        assert waiting.result(60) is not first.workspace


def test_sixty_four_cores_keep_no_more_buffers_than_sixteen():
    def held(item, work):
        time.sleep(0.01)
        return work

    with Scheduler(64).turn(Priority.FILE) as turn:
        assert len(set(turn.map(held, range(200)))) <= 16


@pytest.mark.parametrize(("threads", "count"), [(1, 5), (2, 0), (2, 5), (8, 3)])
def test_groups_give_their_results_in_the_order_of_the_items(threads, count):
    with Scheduler(threads).turn() as turn:
        assert turn.map_groups(lambda group, work: list(group), range(count)) == list(range(count))


def test_an_error_in_one_item_stops_the_others():
    started = threading.Event()

    def fail_or_work_for_ever(fails, work):
        if fails:
            started.wait(60)
            raise KeyError
        while True:
            multiply(work)
            started.set()

    scheduler = Scheduler(2)
    with pytest.raises(KeyError), scheduler.turn(Priority.FILE) as turn:
        turn.map(fail_or_work_for_ever, [True, False, False, False])
    assert not scheduler._queue


def test_programs_that_are_interrupted_and_helped_at_random_give_the_same_bits():
    scheduler, layer = Scheduler(4), pack(WEIGHT / 256)

    def deep(seed, work):
        x = np.tile(X, (1 + seed, 1))
        with work.deferred():
            for _ in range(40):
                work.linear(work.linear(x, layer, work.frames("out", *x.shape)), layer, x, add=True)
        return x

    def call(priority):
        time.sleep(0.003 * (priority == Priority.LIVE))
        with scheduler.turn(priority) as turn:
            return turn.map(deep, range(3))

    expected = np.concatenate([deep(seed, Workspace()) for seed in range(3)])
    with ThreadPoolExecutor(4) as pool:
        for results in pool.map(call, [*Priority] * 5):
            np.testing.assert_array_equal(np.concatenate(results), expected)


@pytest.mark.skipif(not hasattr(time, "pthread_getcpuclockid"), reason="needs a clock for each thread")
def test_idle_helpers_use_no_cpu():
    work = Workspace(4)
    multiply(work, np.tile(X, (20, 1)))
    helpers = [thread for thread in threading.enumerate() if thread.name == "kernels"]
    time.sleep(0.05)
    clocks = [time.pthread_getcpuclockid(thread.ident) for thread in helpers if thread.is_alive()]
    before = sum(map(time.clock_gettime, clocks))
    time.sleep(0.1)
    assert len(clocks) >= 3
    assert sum(map(time.clock_gettime, clocks)) - before < 0.005
