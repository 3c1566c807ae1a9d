"""How windows join, so that no word is lost, doubled or wrongly capitalised.

    window n     |-- context --|---------- kept ----------|- margin -|
    window n+1                             |-- context --|------------- kept ------------ ...
                                                         cut

Parakeet needs to hear what came before, so each window starts with the last few seconds of speech, however long ago
they were. Their words are heard again and dropped. Only the last one's mark is taken: it now knows what follows.

Positions are in samples.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.transducer.vocabulary import shifted
from speechapp.text.words import SENTENCE_ENDS, HeardWord

BEFORE_WORD = round(0.24 * SAMPLE_RATE)  # a word's sound may start this long before its first token
AFTER_WORD = round(0.5 * SAMPLE_RATE)  # of a pause; the rest of it is not heard again
DRIFT = round(0.32 * SAMPLE_RATE)  # the same word may move this far between two windows
CUT_REACH = 3 * SAMPLE_RATE  # how far back a full window looks for a good place to cut
REMEMBERED_WORDS = 24


class Context(NamedTuple):
    """The transducer's history."""

    audio: bytes = b""  # float32
    words: tuple[HeardWord, ...] = ()  # those in the audio
    next_words: tuple[str, ...] = ()  # the first that were left for the next window, as heard at the edge of the last
    earlier: tuple[str, ...] = ()  # the text so far

    @property
    def samples(self) -> np.ndarray:
        return np.frombuffer(self.audio, np.float32)

    def last(self, most: int) -> "Context":
        """At most so many samples, from the start of a sentence if one is early enough, or else of a word."""
        length = len(self.samples)
        starts = [start_of(self.words, index) for index in range(len(self.words))]
        fitting = [index for index, start in enumerate(starts) if length - start <= most]
        if not fitting:
            return Context(next_words=self.next_words, earlier=self.earlier)
        sentences = (i for i in fitting if i == 0 or self.words[i - 1].mark.strip() in SENTENCE_ENDS)
        first = next((index for index in sentences if length - starts[index] >= most // 2), fitting[0])
        words = tuple(shifted(word, -starts[first]) for word in self.words[first:])
        return self._replace(audio=self.samples[starts[first] :].tobytes(), words=words)

    def followed_by(self, samples: np.ndarray, words: Sequence[HeardWord], next_words: tuple[str, ...]) -> "Context":
        """With new audio up to its cut, and the words in it, of which there are some, timed from its start."""
        old = list(self.words)
        if old and words[0].mark_before is not None:
            old[-1] = replace(old[-1], mark=words[0].mark_before)
        earlier = (*self.earlier, *(word.text for word in words))[-REMEMBERED_WORDS:]
        audio = samples if next_words else samples[: max(0, words[-1].end + AFTER_WORD)]
        new = (shifted(word, len(self.samples)) for word in words)
        return Context(self.audio + audio.tobytes(), (*old, *new), next_words, earlier)


def start_of(words: Sequence[HeardWord], index: int) -> int:
    """A place to cut before a word."""
    start, gap_start = words[index].start, words[index - 1].end if index else 0
    return max(0, start - BEFORE_WORD, min(start, (gap_start + start) // 2 if index else 0))


def after_context(words: Sequence[HeardWord], context: Context) -> list[HeardWord]:
    """The words that the last window did not give. Times say roughly where they start, and spellings settle it."""
    seam, last = len(context.samples), context.words[-1] if context.words else None
    if not last or not words:
        return list(words)

    def is_last(word: HeardWord) -> bool:
        return _same(word.text, last.text) and word.start <= last.start + DRIFT

    # Old words start before this, and new ones after it.
    divide = (last.start + seam) // 2 if context.next_words else max(last.start, seam - BEFORE_WORD // 2)

    def misfit(count: int) -> float:
        """How badly it fits to take so many words as old ones."""
        cost = -DRIFT / 2 * sum(map(_same, (word.text for word in words[count:]), context.next_words))
        if count:
            cost += max(0, words[count - 1].start - divide) - DRIFT * is_last(words[count - 1])
        return cost + (max(0, divide - words[count].start) if count < len(words) else 0)

    count = min(range(len(words) + 1), key=misfit)
    new = list(words[count:])
    if new and count and words[count - 1].end > last.start:
        new[0] = replace(new[0], mark_before=words[count - 1].mark)
    return new


def words_before_cut(words: Sequence[HeardWord], limit: int) -> int:
    """How many words a full window keeps: up to a sentence's end or a long gap shortly before `limit`."""
    kept = sum(word.start < limit for word in words)
    if not kept or words[kept - 1].end <= limit - AFTER_WORD:
        return kept

    def merit(count: int) -> tuple[bool, int, int]:
        before, after = words[count - 1], words[count] if count < len(words) else None
        in_hint = bool(before.spelling and after and after.spelling)
        gap = (after.start if after else limit) - before.end
        return not in_hint, gap + BEFORE_WORD * bool(before.mark), count

    recent = [count for count in range(1, kept + 1) if limit - CUT_REACH <= words[count - 1].end <= limit]
    return max(recent, key=merit, default=kept)


def is_repeat(word: HeardWord, following: HeardWord) -> bool:
    """Whether two hearings of the same audio gave one word."""
    return _same(word.text, following.text) and following.start - word.end < DRIFT


def _same(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()
