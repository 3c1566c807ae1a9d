"""Embeds a recording's words while it is transcribed, or in a second reading if it was transcribed without."""

import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.batches import read_batches
from speechapp.recognition.endpointing import STEP, AudioStep, Endpointer
from speechapp.recognition.speakers.clustering import Groups, weighted
from speechapp.recognition.speakers.embedding import NO_FRAMES, Embedder
from speechapp.recognition.speakers.phrases import SHORTEST, Phrase, PhraseCutter, phrases_of
from speechapp.recognition.speakers.sessions import is_compilation
from speechapp.recognition.speakers.timeline import Timeline
from speechapp.recognition.windows import Window, WindowCutter, WindowSizes
from speechapp.transcript import Segment

BATCH = 240 * SAMPLE_RATE  # of a second reading, at most: enough windows to share out among the cores
MOST_KEPT = 300  # seconds of speech. A recording with no more is held, in case its phrases must be heard alone


@dataclass(frozen=True)
class EmbeddedSegment:
    segment: Segment
    words: np.ndarray  # an embedding for each
    phrases: Groups

    @classmethod
    def of(cls, segment: Segment, phrases: Sequence[Phrase], embeddings: Sequence[np.ndarray]) -> Self:
        sums = np.array([words.sum(axis=0) for words in embeddings])
        return cls(segment, np.vstack(embeddings), Groups(sums, np.array([phrase.seconds for phrase in phrases])))


def phrases_in(segments: Sequence[EmbeddedSegment]) -> Groups:
    embeddings = np.vstack([each.phrases.embeddings for each in segments])
    return Groups(embeddings, np.hstack([each.phrases.seconds for each in segments]))


class Listener:
    """Takes one channel's 16 kHz audio from time 0. The memory that it needs for audio is bounded."""

    def __init__(self, embedder: Embedder) -> None:
        self.windows: list[Window] = []  # those that were cut since the last `feed` are to be put here
        self._embedder, self._cutter = embedder, PhraseCutter()
        self._segments: list[tuple[Segment, list[Phrase]]] = []
        self._alone: dict[Phrase, np.ndarray] = {}
        self._timelines = [NO_FRAMES]
        self._kept: list[tuple[Phrase, np.ndarray]] | None = []

    def expect(self, segments: Iterable[Segment]) -> None:
        self._segments += (new := [(segment, phrases_of(segment)) for segment in segments])
        self._cutter.expect(phrase for _, phrases in new for phrase in phrases)

    def feed(self, samples: np.ndarray, settled: float = math.inf) -> None:
        """No segment that is yet to be expected starts before `settled`, in seconds."""
        self._embed(list(self._cutter.feed(samples, (settled - SHORTEST) * SAMPLE_RATE)))

    def finish(self) -> list[EmbeddedSegment]:
        """The encoder normalises a window as a whole. So in a compilation, another recording in the same window
        colours a voice, and the phrases are better heard alone."""
        self._embed(list(self._cutter.finish()))
        embedder, kept, timeline = self._embedder, self._kept, Timeline.joined(self._timelines)
        embedded = self._embedded({each: embedder.with_head(own, timeline, each) for each, own in self._alone.items()})
        if kept and len(timeline.starts) and is_compilation(weighted(phrases_in(embedded)), embedder.calibration):
            return self._embedded(dict(zip((phrase for phrase, _ in kept), embedder.hear_alone(kept), strict=True)))
        return embedded

    def _embedded(self, embeddings: dict[Phrase, np.ndarray]) -> list[EmbeddedSegment]:
        return [EmbeddedSegment.of(each, own, [embeddings[phrase] for phrase in own]) for each, own in self._segments]

    def _embed(self, heard: list[tuple[Phrase, np.ndarray]]) -> None:
        self._timelines += self._embedder.read(self.windows)
        self.windows.clear()
        if self._kept is not None:
            self._kept += heard
            self._kept = self._kept if sum(phrase.seconds for phrase, _ in self._kept) <= MOST_KEPT else None
        self._alone.update(zip((phrase for phrase, _ in heard), self._embedder.embed(heard), strict=True))


def listen_again(
    embedder: Embedder, sizes: WindowSizes, segments: Iterable[Segment], blocks: Iterable[np.ndarray]
) -> list[EmbeddedSegment]:
    """The windows are cut as a stream cuts them, so the embeddings are those of a first reading."""
    listener, endpointer, cutter = Listener(embedder), Endpointer(), WindowCutter(sizes)
    listener.expect(segments)
    now, rest = 0, np.empty(0, np.float32)
    with closing(read_batches(blocks, BATCH)) as batches:
        for batch in batches:
            samples = np.concatenate([rest, batch], dtype=np.float32)
            if whole := len(samples) - len(samples) % STEP:
                listener.windows += filter(None, map(cutter.add, endpointer.judge(samples[:whole], now)))
            now, rest = now + whole, samples[whole:]
            listener.feed(batch)
    listener.windows += cutter.flush(AudioStep(now, rest.tobytes()))
    return listener.finish()
