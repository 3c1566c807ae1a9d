"""Where the speaker changes."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from speechapp.recognition.speakers.clustering import directions
from speechapp.recognition.speakers.phrases import PAUSE
from speechapp.transcript import Word

# What a change of speaker costs, in seconds of a voice that matches perfectly and against one that does not at all.
CHANGE_IN_PHRASE = 0.12
CHANGE_AT_PAUSE = 0.08
# In interviews, 9 of 10 short sentences after a pause are the other person's, and nearly all answers to a question.
REPLY_BONUS = 0.05
REPLY_WORDS = 2


def change_cost(before: Word, after: Word) -> float:
    if not after.word.startswith(" "):  # the two are parts of one written word
        return np.inf
    pause = min(max(0, after.start - before.end) / PAUSE, 1)
    return CHANGE_IN_PHRASE + pause * (CHANGE_AT_PAUSE - CHANGE_IN_PHRASE)


def is_reply(words: Sequence[Word], before: Word) -> bool:
    """Whether a segment is likelier to be someone else's than the last speaker's, going by the text alone."""
    is_expected = len(words) <= REPLY_WORDS or before.word.endswith(("?", "？", "؟"))
    return is_expected and words[0].start - before.end >= PAUSE


def best_path(
    words: Sequence[Word], embeddings: np.ndarray, voices: np.ndarray, last: tuple[Word, int] | None = None
) -> np.ndarray:
    """Each word's voice, by the Viterbi algorithm.

    Both arrays hold embeddings: the words', and the voices'. `last` is the word before these, with its voice.
    """
    matches = np.einsum("wd,kd->wk", embeddings, directions(voices))
    if last and is_reply(words, last[0]):
        matches[0, last[1]] -= REPLY_BONUS / max(1, len(voices) - 1)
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
