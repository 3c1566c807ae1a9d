"""Speaker labels for a whole transcript, and for finals as they appear."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.recent import RecentAudio
from speechapp.recognition.options import MOST_SPEAKERS
from speechapp.recognition.speakers.bisecting import part_voices
from speechapp.recognition.speakers.changes import best_path, runs
from speechapp.recognition.speakers.clustering import (
    Groups,
    find_voices,
    min_separation,
    shrink,
    sum_by_label,
    weighted,
)
from speechapp.recognition.speakers.embedding import Embedder
from speechapp.recognition.speakers.labels import speaker_name
from speechapp.recognition.speakers.naming import KnownVoices
from speechapp.recognition.speakers.phrases import SHORTEST, Phrase, PhraseCutter, phrases_of
from speechapp.recognition.speakers.sessions import join_sessions
from speechapp.transcript import Segment, Word

BATCH = 32  # phrases that are shared out among the cores at once
LIVE_MARGIN = 0.2  # further standard deviations for a new voice, since a live label cannot be taken back
LIVE_PHRASES = 96  # the latest are kept one by one, and older ones are pooled
LIVE_MEMORY = 90 * SAMPLE_RATE  # a final's first word is never older: twice the longest window and the longest segment


@dataclass(frozen=True)
class EmbeddedSegment:
    segment: Segment
    words: np.ndarray  # an embedding for each
    phrases: Groups

    @classmethod
    def of(cls, segment: Segment, phrases: Sequence[Phrase], embeddings: Sequence[np.ndarray]) -> Self:
        sums = np.array([words.sum(axis=0) for words in embeddings])
        return cls(segment, np.vstack(embeddings), Groups(sums, np.array([phrase.seconds for phrase in phrases])))

    def path(self, voices: np.ndarray, last: tuple[Word, int] | None = None) -> np.ndarray:
        return best_path(self.segment.words, self.words, voices, last)

    def split(
        self, path: np.ndarray, voices: Groups, known: KnownVoices, names: dict[int, str], number: Callable[[int], int]
    ) -> Iterator[Segment]:
        """Where the speaker changes. A voice that has no name is called by its `number`."""
        for voice, words in runs(path):
            part, name = replace(self.segment, words=self.segment.words[words]), names.get(voice)
            if name:
                seconds = self.phrases.seconds.sum(keepdims=True) * len(part.words) / len(path)
                said = weighted(Groups(self.words[words].sum(axis=0, keepdims=True), seconds))
                name = None if known.strays(said, voices[voice : voice + 1]) else name
            yield replace(part, speaker=name or speaker_name(number(voice)))


class Labelling:
    """One pass over a transcript's 16 kHz audio from time 0, which holds no more of it than a batch of phrases."""

    def __init__(
        self, segments: Iterable[Segment], speakers: int | str, embedder: Embedder, known: KnownVoices
    ) -> None:
        self._speakers, self.embedder, self.known = speakers, embedder, known
        self._segments = [(segment, phrases_of(segment)) for segment in segments]
        self._cutter = PhraseCutter(phrase for _, phrases in self._segments for phrase in phrases)
        self._batch: list[tuple[Phrase, np.ndarray]] = []
        self._embeddings: dict[Phrase, np.ndarray] = {}

    def feed(self, samples: np.ndarray) -> None:
        for heard in self._cutter.feed(samples):
            self._batch.append(heard)
            if len(self._batch) == BATCH:
                self._embed()

    def finish(self) -> list[Segment]:
        """The same words, labelled and split where the speaker changes."""
        return label_embedded(self.embedded(), self._speakers, self.known)

    def embedded(self) -> list[EmbeddedSegment]:
        self._batch += self._cutter.finish()
        self._embed()
        return [
            EmbeddedSegment.of(segment, phrases, [self._embeddings[phrase] for phrase in phrases])
            for segment, phrases in self._segments
        ]

    def _embed(self) -> None:
        batch, self._batch = self._batch, []
        self._embeddings.update(zip((phrase for phrase, _ in batch), self.embedder.embed(batch), strict=True))


def phrases_in(segments: Sequence[EmbeddedSegment]) -> Groups:
    embeddings = np.vstack([each.phrases.embeddings for each in segments])
    return Groups(embeddings, np.hstack([each.phrases.seconds for each in segments]))


