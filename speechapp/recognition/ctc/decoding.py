"""Hears one window with wav2vec2: scores its letters, chooses where to cut it, and finds the words before the cut."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.scheduler import Turn
from speechapp.recognition.ctc.paths import Alphabet, greedy_words, log_softmax
from speechapp.recognition.ctc.seams import choose_cut, choose_restart, lies_before, same_gap, word_boundaries
from speechapp.recognition.ctc.search import Choice, Search, choose_greedily
from speechapp.recognition.ctc.spotting import HintSpotter
from speechapp.recognition.segments import Punctuator
from speechapp.recognition.speech_model import Overlap, Window, WindowResult, WindowSizes
from speechapp.text.words import HeardWord

WINDOW = 5 * SAMPLE_RATE
# The encoder suffers more from missing what came before a word than what comes after it.
WHEN_FULL = Overlap(margin=SAMPLE_RATE // 2, context=SAMPLE_RATE)
AT_PAUSE = Overlap(margin=SAMPLE_RATE // 5, context=SAMPLE_RATE // 5)
REMEMBERED_WORDS = 24


@dataclass(frozen=True)
class CtcDecoder:
    """Its history is the text of the last few words."""

    logits: Callable[[np.ndarray, Workspace], np.ndarray | None]  # None for a window without speech
    frame_samples: int
    alphabet: Alphabet
    hints: HintSpotter
    search: Search | None
    punctuator: Punctuator | None

    @property
    def sizes(self) -> WindowSizes:
        return WindowSizes(WINDOW, WHEN_FULL, AT_PAUSE)

    def hear(self, window: Window, turn: Turn, quickly: bool = False) -> WindowResult:
        """`quickly` skips the search."""
        frame = self.frame_samples
        frames = len(window.samples) // frame
        kept_from, context = (window.kept_from - window.start) // frame, window.overlap.context // frame
        limit = max(kept_from, frames - window.overlap.margin // frame)
        logits = self.logits(window.samples, turn.workspace)
        scores = None if logits is None else log_softmax(logits)
        if scores is None or not (words := greedy_words(scores, self.alphabet)):
            # Speech that was only just beginning may have gone unnoticed, so the next window also keeps its context.
            restart = max(0, limit - context)
            return self._result(window, [], max(kept_from, restart), restart, unfinished=False)

        search = None if quickly else self.search
        first = min(same_gap(words, frames, kept_from), len(scores))
        boundaries = word_boundaries(words, frames, first, len(scores))
        spots = self.hints.spot(scores, boundaries, exact=not search) if self.hints else []
        wholes = search.respeller.grouped(words) if search else words  # so that no cut parts "to" from "day"
        cut = max(first, choose_cut(wholes, spots, frames, limit)) if window.overlap.margin else frames

        stop = min(cut, len(scores))
        boundaries = [*(edge for edge in boundaries if edge < stop), stop]
        spots = [
            replace(spot, stop=min(spot.stop, stop)) for spot in spots if spot.phrase and lies_before(spot, words, cut)
        ]
        later = [word.text for word in words if word.first >= cut]
        if search:
            choices = search.choose(scores, boundaries, spots, window.history, later, turn.workspace)
        else:
            choices = choose_greedily(scores, boundaries, spots, self.alphabet)
        return self._result(window, choices, cut, choose_restart(words, frames, cut - context), bool(later))

    def _result(self, window: Window, choices: list[Choice], cut: int, restart: int, unfinished: bool) -> WindowResult:
        words = tuple(self._timed(choice, window.start) for choice in choices)
        history = (*window.history, *(word.text for word in words))[-REMEMBERED_WORDS:]
        cut, restart = (window.start + at * self.frame_samples for at in (cut, restart))
        return WindowResult(words, cut, restart, unfinished, history)

    def _timed(self, choice: Choice, start: int) -> HeardWord:
        word, frame = choice.word, self.frame_samples
        return HeardWord(
            word.text, start + word.first * frame, start + word.stop * frame, word.letter_probabilities, choice.spelling
        )
