"""Labels across split channels. Here a voice is a number."""

from dataclasses import replace

import pytest

from speechapp import Segment, Word
from speechapp.recognition.speakers.channels import label_channels


def channel(*voices):
    """A word in each second that has a voice."""
    return [(Segment((Word(" hi", at + 0.1, at + 0.9, 1),)), voice) for at, voice in enumerate(voices) if voice]


def by_voice(heard, speakers):
    return [replace(segment, speaker=f"voice {1 if speakers == 1 else voice}") for segment, voice in heard]


@pytest.mark.parametrize(("speakers", "numbers"), [("auto", "1234"), (2, "1212"), (3, "1231")])
def test_speakers_are_numbered_across_the_channels_and_a_number_is_their_total(speakers, numbers):
    channels = [channel(0, 5, 0, 7), channel(0, 0, 0, 0), channel(7, 0, 9, 0, 0, 0, 0)]
    labelled = label_channels(channels, speakers, by_voice)
    assert [(each.start, each.speaker) for each in labelled] == [
        (time + 0.1, f"Speaker {number}") for time, number in enumerate(numbers)
    ]


def test_no_words_need_no_labels():
    assert label_channels([channel(0), channel(0)], 3, by_voice) == []
