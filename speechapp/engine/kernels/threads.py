"""Puts the cores that no caller is using to work on the callers' programs.

A caller always runs its own program. Helper threads join it while there are cores to spare, and sleep otherwise. These
are plain Python threads and not Numba's `prange`, whose back ends abort either after a `fork` or when two threads use
them at once.
"""

import os
import threading
import weakref
from dataclasses import dataclass
from queue import SimpleQueue

from speechapp.engine.kernels.program import Execution, Flag, Program, new_flag

# Nanoseconds of work that make one more thread worth having.
WORTH_WAKING = 100_000  # in all
WORTH_A_BARRIER = 5_000  # in each call

Place = tuple[Execution, int]  # with the part of its tasks that a thread starts on
Inbox = SimpleQueue[tuple[Place, Flag] | None]


class Seat:
    """A caller's hold on one core. This plain one is never taken away, and a scheduler's may be."""

    is_urgent = False  # its programs are helped first

    def __init__(self) -> None:
        self.leave = new_flag()  # set while the core is someone else's

    @property
    def others_are_working(self) -> bool:
        """For a caller that has stepped aside: whether any other has a core or wants one."""
        return False

    def wait(self) -> None:
        """Return once the core is the caller's."""

    def step_aside(self) -> None:
        """Leave the core to others until the next `wait`."""


@dataclass(frozen=True)
class Request:
    execution: Execution
    helpers: int  # at most
    is_urgent: bool


class Helper:
    def __init__(self) -> None:
        self.place: Place | None = None
        self._leave = new_flag()
        self._inbox: Inbox = SimpleQueue()
        threading.Thread(target=serve, args=(self._inbox,), name="kernels", daemon=True).start()
        weakref.finalize(self, self._inbox.put, None)

    def move(self, place: Place | None) -> None:
        self._leave[0] = 1
        self.place, self._leave = place, new_flag()
        if place:
            self._inbox.put((place, self._leave))


def serve(inbox: Inbox) -> None:
    while job := inbox.get():
        (execution, home), leave = job
        execution.join(home, leave)
        del job, execution  # or a model that is no longer used would stay mapped


class Team:
    """So many cores, for any number of callers."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._callers = 1
        self._requests: list[Request] = []
        self._helpers: list[Helper] = []
        self._process = os.getpid()
        self._lock = threading.Lock()

    @property
    def threads_each(self) -> int:
        """How many threads a program can expect just now."""
        return max(1, self.size // self._callers)

    def seat_callers(self, count: int) -> None:
        """So many cores are the callers' own, and the rest may help."""
        with self._lock:
            self._callers = max(1, count)
            self._assign()

    def run(self, program: Program, seat: Seat) -> None:
        useful = program.nanoseconds // max(WORTH_WAKING, WORTH_A_BARRIER * len(program.calls))
        threads = max(1, min(self.size, int(useful)))
        execution = Execution(program, parts=min(threads, max(2, self.threads_each)))  # a core may yet come free
        try:
            while not execution.is_finished:
                seat.wait()
                if threads == 1:
                    execution.join(0, seat.leave)
                else:
                    self._run_with_help(Request(execution, threads - 1, seat.is_urgent), seat)
        except BaseException:  # no thread may still be writing when the caller goes on
            execution.abandon()
            raise

    def _run_with_help(self, request: Request, seat: Seat) -> None:
        with self._lock:
            self._requests.append(request)
        try:
            with self._lock:
                self._assign()
            request.execution.join(0, seat.leave)
        finally:
            with self._lock:
                self._requests.remove(request)
                self._assign()

    def _assign(self) -> None:
        """Deal the spare cores round the urgent requests, and any that are left round the others."""
        if self._process != os.getpid():  # threads do not survive a fork
            self._process, self._helpers = os.getpid(), []
        spare = max(0, self.size - self._callers)
        wanted = [(each, home) for each in self._requests for home in range(1, 1 + min(spare, each.helpers))]
        wanted.sort(key=lambda pair: (not pair[0].is_urgent, pair[1]))
        places = {(request.execution, home) for request, home in wanted[:spare]}
        self._helpers += [Helper() for _ in range(len(self._helpers), len(places))]
        vacant = places - {helper.place for helper in self._helpers}
        for helper in self._helpers:
            if helper.place not in places and (vacant or helper.place):
                helper.move(vacant.pop() if vacant else None)
