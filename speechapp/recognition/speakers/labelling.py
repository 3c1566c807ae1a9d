"""Speaker labels for a whole transcript, and for finals as they appear."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.recent import RecentAudio
from speechapp.recognition.options import MOST_SPEAKERS
from speechapp.recognition.speakers.bisecting import part_voices
from speechapp.recognition.speakers.changes import best_path, split
from speechapp.recognition.speakers.clustering import (
    Groups,
    find_voices,
    min_separation,
    shrink,
    sum_by_label,
    weighted,
)
from speechapp.recognition.speakers.embedding import Embedder
from speechapp.recognition.speakers.phrases import SHORTEST, Phrase, phrases_of
from speechapp.transcript import Segment

LIVE_MARGIN = 0.2  # further standard deviations for a new voice, since a live label cannot be taken back
LIVE_PHRASES = 96  # the latest are kept one by one, and older ones are pooled
LIVE_MEMORY = 90 * SAMPLE_RATE  # a final's first word is never older: twice the longest window and the longest segment


def speaker_name(number: int) -> str:
    return f"Speaker {number + 1}"


@dataclass(frozen=True)
class EmbeddedSegment:
    segment: Segment
    words: np.ndarray  # an embedding for each
    phrases: Groups

    @classmethod
    def of(cls, segment: Segment, phrases: Sequence[Phrase], embeddings: Sequence[np.ndarray]) -> Self:
        sums = np.array([words.sum(axis=0) for words in embeddings])
        return cls(segment, np.vstack(embeddings), Groups(sums, np.array([phrase.seconds for phrase in phrases])))

    def path(self, voices: np.ndarray) -> np.ndarray:
        return best_path(self.segment.words, self.words, voices)


class Labelling:
    """One pass over a transcript's 16 kHz audio from time 0, which holds no more of it than a phrase and a block."""

    def __init__(self, segments: Iterable[Segment], speakers: int | str, embedder: Embedder) -> None:
        self._speakers, self._embedder = speakers, embedder
        self._segments = [(segment, phrases_of(segment)) for segment in segments]
        self._unheard = deque(sorted((p for _, phrases in self._segments for p in phrases), key=lambda p: p.span))
        self._embeddings: dict[Phrase, np.ndarray] = {}
        self._audio = RecentAudio()

    def feed(self, samples: np.ndarray) -> None:
        self._audio.add(self._audio.end, samples)
        while self._unheard and self._unheard[0].span[1] <= self._audio.end:
            self._embed_next()
        self._audio.forget_before(self._unheard[0].span[0] if self._unheard else self._audio.end)

    def finish(self) -> list[Segment]:
        """The same words, labelled and split where the speaker changes."""
        return label_embedded(self.embedded(), self._speakers)

    def embedded(self) -> list[EmbeddedSegment]:
        while self._unheard:
            self._embed_next()
        return [
            EmbeddedSegment.of(segment, phrases, [self._embeddings[phrase] for phrase in phrases])
            for segment, phrases in self._segments
        ]

    def _embed_next(self) -> None:
        phrase = self._unheard.popleft()
        self._embeddings[phrase] = self._embedder.embed(phrase, self._audio.between(*phrase.span))


def label_embedded(segments: Sequence[EmbeddedSegment], speakers: int | str) -> list[Segment]:
    if not segments:
        return []
    embeddings = np.vstack([each.phrases.embeddings for each in segments])
    phrases = weighted(Groups(embeddings, np.hstack([each.phrases.seconds for each in segments])))
    # A number that was asked for is met, except that it is no reason to cut a lone sentence into several voices.
    fewest, most = (min(speakers, len(segments)), speakers) if isinstance(speakers, int) else (1, MOST_SPEAKERS)
    clusters = find_voices(phrases, fewest, most, min_separation(len(phrases)))
    voices = phrases.merged(part_voices(phrases, clusters, most)).embeddings
    # A phrase that holds two voices blurs the one that it joined, so the voices are taken again from single words.
    path = np.hstack([each.path(voices) for each in segments])
    voices = sum_by_label(np.vstack([each.words for each in segments]), path)
    numbers: dict[int, int] = {}

    def name(voice: int) -> str:
        return speaker_name(numbers.setdefault(voice, len(numbers)))

    return [part for each in segments for part in split(each.segment, each.path(voices), name)]


