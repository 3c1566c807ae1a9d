"""Shares the cores among any number of callers, the most urgent first.

Each window gets a core of its own, so no core waits for another. Cores that are left over help with those windows.
"""

import bisect
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from enum import IntEnum
from typing import Self, TypeVar

from speechapp.engine.kernels.threads import Seat, Team
from speechapp.engine.kernels.workspace import Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")

MOST_AT_ONCE = 16  # windows. Each has buffers of its own and needs the GIL now and then, so further cores only help
LIVE_CORES = 8  # are cleared for each live window


class Priority(IntEnum):
    LIVE = 0  # the finals of someone who is talking now. It interrupts the others between two kernels
    FILE = 1
    PARTIAL = 2


class Scheduler:
    """Callers of one priority are served in the order in which they came, so streams alternate a window at a time."""

    def __init__(self, threads: int = 1, off_core: int = 0) -> None:
        """So many more windows of a caller may be under way `off_core`, as those are that wait for a GPU."""
        self.at_once = min(threads, MOST_AT_ONCE)
        self.under_way = self.at_once + off_core
        self._team = Team(threads)
        self._spare: list[Workspace] = []
        self._queue: list[Lease] = []  # those that want a core or have one, the most urgent first
        self._lock = threading.RLock()

    def turn(self, priority: Priority = Priority.LIVE) -> "Turn":
        return Turn(self, priority)

    @property
    def is_busy(self) -> bool:
        return bool(self._queue)

    def wait_for_core(self, lease: "Lease") -> Workspace:
        with self._lock:
            lease.changed = lease.changed or threading.Condition(self._lock)  # its own, or every change would wake all
            if lease not in self._queue:
                bisect.insort(self._queue, lease, key=lambda each: each.priority)
                self._grant()
            lease.changed.wait_for(lambda: lease.is_cancelled or not lease.leave.item())
            if lease.is_cancelled:
                raise CancelledError
            if lease.workspace is None:
                lease.workspace = self._spare.pop() if self._spare else Workspace(self._team)
                lease.workspace.seat = lease
            return lease.workspace

    def give_up_core(self, lease: "Lease", *, cancel: bool = False) -> None:
        with self._lock:
            lease.leave[0] = 1
            lease.is_cancelled |= cancel
            lease.wake()
            if lease in self._queue:
                self._queue.remove(lease)
                self._grant()

    def interrupt(self) -> None:
        """Whoever has a core or waits for one gets a CancelledError, before the next kernel."""
        with self._lock:
            for lease in reversed(self._queue.copy()):
                self.give_up_core(lease, cancel=True)

    def end(self, lease: "Lease") -> None:
        with self._lock:
            self.give_up_core(lease)
            if work := lease.workspace:
                lease.workspace, work.seat = None, Seat()
                self._spare.append(work)

    def _grant(self) -> None:
        waiting = [lease for lease in self._queue if not lease.is_cancelled]
        live = [lease for lease in waiting if lease.is_urgent]
        # What has begun goes on first, so that interruptions do not pile up buffers.
        others = sorted(waiting[len(live) :], key=lambda lease: lease.workspace is None)
        room = max(0, min(self.at_once, self._team.size - LIVE_CORES * len(live)))
        granted = live[: self.at_once] + others[:room]
        for lease in self._queue:
            lease.leave[0] = lease not in granted
        self._team.seat_callers(len(granted))
        for lease in granted:
            lease.wake()


class Lease(Seat):
    """A workspace, and a core whenever nothing more urgent needs it."""

    def __init__(self, scheduler: Scheduler, priority: Priority) -> None:
        super().__init__()
        self.leave[0] = 1
        self.priority, self.is_urgent, self.is_cancelled = priority, priority == Priority.LIVE, False
        self.workspace: Workspace | None = None
        self.changed: threading.Condition | None = None
        self._scheduler = scheduler

    @property
    def others_are_working(self) -> bool:
        return self._scheduler.is_busy

    def wait(self) -> None:
        if self.leave.item():
            self._scheduler.wait_for_core(self)

    def step_aside(self) -> None:
        if self.workspace:
            self.workspace.release()  # hundreds may be waiting so
        self._scheduler.give_up_core(self)

    def wake(self) -> None:
        if self.changed:
            self.changed.notify()


class Turn:
    """The use of the engine, from the first request for it to the end of the `with` block.

    Work that needs no network never asks, and so waits for no one.
    """

    def __init__(self, scheduler: Scheduler, priority: Priority) -> None:
        self.priority = priority
        self._scheduler = scheduler
        self._lease = Lease(scheduler, priority)

    @property
    def workspace(self) -> Workspace:
        return self._lease.workspace or self._scheduler.wait_for_core(self._lease)

    def map(self, function: Callable[[Item, Workspace], Result], items: Iterable[Item]) -> list[Result]:
        """Each item's result, in order. The calls may run at once, and no result may lie in a workspace's buffer."""
        scheduler, items = self._scheduler, list(items)
        if len(items) <= 1:
            return [function(item, self.workspace) for item in items]

        def call(item: Item, lease: Lease) -> Result:
            try:
                return function(item, scheduler.wait_for_core(lease))
            finally:
                scheduler.end(lease)

        scheduler.give_up_core(self._lease)  # until its workspace is next used
        leases = [Lease(scheduler, self.priority) for _ in items]
        with ThreadPoolExecutor(scheduler.under_way, "window") as pool:
            try:
                return list(pool.map(call, items, leases))
            except BaseException:  # such as Ctrl-C, which should not wait for whole windows
                for lease in reversed(leases):
                    scheduler.give_up_core(lease, cancel=True)
                raise

    def map_groups(
        self, function: Callable[[Sequence[Item], Workspace], list[Result]], items: Sequence[Item]
    ) -> list[Result]:
        """As `map`, for a function that is faster on several items together. Each core gets one group of them."""
        count = min(len(items), self._scheduler.at_once)
        groups = [items[index * len(items) // count : (index + 1) * len(items) // count] for index in range(count)]
        return [result for results in self.map(function, groups) for result in results]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._scheduler.end(self._lease)
