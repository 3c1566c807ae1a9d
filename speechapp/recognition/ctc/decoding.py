"""From a window's letter scores to its words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from speechapp.engine.scheduler import Turn
from speechapp.recognition.ctc.paths import Alphabet, greedy_words, log_softmax
from speechapp.recognition.ctc.seams import choose_cut, lies_before, same_gap, word_boundaries
from speechapp.recognition.ctc.search import Search, choose_greedily
from speechapp.recognition.ctc.spotting import HintSpotter
from speechapp.recognition.segments import Punctuator
from speechapp.recognition.windows import Window
from speechapp.text.words import HeardWord

REMEMBERED_WORDS = 24


class Encoded(NamedTuple):
    window: Window
    logits: np.ndarray | None  # None for a window without speech


@dataclass
class CtcSession:
    frame_samples: int
    alphabet: Alphabet
    hints: HintSpotter
    search: Search | None
    punctuator: Punctuator | None
    # The text of the last few words, for the language model, and the frames before the cut that were left undecoded.
    state: tuple[Any, ...] = ((), 0)

    def decode(self, windows: Sequence[Encoded], turn: Turn, draft: bool = False) -> list[list[HeardWord]]:
        """A draft skips the search."""
        results = []
        for encoded in windows:
            words, left = self._decode(encoded, None if draft else self.search, turn)
            if not draft:
                self.state = ((*self.state[0], *(word.text for word in words))[-REMEMBERED_WORDS:], left)
            results.append(words)
        return results

    def _decode(self, encoded: Encoded, search: Search | None, turn: Turn) -> tuple[list[HeardWord], int]:
        (window, logits), (history, left), frame = encoded, self.state, self.frame_samples
        frames, limit = len(window.samples) // frame, window.stop // frame
        if logits is None or not (words := greedy_words(scores := log_softmax(logits), self.alphabet)):
            return [], frames  # speech that was only just beginning may have gone unnoticed

        first = min(same_gap(words, frames, max(0, window.first // frame - left)), len(scores))
        boundaries = word_boundaries(words, frames, first, len(scores))
        spots = self.hints.spot(scores, boundaries, exact=not search) if self.hints else []
        wholes = search.respeller.grouped(words) if search else words  # so that no cut parts "to" from "day"
        cut = max(first, choose_cut(wholes, spots, frames, limit)) if limit < frames else frames

        stop = min(cut, len(scores))
        boundaries = [*(edge for edge in boundaries if edge < stop), stop]
        spots = [
            replace(spot, stop=min(spot.stop, stop)) for spot in spots if spot.phrase and lies_before(spot, words, cut)
        ]
        if search:
            later = [word.text for word in words if word.first >= cut]
            choices = search.choose(scores, boundaries, spots, history, later, turn.workspace)
        else:
            choices = choose_greedily(scores, boundaries, spots, self.alphabet)
        timed = [
            HeardWord(word.text, word.first * frame, word.stop * frame, word.letter_probabilities, choice.spelling)
            for choice in choices
            for word in [choice.word]
        ]
        return timed, limit - cut
