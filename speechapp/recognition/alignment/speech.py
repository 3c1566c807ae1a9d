"""The words that were recognised in the audio, with their times."""

import bisect
from dataclasses import dataclass

from speechapp.transcript import Word

FEWEST_LETTERS = 6  # fewer may be a breath, a filler or the edge of a neighbour


@dataclass(frozen=True)
class Speech:
    words: list[Word]
    seconds: float  # the audio's length

    def between(self, start: float, end: float) -> tuple[float, float] | None:
        """From the first word to the last within these times, if there are enough to count."""
        first, stop = (
            bisect.bisect(self.words, at, key=lambda word: (word.start + word.end) / 2) for at in (start, end)
        )
        words = self.words[first:stop]
        if sum(len(word.word.strip().encode()) for word in words) < FEWEST_LETTERS:  # in bytes: a Chinese one is three
            return None
        return max(start, words[0].start), min(end, words[-1].end)
