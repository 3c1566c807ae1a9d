"""Joins voices that are one person on two occasions, as in a recording that was put together from several.

Another day or another microphone moves a voice as far as a like person is. But two people who talk to each other take
turns. So voices that do not are held to the lower threshold that serves between recordings.
"""

from itertools import combinations

import numpy as np

from speechapp.recognition.speakers.clustering import Calibration, Groups, directions
from speechapp.recognition.speakers.embedding import without_channel

MIN_SECONDS = 10.0  # of the two voices together. Less may be two people with a sentence each
MIN_TURNS = 3  # changes between two voices that make a conversation


def join_sessions(phrases: Groups, labels: np.ndarray, calibration: Calibration, fewest: int) -> np.ndarray:
    """The labels of phrases that are in order of time, numbered from 0 again."""
    while labels.max() >= fewest:
        voices = phrases.merged(labels)
        units, seconds = directions(without_channel(voices.embeddings)), voices.seconds
        cosines = np.einsum("id,jd->ij", units, units)
        apart = calibration.separation(cosines, seconds[:, None], seconds, calibration.same_person)
        apart[seconds[:, None] + seconds < MIN_SECONDS] = np.inf
        alike = (pair for pair in combinations(range(len(voices)), 2) if apart[pair] < 0)
        pairs = [pair for pair in alike if np.count_nonzero(np.diff(labels[np.isin(labels, pair)])) < MIN_TURNS]
        if not pairs:
            break
        kept, gone = min(pairs, key=lambda pair: apart[pair])
        labels = np.unique(np.where(labels == gone, kept, labels), return_inverse=True)[1]
    return labels
