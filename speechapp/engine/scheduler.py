"""Shares one team of threads among any number of callers, the most urgent first."""

import bisect
import threading
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import Self, TypeVar

from speechapp.engine.kernels.threads import Team
from speechapp.engine.kernels.workspace import Workspace

Item = TypeVar("Item")
Result = TypeVar("Result")


class Priority(IntEnum):
    LIVE = 0  # the finals of someone who is talking now. It interrupts the others between two kernels
    FILE = 1
    PARTIAL = 2


class Scheduler:
    """Callers of one priority are served in the order in which they came, so streams alternate a window at a time."""

    def __init__(self, threads: int = 1) -> None:
        self._team = Team(threads)
        self._spare: list[Workspace] = []  # a second is made only when a turn is interrupted
        self._queue: list[Turn] = []  # the turns that want the threads or have them, the most urgent first
        self._running: Turn | None = None
        self._changed = threading.Condition()

    def turn(self, priority: Priority = Priority.LIVE) -> "Turn":
        return Turn(self, priority)

    def begin(self, turn: "Turn") -> Workspace:
        with self._changed:
            bisect.insort(self._queue, turn, key=lambda each: each.priority)
            self._wait_to_run(turn)
            work = self._spare.pop() if self._spare else Workspace(self._team)
        work.before_kernel = lambda: self._give_way(turn)
        return work

    def end(self, turn: "Turn", work: Workspace | None) -> None:
        with self._changed:
            self._queue.remove(turn)
            self._spare += [work] if work else []
            if self._running is turn:
                self._running = None
            self._changed.notify_all()

    def _give_way(self, turn: "Turn") -> None:
        if turn.priority != Priority.LIVE and self._queue[0].priority == Priority.LIVE:
            with self._changed:
                self._running = None
                self._changed.notify_all()
                self._wait_to_run(turn)

    def _wait_to_run(self, turn: "Turn") -> None:
        self._changed.wait_for(lambda: self._running is None and self._queue[0] is turn)
        self._running = turn


class Turn:
    """The use of the engine, from the first request for `workspace` to the end of the `with` block.

    Work that needs no network never asks, and so waits for no one.
    """

    def __init__(self, scheduler: Scheduler, priority: Priority) -> None:
        self.priority = priority
        self._scheduler = scheduler
        self._asked = False
        self._workspace: Workspace | None = None

    @property
    def workspace(self) -> Workspace:
        if self._workspace is None:
            self._asked = True
            self._workspace = self._scheduler.begin(self)
        return self._workspace

    def map(self, function: Callable[[Item, Workspace], Result], items: Iterable[Item]) -> list[Result]:
        """Each item's result, in order. The calls may run at once, and no result may lie in a workspace's buffer."""
        return [function(item, self.workspace) for item in items]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._asked:
            self._scheduler.end(self, self._workspace)
