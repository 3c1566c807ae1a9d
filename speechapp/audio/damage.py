"""Notes the places where a file could not be read, and turns them into warnings."""

from dataclasses import dataclass, field
from functools import partial

from speechapp.times import clock

place = partial(clock, tenths=True)

PLACES_NAMED = 5
SAME_PLACE = 2.0  # seconds; one bad sector spoils a run of frames


@dataclass
class Damage:
    found: list[str] = field(default_factory=list)
    ending: str | None = None
    _last: float = -SAME_PLACE

    def unreadable(self, at: float) -> None:
        self._add(at, f"damaged at {place(at)}")

    def gap(self, start: float, end: float) -> None:
        self._add(start, f"no audio from {place(start)} to {place(end)}")

    def ends_early(self, at: float, stated: float | None) -> None:
        length = f", though its header says {place(stated)}" if stated and stated - at >= 0.1 else ""
        if self.found and at - self._last < 0.5 and self.found[-1] == f"damaged at {place(self._last)}":
            self.found.pop()  # that was only the last frame, which the cut left incomplete
        self.ending = f"cut short or damaged: the audio ends at {place(at)}{length}"

    def warnings(self) -> list[str]:
        more = len(self.found) - PLACES_NAMED
        rest = [f"damage or gaps in {more} more places" if more > 0 else None, self.ending]
        return self.found[:PLACES_NAMED] + [message for message in rest if message]

    def _add(self, at: float, message: str) -> None:
        if at - self._last >= SAME_PLACE:
            self.found.append(message)
        self._last = at
