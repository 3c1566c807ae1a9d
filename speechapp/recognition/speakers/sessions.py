"""Joins voices that are one person on two occasions, as in a recording that was put together from several.

Another day or another microphone moves a voice as far as a like person is. But two people who talk to each other take
turns. So voices that do not are held to a lower threshold.
"""

from itertools import combinations

import numpy as np

from speechapp.recognition.options import MOST_SPEAKERS
from speechapp.recognition.speakers.clustering import Calibration, Groups, directions, find_voices, min_separation
from speechapp.recognition.speakers.embedding import cosines_across

# training/speakers/tune.py compares other values of these.
MIN_TURNS = 3  # changes straight from one voice to the other that make a conversation
APART_COSINE = 0.1  # usual between people who were recorded apart. What is over it comes from a shared room or line
ROOM_COSINE = 0.15  # most people who were recorded apart stay under it
UNKNOWN_ROOM = 0.1  # is allowed for that, if there is no third voice to measure it by


def rooms(cosines: np.ndarray) -> np.ndarray:
    """For each two voices, how much of their cosine they share with the other voices too."""
    shared = np.full(cosines.shape, UNKNOWN_ROOM)
    for pair in combinations(range(len(cosines)), 2) if len(cosines) > 2 else ():
        shared[pair] = max(0, np.median(np.delete(cosines[list(pair)], pair, axis=1)) - APART_COSINE)
    return shared


def take_turns(labels: np.ndarray) -> np.ndarray:
    """[voices, voices], from the labels of phrases in order of time."""
    changes = np.zeros((labels.max() + 1,) * 2)
    np.add.at(changes, (labels[:-1], labels[1:]), 1)
    return np.asarray(changes + changes.T >= MIN_TURNS)


def is_compilation(phrases: Groups, calibration: Calibration) -> bool:
    """Whether there are several voices, most of which neither talk to each other nor share a room."""
    labels = find_voices(phrases, calibration, 1, MOST_SPEAKERS, min_separation(len(phrases)))
    voices, pairs = phrases.merged(labels), np.triu_indices(labels.max() + 1, 1)
    is_apart = ~take_turns(labels) & (cosines_across(voices, voices) < ROOM_COSINE)
    return bool(2 * is_apart[pairs].sum() > len(pairs[0]))


def join_sessions(phrases: Groups, labels: np.ndarray, calibration: Calibration, fewest: int) -> np.ndarray:
    """The labels of phrases that are in order of time, numbered from 0 again."""
    while labels.max() >= fewest:
        voices = phrases.merged(labels)
        across, seconds = cosines_across(voices, voices), (voices.seconds[:, None], voices.seconds)
        cosines = (across + np.einsum("id,jd->ij", *[directions(voices.embeddings)] * 2)) / 2
        threshold = calibration.two_sessions + rooms(across / np.sqrt(calibration.signal(*seconds)))
        apart = calibration.separation(cosines, *seconds, threshold)
        apart[np.tri(len(voices), dtype=bool) | take_turns(labels)] = np.inf
        kept, gone = divmod(int(apart.argmin()), len(voices))
        if apart[kept, gone] >= 0:
            break
        labels = np.unique(np.where(labels == gone, kept, labels), return_inverse=True)[1]
    return labels
