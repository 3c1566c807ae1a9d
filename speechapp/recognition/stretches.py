"""Stretches of speech, from a gate's verdict on each frame of 80 ms. A language is chosen for each."""

from collections.abc import Sequence

import numpy as np

from speechapp.text.words import HeardWord

FRAME_SAMPLES = 1280
MIN_PAUSE = 4  # frames. A shorter one does not end a stretch
USUAL_FRAMES = 30  # of speech in the clips that the language checks were trained on


def runs(flags: np.ndarray) -> list[slice]:
    """Each unbroken run of True."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))


def stretches(is_speech: np.ndarray) -> list[slice]:
    found: list[slice] = []
    for run in runs(is_speech):
        if found and run.start - found[-1].stop < MIN_PAUSE:
            run = slice(found.pop().start, run.stop)
        found.append(run)
    return found


def words_in(frames: slice, words: Sequence[HeardWord]) -> list[HeardWord]:
    """Those that overlap a stretch."""
    start, stop = frames.start * FRAME_SAMPLES, frames.stop * FRAME_SAMPLES
    return [word for word in words if word.end > start and word.start < stop]


def evidence(frames: int) -> float:
    """What a language check's odds are multiplied by, for so much speech."""
    return min(frames / USUAL_FRAMES, (frames / USUAL_FRAMES) ** 0.5, 2.0)


def likeliest_path(scores: np.ndarray, before: int | None, change_cost: float) -> list[int]:
    """A label for each stretch, from `scores[stretch, label]`, where each change of label has a cost (Viterbi).

    So a short reply, whose scores say little, takes its neighbours' label. `before` is that of the stretch before all.
    """
    labels = np.arange(scores.shape[1])
    best, sources = np.zeros(len(labels)) if before is None else np.where(labels == before, 0, -np.inf), []
    for row in scores:
        changed = best.max() - change_cost
        sources.append(np.where(best >= changed, labels, best.argmax()))
        best = np.maximum(best, changed) + row
    path = [int(best.argmax())]
    for source in sources[:0:-1]:
        path.append(int(source[path[-1]]))
    return path[::-1]


def shares(found: list[slice], labels: list[int], length: int) -> list[tuple[slice, int]]:
    """All `length` frames, shared out among the runs of stretches with one label. Each pause is cut in its middle."""
    changes = [i for i in range(1, len(labels)) if labels[i] != labels[i - 1]]
    cuts = [0, *((found[i - 1].stop + found[i].start) // 2 for i in changes), length]
    return [(slice(*cuts[run : run + 2]), labels[first]) for run, first in enumerate([0, *changes])]
