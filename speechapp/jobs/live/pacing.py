"""How a live run spends its time: when a partial is worth making, and whether the engine keeps up."""

from collections import deque

PARTIAL_SECONDS = 0.25  # of new audio between partials: about one word
IDLE_SHARE = 0.04  # of one core, for partials that find no word
IDLE_SAVINGS = 1.0  # CPU seconds; pays for the few empty partials at the start of a first word
IDLE_DEBT = 0.2  # so that even the dearest partial is tried again within 5 s
SPEED_SECONDS = 20.0  # of audio: several windows, and one stall is soon forgotten


class PartialSchedule:
    """Partials come often while they find words. In noise or music, empty ones live on a small allowance."""

    def __init__(self) -> None:
        self._last = 0.0
        self._savings = IDLE_SAVINGS

    def is_due(self, now: float, starved: bool = False) -> bool:
        """`now` is on the audio's clock. `starved` says that no more audio is coming for the moment."""
        enough = now > self._last if starved else now - self._last >= PARTIAL_SECONDS
        return enough and self._savings_at(now) > 0

    def made(self, now: float, cpu_seconds: float, found_words: bool) -> None:
        self._savings = IDLE_SAVINGS if found_words else max(self._savings_at(now) - cpu_seconds, -IDLE_DEBT)
        self._last = now

    def heard_words(self) -> None:
        self._savings = IDLE_SAVINGS

    def _savings_at(self, now: float) -> float:
        return min(self._savings + (now - self._last) * IDLE_SHARE, IDLE_SAVINGS)


class Speedometer:
    """The time that the latest audio took, partials aside."""

    def __init__(self) -> None:
        self._steps: deque[tuple[float, float]] = deque()
        self._audio = 0.0
        self._work = 0.0

    @property
    def too_slow(self) -> bool:
        return self._audio >= SPEED_SECONDS / 4 and self._work > self._audio

    def add(self, audio_seconds: float, work_seconds: float) -> None:
        self._steps.append((audio_seconds, work_seconds))
        self._audio += audio_seconds
        self._work += work_seconds
        while self._audio > SPEED_SECONDS:
            audio_seconds, work_seconds = self._steps.popleft()
            self._audio -= audio_seconds
            self._work -= work_seconds