def label_embedded(segments: Sequence[EmbeddedSegment], speakers: int | str, known: KnownVoices) -> list[Segment]:
    if not segments:
        return []
    phrases = weighted(phrases_in(segments))
    # A number that was asked for is met, except that it is no reason to cut a lone sentence into several voices.
    fewest, most = (min(speakers, len(segments)), speakers) if isinstance(speakers, int) else (1, MOST_SPEAKERS)
    clusters = find_voices(phrases, known.calibration, fewest, most, min_separation(len(phrases)))
    voices = phrases.merged(join_sessions(phrases, part_voices(phrases, clusters, most), known.calibration, fewest))
    # A phrase that holds two voices blurs the one that it joined, so the voices are taken again from single words.
    path = np.hstack([each.path(voices.embeddings) for each in segments])
    voices, refined = voices[np.unique(path)], sum_by_label(np.vstack([each.words for each in segments]), path)
    names, numbers = known.identify(voices), dict[int, int]()

    def number(voice: int) -> int:
        return numbers.setdefault(voice, len(numbers))

    labelled, last = list[Segment](), None
    for each in segments:
        path = each.path(refined, last)
        labelled += each.split(path, voices, known, names, number)
        last = each.segment.words[-1], int(path[-1])
    return labelled


class LiveLabeller:
    """Labels each final from what has been heard so far.

    Everything heard is clustered afresh for each final, so an early mistake does not spoil later labels. A voice
    keeps its label because it takes the one that most of its speech has been given.
    """

    def __init__(self, speakers: int | str, embedder: Embedder, known: KnownVoices) -> None:
        self._most = speakers if isinstance(speakers, int) else MOST_SPEAKERS
        self._embedder, self._known = embedder, known
        self._numbers: dict[int, int] = {}  # of the labels that have been shown with no name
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
            embeddings = self._embedder.embed([(phrase, self._audio.between(*phrase.span)) for phrase in phrases])
            labelled += self.label_embedded(EmbeddedSegment.of(final, phrases, embeddings))
            self._audio.forget_before(round((final.words[-1].start - SHORTEST) * SAMPLE_RATE))
        return labelled

    def label_embedded(self, final: EmbeddedSegment) -> list[Segment]:
        pool = weighted(final.phrases) if self._pool is None else self._pool + weighted(final.phrases)
        self._phrases += len(final.phrases)
        clusters = find_voices(
            pool, self._known.calibration, 1, self._most, min_separation(self._phrases) + LIVE_MARGIN
        )
        pooled = max(0, len(pool) - LIVE_PHRASES)
        clusters = part_voices(pool, clusters, self._most, pooled)
        voices = pool.merged(clusters)
        path = final.path(voices.embeddings)

        given = np.vstack([self._given, np.zeros((len(final.phrases), self._most))])
        labels = inherit_labels(sum_by_label(given, clusters), path.tolist())
        words = iter(path.tolist())
        for row, phrase in enumerate(phrases_of(final.segment), len(self._given)):
            for _ in phrase.words:
                given[row, labels[next(words)]] += phrase.seconds / len(phrase.words)

        kept = np.hstack([shrink(pool[:pooled], self._known.calibration), np.arange(pooled, len(pool))])
        self._pool, self._given = pool.merged(kept), sum_by_label(given, kept)

        def number(voice: int) -> int:
            return self._numbers.setdefault(labels[voice], len(self._numbers))

        return list(final.split(path, voices, self._known, self._known.identify(voices), number))

    @property
    def state(self) -> tuple[Any, ...]:
        """Plain values, from which another labeller with the same options goes on as this one would."""
        audio = self._audio.between(self._audio.start, self._audio.end)
        arrays = () if self._pool is None else (self._pool.embeddings, self._pool.seconds, self._given)
        counts = self._phrases, tuple(self._numbers)
        return self._audio.start, audio.tobytes(), counts, *(array.tobytes() for array in arrays)

    @state.setter
    def state(self, state: tuple[Any, ...]) -> None:
        start, audio, (self._phrases, numbered), *arrays = state
        self._numbers = {label: number for number, label in enumerate(numbered)}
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
