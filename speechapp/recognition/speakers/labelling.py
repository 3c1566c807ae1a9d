"""Speaker labels for a whole transcript, and for finals as they appear."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.recent import RecentAudio
from speechapp.recognition.options import MOST_SPEAKERS
from speechapp.recognition.speakers.bisecting import part_voices
from speechapp.recognition.speakers.changes import best_path, runs
from speechapp.recognition.speakers.channels import label_channels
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
from speechapp.recognition.speakers.listening import EmbeddedSegment, Listener, listen_again, phrases_in
from speechapp.recognition.speakers.naming import KnownVoices
from speechapp.recognition.speakers.phrases import SHORTEST, phrases_of
from speechapp.recognition.speakers.sessions import join_sessions
from speechapp.recognition.windows import WindowSizes
from speechapp.transcript import Segment

LIVE_LEEWAY = 0.2  # standard deviations fewer for a new voice, since its first sentence cannot wait for more evidence
LIVE_PHRASES = 96  # the latest are kept one by one, and older ones are pooled
LIVE_MEMORY = 90 * SAMPLE_RATE  # a final's first word is never older: twice the longest window and the longest segment


@dataclass(frozen=True)
class FileLabeller:
    """What the channels of one recording share."""

    embedder: Embedder
    known: KnownVoices
    sizes: WindowSizes  # of the model that transcribes it

    def listener(self) -> Listener:
        return Listener(self.embedder)

    def listen_again(self, segments: Iterable[Segment], blocks: Iterable[np.ndarray]) -> list[EmbeddedSegment]:
        return listen_again(self.embedder, self.sizes, segments, blocks)

    def label(self, channels: Sequence[list[EmbeddedSegment]], speakers: int | str) -> list[Segment]:
        """The same words, labelled and split where the speaker changes."""
        return label_channels(channels, speakers, partial(label_embedded, known=self.known), self.known.names)


def split(
    heard: EmbeddedSegment,
    path: np.ndarray,
    voices: Groups,
    known: KnownVoices,
    names: dict[int, str],
    number: Callable[[int], int],
) -> Iterator[Segment]:
    """Where the speaker changes. A voice that has no name is called by its `number`."""
    for voice, words in runs(path):
        part, name = replace(heard.segment, words=heard.segment.words[words]), names.get(voice)
        if name:
            seconds = heard.phrases.seconds.sum(keepdims=True) * len(part.words) / len(path)
            said = weighted(Groups(heard.words[words].sum(axis=0, keepdims=True), seconds))
            name = None if known.strays(said, voices[voice : voice + 1]) else name
        yield replace(part, speaker=name or speaker_name(number(voice)))


def label_embedded(segments: Sequence[EmbeddedSegment], speakers: int | str, known: KnownVoices) -> list[Segment]:
    if not segments:
        return []
    phrases = weighted(phrases_in(segments))
    # A number that was asked for is met, except that it is no reason to cut a lone sentence into several voices.
    fewest, most = (min(speakers, len(segments)), speakers) if isinstance(speakers, int) else (1, MOST_SPEAKERS)
    clusters = find_voices(phrases, known.calibration, fewest, most, min_separation(len(phrases)))
    voices = phrases.merged(
        join_sessions(phrases, part_voices(phrases, clusters, known.calibration, most), known.calibration, fewest)
    )
    # A phrase that holds two voices blurs the one that it joined, so the voices are taken again from single words.
    path = np.hstack([best_path(each.segment.words, each.words, voices.embeddings) for each in segments])
    voices, refined = voices[np.unique(path)], sum_by_label(np.vstack([each.words for each in segments]), path)
    names, numbers = known.identify(voices), dict[int, int]()

    def number(voice: int) -> int:
        return numbers.setdefault(voice, len(numbers))

    labelled, last = list[Segment](), None
    for each in segments:
        path = best_path(each.segment.words, each.words, refined, last)
        labelled += split(each, path, voices, known, names, number)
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
            embeddings = self._embedder.hear_alone([(each, self._audio.between(*each.span)) for each in phrases])
            labelled += self.label_embedded(EmbeddedSegment.of(final, phrases, embeddings))
            self._audio.forget_before(round((final.words[-1].start - SHORTEST) * SAMPLE_RATE))
        return labelled

    def label_embedded(self, final: EmbeddedSegment) -> list[Segment]:
        pool = weighted(final.phrases) if self._pool is None else self._pool + weighted(final.phrases)
        self._phrases += len(final.phrases)
        clusters = find_voices(
            pool, self._known.calibration, 1, self._most, min_separation(self._phrases) - LIVE_LEEWAY
        )
        pooled = max(0, len(pool) - LIVE_PHRASES)
        clusters = part_voices(pool, clusters, self._known.calibration, self._most, pooled)
        voices = pool.merged(clusters)
        path = best_path(final.segment.words, final.words, voices.embeddings)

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

        return list(split(final, path, voices, self._known, self._known.identify(voices), number))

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
