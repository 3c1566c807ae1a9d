"""Where inside a segment the speaker changes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from speechapp.recognition.speakers.clustering import directions
from speechapp.recognition.speakers.phrases import PAUSE
from speechapp.transcript import Word

# What a change of speaker costs, in seconds of a voice that matches perfectly and against one that does not at all.
CHANGE_IN_PHRASE = 0.12
CHANGE_AT_PAUSE = 0.08


def change_cost(before: Word, after: Word) -> float:
    if not after.word.startswith(" "):  # the two are parts of one written word
        return np.inf
    pause = min(max(0, after.start - before.end) / PAUSE, 1)
    return CHANGE_IN_PHRASE + pause * (CHANGE_AT_PAUSE - CHANGE_IN_PHRASE)


def best_path(words: Sequence[Word], embeddings: np.ndarray, voices: np.ndarray) -> np.ndarray:
    """Each word's voice, by the Viterbi algorithm. Both arrays hold embeddings: the words', and the voices'."""
    matches = np.einsum("wd,kd->wk", embeddings, directions(voices))
    totals, origins, same = matches[0], [], np.arange(len(voices))
    for (before, after), match in zip(pairwise(words), matches[1:], strict=True):
        changed = totals.max() - change_cost(before, after)
        origins.append(np.where(changed > totals, totals.argmax(), same))
        totals = np.maximum(totals, changed) + match
    path = [totals.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def runs(path: np.ndarray) -> list[tuple[int, slice]]:
    """Each voice in turn, with the words that it says."""
    starts = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist(), len(path)]
    return [(int(path[first]), slice(first, stop)) for first, stop in pairwise(starts)]
