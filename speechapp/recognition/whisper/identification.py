"""Which language each stretch of an excerpt is in, by Whisper's own language tokens."""

from collections.abc import Mapping, Sequence

import numpy as np

from speechapp.engine.whisper import gate, network
from speechapp.recognition.stretches import likeliest_path, shares
from speechapp.recognition.whisper.excerpts import Excerpt
from speechapp.recognition.whisper.search import Batch

ENCODER_FRAMES = gate.FRAME_SAMPLES // network.FRAME_SAMPLES  # in one of the gate's
FULL_EVIDENCE = 25  # sure frames. The scores of less speech than these 2 s count for so much less
# In nats.
CHANGE_COST = 2.0  # from one window to the next
CHANGE_COST_WITHIN = 3.0  # between two stretches of one window


class Identifier:
    def __init__(self, languages: Sequence[str], priors: Mapping[str, float]) -> None:
        """`priors` are in nats, for the languages that other evidence makes more or less likely."""
        self._languages = list(languages)
        self._priors = np.array([priors.get(code, 0.0) for code in languages])

    def identify(
        self, excerpt: Excerpt, batch: Batch, window: int, before: str | None, whole: bool
    ) -> list[tuple[slice, str]]:
        """The excerpt's frames, shared out among languages unless it is to stay `whole`."""
        stretches = [] if whole or len(excerpt.stretches) < 2 else excerpt.stretches
        spans = [slice(ENCODER_FRAMES * each.start, ENCODER_FRAMES * each.stop) for each in stretches]
        evidence = np.array([excerpt.sure_frames(each) + 1 for each in (slice(None), *stretches)]) / FULL_EVIDENCE
        scores = batch.language_scores(window, [slice(None), *spans], self._languages) * evidence.clip(max=1)[:, None]
        scores += self._priors
        (overall,) = likeliest_path(scores[:1], self._languages.index(before) if before else None, CHANGE_COST)
        labels = likeliest_path(scores[1:], None, CHANGE_COST_WITHIN) if stretches else []
        if len(set(labels)) < 2:
            return [(slice(None), self._languages[overall])]
        return [(frames, self._languages[label]) for frames, label in shares(stretches, labels, len(excerpt))]
