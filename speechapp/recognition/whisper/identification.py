"""Which language an excerpt is in, by Whisper's own language tokens, and whether it may hold a second."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from speechapp.recognition.stretches import likeliest_path
from speechapp.recognition.whisper.excerpts import Excerpt
from speechapp.recognition.whisper.search import Batch

FULL_EVIDENCE = 25  # sure frames. The scores of less speech than these 2 s count for so much less
# In nats.
CHANGE_COST = 2.0  # from one window to the next
CHANGE_COST_WITHIN = 3.0  # between the halves of one window
TIE_MARGIN = 1.5  # between two languages that are this near, their texts decide
RIVAL_MARGIN = 3.5  # a language that is this near the best may be spoken too
CERTAIN, RULED_OUT = -0.1, -5.0  # the scores of another language, and of the user's, at which the user is contradicted
HINDI_PRIOR = 1.0  # over Urdu, which sounds the same in another script, and has a third as many speakers
# Whisper is always torn between these, so that is no sign of two speakers.
LOOKALIKES = (
    "hi ur",
    "id jw ms su",
    "da nn no sv",
    "bs hr mk sl sr",
    "yue zh",
    "cs sk",
    "ca es gl pt",
    "be ru uk",
    "az tr",
)


class Identifier:
    def __init__(self, languages: Sequence[str], priors: Mapping[str, float]) -> None:
        """`priors` are in nats, for the languages that other evidence makes more or less likely."""
        self._languages = list(languages)
        self._priors = np.array([priors.get(code, 0.0) for code in languages])

    def scores(self, excerpts: Sequence[Excerpt], batch: Batch) -> np.ndarray:
        """[excerpt, language], for all of a batch."""
        evidence = np.array([min(1, (each.sure_frames() + 1) / FULL_EVIDENCE) for each in excerpts])
        scores = batch.language_scores(self._languages) + self._priors
        if {"hi", "ur"} <= set(self._languages):  # they change places, so that no third language gains
            pair = [self._languages.index("hi"), self._languages.index("ur")]
            for row in scores:
                if 0 < row[pair[1]] - row[pair[0]] < HINDI_PRIOR:
                    row[pair] = row[pair[::-1]]
        return scores * evidence[:, None]

    def candidates(self, scores: np.ndarray, before: str | None) -> dict[str, float]:
        """The likeliest language with its score, and then the next if the two are nearly tied."""
        scores = scores + CHANGE_COST * (np.array(self._languages) == str(before))
        best, second = np.argsort(-scores)[:2]
        pair = {self._languages[label]: float(scores[label]) for label in (best, second)}
        is_tied = scores[best] - scores[second] < TIE_MARGIN and not are_alike(pair)
        return pair if is_tied else {self._languages[best]: float(scores[best])}

    def spoken(self, scores: np.ndarray, named: str) -> str:
        """The language that the user named, unless it is plainly another."""
        best = self._languages[scores.argmax()]
        is_plain = scores.max() > CERTAIN and scores[self._languages.index(named)] < RULED_OUT
        return best if is_plain and not are_alike((best, named)) else named

    def may_be_mixed(self, scores: np.ndarray, excerpt: Excerpt) -> bool:
        if len(excerpt.stretches) < 2 or excerpt.sure_frames() < 2 * FULL_EVIDENCE:
            return False
        near = {self._languages[label] for label in np.flatnonzero(scores > scores.max() - RIVAL_MARGIN)}
        return len(near) > 1 and not are_alike(near)


def are_alike(languages: Iterable[str]) -> bool:
    return any(set(languages) <= set(group.split()) for group in LOOKALIKES)


def languages_differ(scores: np.ndarray) -> bool:
    return len(set(likeliest_path(scores, None, CHANGE_COST_WITHIN))) > 1
