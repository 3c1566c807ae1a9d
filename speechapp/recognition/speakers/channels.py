"""Speakers' labels for a recording whose channels were transcribed one by one."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.speakers.labels import speaker_name
from speechapp.transcript import Segment, milliseconds

Labeller = Callable[[list[Segment], Iterable[np.ndarray], int | str], list[Segment]]


@dataclass(frozen=True)
class Channel:
    segments: list[Segment]
    blocks: Iterable[np.ndarray]  # its 16 kHz audio, from time 0


def label_channels(
    channels: Sequence[Channel], speakers: int | str, label: Labeller, names: Collection[str] = ()
) -> list[Segment]:
    """All the segments in order of time, with the speakers numbered across the channels. A number is the total.

    Voices on different channels are taken for different people, unless that number leaves it open who is where.
    Labels that are among `names` are kept.
    """
    channels = [channel for channel in channels if channel.segments]
    if len(channels) == 1:
        return label(channels[0].segments, channels[0].blocks, speakers)
    if speakers == "auto":
        groups = [label(channel.segments, channel.blocks, speakers) for channel in channels]
    elif speakers == len(channels) or not channels:
        groups = [label(channel.segments, channel.blocks, 1) if names else channel.segments for channel in channels]
    else:
        groups = [_label_end_to_end(channels, speakers, label)]
    voices = [((index, segment.speaker), segment) for index, group in enumerate(groups) for segment in group]
    voices.sort(key=lambda voiced: milliseconds(voiced[1].start))
    strangers = dict.fromkeys(voice for voice, segment in voices if segment.speaker not in names)
    labels = {voice: speaker_name(number) for number, voice in enumerate(strangers)}
    return [replace(segment, speaker=labels.get(voice, segment.speaker)) for voice, segment in voices]


def _label_end_to_end(channels: Sequence[Channel], speakers: int | str, label: Labeller) -> list[Segment]:
    """Hear the channels one after another, as a single recording, and give the words their own times back."""
    seconds = math.ceil(max(segment.end for channel in channels for segment in channel.segments)) + 1
    in_a_row = [moved(each, index * seconds) for index, channel in enumerate(channels) for each in channel.segments]
    audio = chain.from_iterable(_fitted(channel.blocks, seconds * SAMPLE_RATE) for channel in channels)
    words = (word for channel in channels for segment in channel.segments for word in segment.words)
    return [replace(each, words=tuple(islice(words, len(each.words)))) for each in label(in_a_row, audio, speakers)]


def _fitted(blocks: Iterable[np.ndarray], samples: int) -> Iterator[np.ndarray]:
    """Cut or padded to this length."""
    for block in blocks:
        yield block[:samples]
        if (samples := samples - len(block)) <= 0:
            return
    yield np.zeros(samples, np.float32)


def moved(segment: Segment, seconds: float) -> Segment:
    words = (replace(word, start=word.start + seconds, end=word.end + seconds) for word in segment.words)
    return replace(segment, words=tuple(words))
