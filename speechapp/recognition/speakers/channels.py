"""Speakers' labels for a recording whose channels were transcribed one by one."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from speechapp.recognition.speakers.labels import speaker_name
from speechapp.transcript import Segment, milliseconds

Heard = TypeVar("Heard")  # a segment with its embeddings


def label_channels(
    channels: Sequence[list[Heard]],
    speakers: int | str,
    label: Callable[[list[Heard], int | str], list[Segment]],
    names: Collection[str] = (),
) -> list[Segment]:
    """All the segments in order of time, with the speakers numbered across the channels. A number is the total.

    Voices on different channels are taken for different people, unless that number leaves it open who is where.
    Labels that are among `names` are kept.
    """
    channels = [channel for channel in channels if channel]
    if len(channels) == 1:
        return label(channels[0], speakers)
    if speakers in ("auto", len(channels)):
        groups = [label(channel, "auto" if speakers == "auto" else 1) for channel in channels]
    else:
        groups = [label([each for channel in channels for each in channel], speakers)]
    voices = [((index, segment.speaker), segment) for index, group in enumerate(groups) for segment in group]
    voices.sort(key=lambda voiced: milliseconds(voiced[1].start))
    strangers = dict.fromkeys(voice for voice, segment in voices if segment.speaker not in names)
    labels = {voice: speaker_name(number) for number, voice in enumerate(strangers)}
    return [replace(segment, speaker=labels.get(voice, segment.speaker)) for voice, segment in voices]


def moved(segment: Segment, seconds: float) -> Segment:
    words = (replace(word, start=word.start + seconds, end=word.end + seconds) for word in segment.words)
    return replace(segment, words=tuple(words))