class LiveLabeller:
    """Labels each final from what has been heard so far.

    Everything heard is clustered afresh for each final, so an early mistake does not spoil later labels. A voice
    keeps its label because it takes the one that most of its speech has been given.
    """

    def __init__(self, speakers: int | str, embedder: Embedder) -> None:
        self._most = speakers if isinstance(speakers, int) else MOST_SPEAKERS
        self._embedder = embedder
        self._audio = RecentAudio()
        self._phrases = 0
        self._pool: Groups | None = None
        self._given = np.zeros((0, self._most))  # [group of the pool, label]: the seconds that were labelled so

    def hear(self, samples: np.ndarray) -> None:
        """Take the stream's next 16 kHz samples."""
        self._audio.add(self._audio.end, samples.astype(np.float32))
        self._audio.forget_before(self._audio.end - LIVE_MEMORY)

    def label(self, finals: Iterable[Segment]) -> list[Segment]:
        labelled = []
        for final in finals:
            phrases = phrases_of(final)
            embeddings = [self._embedder.embed(phrase, self._audio.between(*phrase.span)) for phrase in phrases]
            labelled += self.label_embedded(EmbeddedSegment.of(final, phrases, embeddings))
            self._audio.forget_before(round((final.words[-1].start - SHORTEST) * SAMPLE_RATE))
        return labelled

    def label_embedded(self, final: EmbeddedSegment) -> list[Segment]:
        pool = weighted(final.phrases) if self._pool is None else self._pool + weighted(final.phrases)
        self._phrases += len(final.phrases)
        clusters = find_voices(pool, 1, self._most, min_separation(self._phrases) + LIVE_MARGIN)
        pooled = max(0, len(pool) - LIVE_PHRASES)
        clusters = part_voices(pool, clusters, self._most, pooled)
        path = final.path(pool.merged(clusters).embeddings)

        given = np.vstack([self._given, np.zeros((len(final.phrases), self._most))])
        labels = inherit_labels(sum_by_label(given, clusters), path.tolist())
        words = iter(path.tolist())
        for row, phrase in enumerate(phrases_of(final.segment), len(self._given)):
            for _ in phrase.words:
                given[row, labels[next(words)]] += phrase.seconds / len(phrase.words)

        kept = np.hstack([shrink(pool[:pooled]), np.arange(pooled, len(pool))])
        self._pool, self._given = pool.merged(kept), sum_by_label(given, kept)
        return split(final.segment, path, lambda voice: speaker_name(labels[voice]))

    @property
    def state(self) -> tuple[Any, ...]:
        """Plain values, from which another labeller with the same options goes on as this one would."""
        audio = self._audio.between(self._audio.start, self._audio.end)
        arrays = () if self._pool is None else (self._pool.embeddings, self._pool.seconds, self._given)
        return self._audio.start, audio.tobytes(), self._phrases, *(array.tobytes() for array in arrays)

    @state.setter
    def state(self, state: tuple[Any, ...]) -> None:
        start, audio, self._phrases, *arrays = state
        self._audio = RecentAudio()
        self._audio.add(start, np.frombuffer(audio, np.float32))
        self._pool, self._given = None, np.zeros((0, self._most))
        if arrays:
            embeddings, seconds, given = map(np.frombuffer, arrays)
            self._pool = Groups(embeddings.reshape(len(seconds), -1), seconds)
            self._given = given.reshape(len(seconds), -1)


def inherit_labels(given: np.ndarray, speaking: Sequence[int]) -> dict[int, int]:
    """A label of its own for each voice that is `speaking`. `given[voice, label]` is in seconds."""
    labels: dict[int, int] = {}
    unclaimed = given.copy()
    while unclaimed.any():
        voice, label = divmod(int(unclaimed.argmax()), given.shape[1])
        labels[voice] = label
        unclaimed[voice] = unclaimed[:, label] = 0
    # Labels that were never used come first. Once all have been, one that no voice has claimed is used again.
    free = (label for label in np.argsort(given.sum(axis=0), kind="stable").tolist() if label not in labels.values())
    for voice in speaking:
        if voice not in labels:
            labels[voice] = next(free)
    return labels
