"""Keeps decoded audio in step with its container's clock, so that subtitles stay in step with the picture."""

TOLERANCE = 0.05  # seconds; timestamps are rounded, and a live recorder's jitter by a few hundredths
RESTART = 2.0  # a clock that goes back by more has started again, as where two files were joined
LONGEST_GAP = 3600.0  # a clock that leaps further is damaged
CATCH_UP = 0.005  # the share of each frame dropped while the audio runs ahead: too little to harm a word


class Timeline:
    """Says how much silence goes before each frame, and how much of the frame to keep."""

    def __init__(self, origin: float, duration: float | None) -> None:
        self.seconds = 0.0  # placed so far
        self._origin = origin
        self._latest = duration + RESTART if duration else float("inf")

    def place(self, timestamp: float | None, samples: int, rate: int) -> tuple[int, int]:
        """Return the samples of silence to insert, and the samples of this frame to keep."""
        late = 0.0 if timestamp is None else timestamp - self._origin - self.seconds
        silence = 0
        if late < -RESTART or late > max(TOLERANCE, min(LONGEST_GAP, self._latest - self.seconds)):
            self._origin += late
        elif late > TOLERANCE:
            silence = round(late * rate)
        elif late < -TOLERANCE:
            samples -= int(samples * CATCH_UP)
        self.seconds += (silence + samples) / rate
        return silence, samples
