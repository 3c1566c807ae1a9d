"""Groups embeddings by voice, and finds how many voices there are.

The cosine between two groups cannot be held to one threshold, since a short group's direction is mostly noise. So
each pair is scored by how far its cosine falls short of what one voice would reach in that much time.

Products are written with `einsum`: BLAS's threads would fight the engine's, and might change a last bit.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

# training/speakers/tune.py compares other values of these.
WORD_SECONDS = 0.4  # so much of a phrase tells which word was said, and not by whom
NOISE_SPREAD = 0.12  # the standard deviation of a cosine between embeddings that are all noise
VOICE_SPREAD = 0.03  # and between those that have none
MIN_PHRASE_SECONDS = 0.8  # seconds, in a voice's longest phrase. Single words make no one's voice
MARGIN_GROWTH = 0.5  # standard deviations that a new voice needs, for each factor of e in the number of phrases

POOL = 128  # groups kept while more are added, which bounds the time and memory of a step


@dataclass(frozen=True)
class Calibration:
    """What the cosines of one kind of embedding mean. The thresholds are for cosines with the noise taken out."""

    noise_seconds: float  # an embedding of this much speech is half voice and half noise
    same_voice: float  # parts one voice from two, within a recording
    same_person: float  # parts a remembered person from a stranger, between recordings
    two_sessions: float  # parts one person on two occasions from two people who do not take turns

    def signal(self, seconds: np.ndarray, other_seconds: np.ndarray) -> np.ndarray:
        """The square of the cosine that one voice reaches with itself, in two stretches of these lengths."""
        noise = self.noise_seconds
        return np.asarray(seconds / (seconds + noise) * (other_seconds / (other_seconds + noise)))

    def separation(
        self,
        cosines: np.ndarray,
        seconds: np.ndarray,
        other_seconds: np.ndarray,
        threshold: float | np.ndarray | None = None,
    ) -> np.ndarray:
        """In standard deviations. Above 0, two voices are likelier than one."""
        signal = self.signal(seconds, other_seconds)
        expected = (self.same_voice if threshold is None else threshold) * np.sqrt(signal)
        return np.asarray((expected - cosines) / np.sqrt(NOISE_SPREAD**2 * (1 - signal) + VOICE_SPREAD**2))


@dataclass(frozen=True)
class Groups:
    """Stretches of speech, each of them taken to be in one voice."""

    embeddings: np.ndarray  # [groups, dimensions]
    seconds: np.ndarray  # [groups]

    def __len__(self) -> int:
        return len(self.seconds)

    def __getitem__(self, rows: slice | np.ndarray) -> Self:
        return type(self)(self.embeddings[rows], self.seconds[rows])

    def __add__(self, other: Self) -> Self:
        return type(self)(np.vstack([self.embeddings, other.embeddings]), np.hstack([self.seconds, other.seconds]))

    def merged(self, labels: np.ndarray) -> Self:
        return type(self)(sum_by_label(self.embeddings, labels), sum_by_label(self.seconds, labels))


def weighted(phrases: Groups) -> Groups:
    """Each phrase, weighted by what it tells of a voice. Otherwise someone's fifty "OK"s would be another voice."""
    seconds = np.maximum(phrases.seconds - WORD_SECONDS, phrases.seconds / 20)
    return Groups(phrases.embeddings * (seconds / phrases.seconds)[:, None], seconds)


def sum_by_label(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """One row for each label that occurs, in the labels' order."""
    kinds, places = np.unique(labels, return_inverse=True)
    sums = np.zeros((len(kinds), *rows.shape[1:]))
    np.add.at(sums, places, rows)
    return sums


def directions(embeddings: np.ndarray) -> np.ndarray:
    return embeddings / (np.sqrt(np.square(embeddings).sum(axis=-1, keepdims=True)) + 1e-9)


def min_separation(phrases: int) -> float:
    """The more phrases there are, the stranger the strangest cough or laugh among them."""
    return MARGIN_GROWTH * math.log(phrases)


def agglomerate(groups: Groups, calibration: Calibration, fewest: int, most: int, margin: float) -> np.ndarray:
    """Join the closest two until the rest are `margin` apart, within the bounds. Gives each group's cluster, from 0."""
    sums, seconds, labels = groups.embeddings.astype(np.float64), groups.seconds.copy(), np.arange(len(groups))
    units, joined = directions(sums), np.zeros(len(groups), bool)
    apart = calibration.separation(np.einsum("id,jd->ij", units, units), seconds[:, None], seconds)
    np.fill_diagonal(apart, np.inf)
    for count in range(len(groups), fewest, -1):
        kept, gone = divmod(int(apart.argmin()), len(groups))
        if count <= most and apart[kept, gone] >= margin:
            break
        sums[kept] += sums[gone]
        seconds[kept] += seconds[gone]
        units[kept], labels[labels == gone], joined[gone] = directions(sums[kept]), kept, True
        row = calibration.separation(np.einsum("id,d->i", units, units[kept]), seconds, seconds[kept])
        apart[kept] = apart[:, kept] = np.where(joined, np.inf, row)
        apart[gone] = apart[:, gone] = apart[kept, kept] = np.inf
    return np.unique(labels, return_inverse=True)[1]


def shrink(groups: Groups, calibration: Calibration) -> np.ndarray:
    """Labels that leave at most POOL groups."""
    return agglomerate(groups, calibration, POOL, POOL, 0)


def closest_voices(phrases: Groups, voices: Groups) -> np.ndarray:
    """Numbered from 0, without the voices that no phrase chose."""
    matches = np.einsum("id,kd->ik", phrases.embeddings, directions(voices.embeddings))
    return np.unique(matches.argmax(axis=1), return_inverse=True)[1]


def find_voices(phrases: Groups, calibration: Calibration, fewest: int, most: int, margin: float) -> np.ndarray:
    """Each phrase's voice, from 0. The time taken is linear in the number of phrases."""
    pool = phrases[:POOL]
    for first in range(POOL, len(phrases), POOL):
        pool += phrases[first : first + POOL]
        pool = pool.merged(shrink(pool, calibration))
    # The first joins were made on little evidence, so the phrases choose again before any voice is counted.
    voices = pool.merged(agglomerate(pool, calibration, fewest, POOL, 0))
    for _ in range(2):
        labels = closest_voices(phrases, voices)
        labels = agglomerate(phrases.merged(labels), calibration, fewest, most, margin)[labels]
        voices = phrases.merged(labels)
    proven = np.unique(labels[phrases.seconds >= MIN_PHRASE_SECONDS])
    return closest_voices(phrases, voices[proven]) if fewest <= len(proven) < len(voices) else labels
