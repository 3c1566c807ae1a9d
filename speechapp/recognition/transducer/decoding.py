"""From a window's encoded frames to its words, with another try at any speech that got none."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.network import Parakeet
from speechapp.engine.scheduler import Turn
from speechapp.recognition.segments import Punctuator
from speechapp.recognition.transducer.biasing import HintBiaser
from speechapp.recognition.transducer.gating import SpeechFrames
from speechapp.recognition.transducer.search import Token, greedy_tokens_of_each
from speechapp.recognition.transducer.vocabulary import Vocabulary
from speechapp.recognition.windows import Window
from speechapp.text.words import HeardWord


def seconds(count: float) -> int:
    return round(count * SAMPLE_RATE)


# The figures are from training audio: 23 minutes of reading, and 54 excerpts that start and end inside a word.
TOKEN_DELAY = seconds(0.04)  # after its sound
# The model may skip a whole window, or the first words before a change of language. Speech with no words is encoded
# again alone. Without that, WER with short context is 6.4 and not 4.1, and 23 excerpts are empty and not 4.
RETRY_GAP, RETRY_EMPTY_WINDOW = seconds(0.4), seconds(0.16)  # of sure speech
MOST_RETRIES = 2  # in a window
MIN_RETRY_PROBABILITY = 0.7  # in the mean. Less is a murmur made into words, which adds 0.14 to WER on interviews
DITHER, DITHER_LEAD = 0.005, seconds(0.4)  # without it, 9 excerpts are empty
# So much sure speech that still has no word is tried under louder noise. Of 220 more excerpts, 8 get words only so.
LOUD_DITHERS, RETRY_LOUDER = (0.02, 0.06), seconds(1.2)
LOOP_WORDS, LOOP_SPAN = 5, seconds(0.2)  # faster than anyone speaks. It takes 6 invented words out of the excerpts
SAME_WORD = seconds(0.32)  # a retry may hear the word beside the gap again, up to so far from it


@dataclass(frozen=True)
class Encoded:
    window: Window
    frames: Frames
    speech: SpeechFrames
    language_scores: np.ndarray  # for each frame; see language.py


@dataclass
class TransducerSession:
    """It remembers nothing, so its windows are decoded side by side."""

    network: Parakeet
    encode: Callable[[Window, Workspace], Encoded | None]
    vocabulary: Vocabulary
    hints: HintBiaser | None
    language: str | None
    punctuator: Punctuator | None = None
    state: tuple[Any, ...] = ()

    def decode(self, windows: Sequence[Encoded | None], turn: Turn, draft: bool = False) -> list[list[HeardWord]]:
        """A draft tries less hard."""
        heard = [encoded for encoded in windows if encoded]
        tokens = turn.map_groups(self._search, heard)
        words = iter(turn.map(lambda pair, work: self._decode(*pair, work, draft), zip(heard, tokens, strict=True)))
        return [next(words) if encoded else [] for encoded in windows]

    def _search(self, windows: Sequence[Encoded], work: Workspace) -> list[list[Token]]:
        frames = [encoded.frames for encoded in windows]
        return greedy_tokens_of_each(self.network.transducer, frames, work, self.vocabulary.bias(self.language))

    def _decode(self, encoded: Encoded, tokens: list[Token], work: Workspace, draft: bool) -> list[HeardWord]:
        window = encoded.window
        words = self._words(encoded, tokens, work, draft)
        is_empty = not any(word.end > window.first for word in words)
        gaps = encoded.speech.gaps(words, window, RETRY_EMPTY_WINDOW if is_empty else RETRY_GAP)
        for gap in [] if draft and not is_empty else sorted(gaps, key=len, reverse=True)[:MOST_RETRIES]:
            found = self._retry(window, gap, DITHER, work, draft)
            words = filled(words, gap, found if is_empty or is_likely(found) else [])
        for dither in LOUD_DITHERS if is_empty and not draft else ():
            for gap in encoded.speech.gaps(words, window, RETRY_LOUDER)[:1]:
                found = self._retry(window, gap, dither, work, draft)
                words = filled(words, gap, found if is_likely(found) else [])
        return [shifted(word, -TOKEN_DELAY) for word in words]

    def _retry(self, window: Window, gap: range, dither: float, work: Workspace, draft: bool) -> list[HeardWord]:
        alone = self.encode(Window.of(dithered(window.samples[gap.start : gap.stop], dither)), work)
        found = self._words(alone, self._search([alone], work)[0], work, draft) if alone else []
        return [shifted(word, gap.start - DITHER_LEAD) for word in found]

    def _words(self, encoded: Encoded, tokens: list[Token], work: Workspace, draft: bool) -> list[HeardWord]:
        speech, groups = encoded.speech, self.vocabulary.group(tokens)
        words = [self.vocabulary.word(group) for group in groups]
        if self.hints:
            words = self.hints.apply(words, groups, encoded.frames, work, exact=draft)
        words = [speech.trimmed(word) for word in without_loops(words) if speech.supports(word)]
        limits = zip(words, [*(word.start for word in words[1:]), len(encoded.window.samples)], strict=False)
        return [replace(word, end=max(word.start + 1, min(word.end, limit))) for word, limit in limits]


def without_loops(words: Sequence[HeardWord]) -> list[HeardWord]:
    """With nothing to go by, the decoder may stay on a frame and recite a stock phrase, over and over."""
    looped: set[int] = set()
    for index, (first, last) in enumerate(zip(words, words[LOOP_WORDS - 1 :], strict=False)):
        if last.start - first.start < LOOP_SPAN:
            looped.update(range(index, index + LOOP_WORDS))
    return [word for index, word in enumerate(words) if index not in looped]


def is_likely(words: Sequence[HeardWord]) -> bool:
    return sum(word.probability for word in words) >= MIN_RETRY_PROBABILITY * len(words)


def dithered(samples: np.ndarray, level: float) -> np.ndarray:
    """With noise under it, before it and after it. The noise is the same every time."""
    padded = np.pad(samples, (DITHER_LEAD, DITHER_LEAD // 2))
    return padded + np.random.default_rng(0).standard_normal(len(padded), np.float32) * (level * np.ptp(samples))


def filled(words: Sequence[HeardWord], gap: range, found: Sequence[HeardWord]) -> list[HeardWord]:
    """With the words that were `found` in the gap, unless they are just its neighbours again."""
    before, after = ([word for word in words if (word.start < gap.start) == side] for side in (True, False))
    inside = []
    for word in found:  # one may have been placed in the noise around the gap
        start = min(max(word.start, gap.start), gap.stop - 1)
        inside.append(replace(word, start=start, end=min(max(word.end, start + 1), gap.stop)))
    if inside and before and _is_repeat(before[-1], inside[0]):
        del inside[0]
    if inside and after and _is_repeat(inside[-1], after[0]):
        del inside[-1]
    return [*before, *inside, *after]


def shifted(word: HeardWord, samples: int) -> HeardWord:
    return replace(word, start=word.start + samples, end=word.end + samples)


def _is_repeat(word: HeardWord, following: HeardWord) -> bool:
    return word.text.casefold() == following.text.casefold() and following.start - word.end < SAME_WORD
