"""What `Recognizer.transcribe` has of the file pipeline: a part of the audio, progress and warnings."""

import math

import numpy as np
import pytest

from speechapp import SpeechappError
from tests.clips import RATE, RECORDINGS, samples_of, text_of

HELLO = samples_of("hello")
QUICK = {"verbatim": True, "greedy": True}


@pytest.mark.parametrize("audio", [RECORDINGS / "clip.flac", samples_of("clip")], ids=["file", "array"])
def test_a_part_keeps_the_whole_recordings_clock(base_recognizer, audio):
    whole = base_recognizer.transcribe(audio, **QUICK).words
    start, end = whole[4].start - 0.03, whole[8].end + 0.1
    part = base_recognizer.transcribe(audio, start=start, end=end, **QUICK).words
    assert [word.word for word in part[1:4]] == [word.word for word in whole[5:8]]
    assert part[2].start == pytest.approx(whole[6].start, abs=0.05)
    assert start <= part[0].start < part[-1].end <= end + 1e-3


@pytest.mark.parametrize(
    "part", [{"start": -1}, {"start": math.nan}, {"start": 2, "end": 1}, {"end": 0}, {"end": "1:30"}, {"start": 99}]
)
def test_a_part_that_is_not_there_is_refused(base_recognizer, part):
    with pytest.raises(SpeechappError, match=r"start|end"):
        base_recognizer.transcribe(HELLO, **part)


@pytest.mark.parametrize("audio", [RECORDINGS / "hello.flac", HELLO], ids=["file", "array"])
def test_progress_only_grows_and_ends_at_the_total(base_recognizer, audio):
    reports = []
    transcript = base_recognizer.transcribe(audio, progress=lambda *report: reports.append(report), **QUICK)
    assert (transcript.text, transcript.warnings) == (text_of("hello"), ())
    assert reports == sorted(reports)
    assert reports[0][0] < reports[-1][0] == reports[-1][1] == pytest.approx(len(HELLO) / RATE)


def test_an_exception_from_progress_cancels_and_leaves_the_recognizer_usable(base_recognizer):
    def cancel(done, total):
        if done:
            raise InterruptedError(done)

    with pytest.raises(InterruptedError) as raised:
        base_recognizer.transcribe(np.tile(HELLO, 100), progress=cancel, **QUICK)
    assert raised.value.args[0] < 10
    assert base_recognizer.transcribe(HELLO, **QUICK).text == text_of("hello")


def test_an_empty_result_says_why(base_recognizer):
    assert base_recognizer.transcribe(np.zeros(RATE)).warnings == ("no words were found; the audio is silent",)
