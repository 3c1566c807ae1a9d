"""A recording whose words have been embedded once, so that parts of it can be labelled again and again."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from speechapp import Recognizer, Segment, Word
from speechapp.audio.recent import RecentAudio
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speakers.labelling import EmbeddedSegment, LiveLabeller, label_embedded
from speechapp.recognition.speakers.naming import KnownVoices
from speechapp.recognition.speakers.phrases import phrases_of
from training.speakers.scoring import Truth

OPTIONS = DecodingOptions(speakers="auto", voices=False)


@dataclass(frozen=True)
class Trial:
    segments: list[EmbeddedSegment]
    truth: dict[Word, Truth]

    def speakers_in(self, segments: Sequence[EmbeddedSegment]) -> set[str]:
        return {self.truth[word].speaker for each in segments for word in each.segment.words if word in self.truth}

    @property
    def speakers(self) -> list[str]:
        return sorted(self.speakers_in(self.segments))

    def only(self, speakers: Collection[str]) -> Self:
        kept = [each for each in self.segments if set() < self.speakers_in([each]) <= set(speakers)]
        return replace(self, segments=kept)

    def labelled(self, known: KnownVoices, live: bool = False) -> list[Segment]:
        if not live:
            return label_embedded(self.segments, "auto", known)
        labeller = LiveLabeller("auto", None, known)
        return [part for each in self.segments for part in labeller.label_embedded(each)]


def embedded(
    recognizer: Recognizer, segments: Iterable[Segment], samples: np.ndarray, live: bool = False
) -> list[EmbeddedSegment]:
    labeller = recognizer.file_labeller(OPTIONS)
    if not live:
        return labeller.listen_again(segments, [samples])
    audio, cut = RecentAudio(), [(segment, phrases_of(segment)) for segment in segments]
    audio.add(0, samples)
    return [
        EmbeddedSegment.of(
            segment, own, labeller.embedder.hear_alone([(each, audio.between(*each.span)) for each in own])
        )
        for segment, own in cut
    ]
