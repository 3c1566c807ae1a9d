"""One live source: samples in, finals and partials out. It has no thread and touches no disk."""

import math
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from speechapp.jobs.live.events import Partial
from speechapp.transcript import Segment

if TYPE_CHECKING:
    from speechapp import Stream
    from speechapp.audio.samples import Audio

PARTIAL_SECONDS = 0.25  # of new audio between partials: about one word
IDLE_SHARE = 0.04  # of one core, for partials that find no word
MOST_CREDIT = 1.0  # CPU seconds; pays for the few empty partials at the start of a first word
MOST_DEBT = 0.2  # CPU seconds, so that even the slowest partial is tried again within 5 s
SPEED_SECONDS = 40.0  # of audio over which speed is measured: more than any model's longest window
FEWEST_SECONDS = 5.0  # of audio, before speed is measured at all


class LiveTranscriber:
    """Drives a stream. Call it from one thread at a time."""

    def __init__(self, stream: "Stream", threads: int = 1) -> None:
        """`threads` is how many the engine runs on, which multiplies the cost of a partial."""
        self.stream = stream
        self.partial: Segment | None = None  # the last one given out, until a final replaces it
        self._threads = threads
        self._schedule = PartialSchedule()
        self._audio = self._work = 0.0  # seconds heard and seconds spent, of which the older count for less

    @property
    def load(self) -> float:
        """The time that the latest audio took to transcribe, partials aside, over the time that it took to say."""
        return self._work / self._audio if self._audio >= FEWEST_SECONDS else 0.0

    def forget_speed(self) -> None:
        self._audio = self._work = 0.0

    def feed(self, samples: "Audio") -> list[Segment | Partial]:
        before, began = self.stream.seconds, time.perf_counter()
        finals = self.stream.feed(samples)
        kept = math.exp((before - self.stream.seconds) / SPEED_SECONDS)
        self._audio = kept * self._audio + self.stream.seconds - before
        self._work = kept * self._work + time.perf_counter() - began
        if not finals:
            return []
        self._schedule.heard_words()
        guessed, self.partial = self.partial, None
        # The guessed words after the finals are shown again at once, or they would vanish until the next partial.
        rest = tuple(word for word in guessed.words if word.start >= finals[-1].end) if guessed else ()
        return [*finals, *self._show(replace(guessed, words=rest) if guessed and rest else None)]

    def guess(self, starved: bool = False) -> list[Partial]:
        """Make a partial, if one is due. `starved` says that no more audio is coming for the moment."""
        if not self._schedule.is_due(self.stream.seconds, starved):
            return []
        began = time.thread_time()  # leaves out the screen, other streams and waiting for the engine
        partial = self.stream.partial()
        self._schedule.made(self.stream.seconds, (time.thread_time() - began) * self._threads, partial is not None)
        return self._show(partial)

    def flush(self) -> list[Segment | Partial]:
        """Make all that was said final. More audio may follow."""
        finals = self.stream.flush()
        if finals:
            self._schedule.heard_words()
            self.partial = None
        return [*finals, *self._show(None)]

    def _show(self, partial: Segment | None) -> list[Partial]:
        changed, self.partial = partial != self.partial, partial
        return [Partial(partial, self.stream.seconds)] if changed else []


class PartialSchedule:
    """Partials come often while they find words. Empty ones, as in noise or music, are rationed by a token bucket."""

    def __init__(self) -> None:
        self._last = 0.0
        self._credit = MOST_CREDIT

    def is_due(self, now: float, starved: bool = False) -> bool:
        """`now` is on the audio's clock."""
        enough = now > self._last if starved else now - self._last >= PARTIAL_SECONDS
        return enough and self._credit_at(now) > 0

    def made(self, now: float, cpu_seconds: float, found_words: bool) -> None:
        self._credit = MOST_CREDIT if found_words else max(self._credit_at(now) - cpu_seconds, -MOST_DEBT)
        self._last = now

    def heard_words(self) -> None:
        self._credit = MOST_CREDIT

    def _credit_at(self, now: float) -> float:
        return min(self._credit + (now - self._last) * IDLE_SHARE, MOST_CREDIT)
