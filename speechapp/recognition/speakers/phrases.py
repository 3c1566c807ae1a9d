"""The stretches of a transcript that are heard alone, to tell whose voice they are in."""

import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.recent import RecentAudio
from speechapp.transcript import Segment, Word

PAUSE = 0.35  # seconds between two words that end a phrase
LONGEST = 4.0  # seconds; the networks are trained on stretches of about this length and less
MARGIN = 0.08  # seconds heard before the first word and after the last, whose times are not exact
SHORTEST = 0.4  # seconds; a shorter phrase gets wider margins


@dataclass(frozen=True)
class Phrase:
    """Words of one segment with no pause between them. Nearly always, one person said them all."""

    words: tuple[Word, ...]

    @property
    def span(self) -> tuple[int, int]:
        """The first sample to hear, and the one after the last."""
        start = self.words[0].start
        end = min(max(start, self.words[-1].end), start + LONGEST)
        margin = max(MARGIN, (SHORTEST - (end - start)) / 2)
        first = max(0, round((start - margin) * SAMPLE_RATE))
        return first, first + round((end - start + 2 * margin) * SAMPLE_RATE)

    @property
    def seconds(self) -> float:
        first, last = self.span
        return (last - first) / SAMPLE_RATE


class PhraseCutter:
    """Takes 16 kHz audio from time 0, and gives each phrase with its samples."""

    def __init__(self, phrases: Iterable[Phrase] = ()) -> None:
        self._unheard, self._audio = deque[Phrase](), RecentAudio()
        self.expect(phrases)

    def expect(self, phrases: Iterable[Phrase]) -> None:
        self._unheard = deque(sorted([*self._unheard, *phrases], key=lambda phrase: phrase.span))

    def feed(self, samples: np.ndarray, keep_from: float = math.inf) -> Iterator[tuple[Phrase, np.ndarray]]:
        """Phrases that are expected later may start at the position `keep_from`, or after it."""
        self._audio.add(self._audio.end, samples)
        while self._unheard and self._unheard[0].span[1] <= self._audio.end:
            yield (phrase := self._unheard.popleft()), self._audio.between(*phrase.span)
        self._audio.forget_before(int(min(keep_from, self._unheard[0].span[0] if self._unheard else self._audio.end)))

    def finish(self) -> Iterator[tuple[Phrase, np.ndarray]]:
        """Those that reach past the end of the audio."""
        return ((phrase, self._audio.between(*phrase.span)) for phrase in self._unheard)


def phrases_of(segment: Segment) -> list[Phrase]:
    phrases, uncut = [], [segment.words]
    while uncut:
        words = uncut.pop()
        if cut := _best_cut(words):
            uncut += [words[cut:], words[:cut]]
        else:
            phrases.append(Phrase(words))
    return phrases


def _best_cut(words: Sequence[Word]) -> int:
    """The number of words before the cut, or 0 if they are one phrase."""
    gaps = [after.start - before.end for before, after in pairwise(words)]
    if not gaps or (max(gaps) < PAUSE and words[-1].end - words[0].start <= LONGEST):
        return 0

    def merit(cut: int) -> tuple[bool, float]:
        shorter_side = min(words[cut - 1].end - words[0].start, words[-1].end - words[cut].start)
        return gaps[cut - 1] >= PAUSE, gaps[cut - 1] + 0.2 * min(shorter_side, 1) + 0.02 * shorter_side

    return max(range(1, len(words)), key=merit)
