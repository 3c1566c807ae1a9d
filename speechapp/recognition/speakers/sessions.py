"""Joins voices that are one person on two occasions, as in a recording that was put together from several.

Another day or another microphone moves a voice as far as a like person is. But two people who talk to each other take
turns. So voices that do not are held to the lower threshold that serves between recordings.
"""

from itertools import combinations

import numpy as np

from speechapp.recognition.speakers.clustering import Calibration, Groups, directions
from speechapp.recognition.speakers.embedding import cosines_across

# training/speakers/tune.py compares other values of these.
MIN_TURNS = 3  # changes straight from one voice to the other that make a conversation
PLAIN_GAIN = 0.08  # the plain cosine, which counts for half here, is higher than the one across recordings
APART_COSINE = 0.1  # usual between people who were recorded apart. What is over it comes from a shared room or line
UNKNOWN_ROOM = 0.1  # is allowed for that, if there is no third voice to measure it by


def rooms(cosines: np.ndarray) -> np.ndarray:
    """For each two voices, how much of their cosine they share with the other voices too."""
    shared = np.full(cosines.shape, UNKNOWN_ROOM)
    for pair in combinations(range(len(cosines)), 2) if len(cosines) > 2 else ():
        shared[pair] = max(0, np.median(np.delete(cosines[list(pair)], pair, axis=1)) - APART_COSINE)
    return shared


def join_sessions(phrases: Groups, labels: np.ndarray, calibration: Calibration, fewest: int) -> np.ndarray:
    """The labels of phrases that are in order of time, numbered from 0 again."""
    while labels.max() >= fewest:
        voices = phrases.merged(labels)
        across, seconds = cosines_across(voices, voices), (voices.seconds[:, None], voices.seconds)
        cosines = (across + np.einsum("id,jd->ij", *[directions(voices.embeddings)] * 2)) / 2
        threshold = calibration.same_person + PLAIN_GAIN + rooms(across / np.sqrt(calibration.signal(*seconds)))
        apart, turns = calibration.separation(cosines, *seconds, threshold), np.zeros(cosines.shape)
        np.add.at(turns, (labels[:-1], labels[1:]), 1)
        apart[np.tri(len(voices), dtype=bool) | (turns + turns.T >= MIN_TURNS)] = np.inf
        kept, gone = divmod(int(apart.argmin()), len(voices))
        if apart[kept, gone] >= 0:
            break
        labels = np.unique(np.where(labels == gone, kept, labels), return_inverse=True)[1]
    return labels
