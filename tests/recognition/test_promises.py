"""Finals depend on the audio and the options alone, and memory does not grow with the audio."""

import pickle
import tracemalloc

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Recognizer, SpeechappError
from tests.clips import RATE, samples_of, text_of

SPEECH = samples_of("meeting")[: 11 * RATE]
AT_48K = soxr.resample(SPEECH, RATE, 48_000)


@pytest.fixture(scope="module")
def whole(base_recognizer):
    segments = base_recognizer.transcribe(AT_48K, 48_000).segments
    assert len(segments) > 1
    return list(segments)


@settings(max_examples=4)
@given(block=st.integers(30, 200_000))
def test_block_size_changes_nothing(base_recognizer, whole, block):
    stream, reused, segments = base_recognizer.stream(48_000), np.empty(block, np.float32), []
    for first in range(0, len(AT_48K), block):
        piece = AT_48K[first : first + block]
        reused[: len(piece)] = piece
        segments += stream.feed(reused[: len(piece)])
    assert segments + stream.finish() == whole


def test_partials_change_nothing_and_hold_what_is_not_yet_final(base_recognizer, whole):
    stream, segments = base_recognizer.stream(48_000), []
    assert stream.partial() is None
    for block in np.array_split(AT_48K, 9):
        segments += stream.feed(block)
        partial = stream.partial()
        assert not (partial and segments) or partial.start >= segments[-1].end
    assert sum(len(segment.words) for segment in (*segments, partial)) == sum(len(segment.words) for segment in whole)
    assert segments + stream.finish() == whole


@pytest.mark.parametrize("threads", [1, 3])
def test_the_number_of_threads_changes_nothing(whole, threads):
    assert list(Recognizer("base", threads).transcribe(AT_48K, 48_000).segments) == whole


def test_a_saved_stream_goes_on_as_if_unbroken(base_recognizer):
    first, second = base_recognizer.stream(), base_recognizer.stream()
    segments = first.feed(SPEECH[:111_111])
    second.restore(first.save())
    segments += second.feed(SPEECH[round(second.seconds * RATE) :]) + second.finish()
    assert tuple(segments) == base_recognizer.transcribe(SPEECH).segments


@pytest.mark.parametrize("state", [b"", b"junk", pickle.dumps(("0.0.0", {}, None)), pickle.dumps(print)])
def test_any_other_state_is_refused(base_recognizer, state):
    with pytest.raises(SpeechappError):
        base_recognizer.stream().restore(state)


def test_flush_makes_the_rest_final_and_the_stream_goes_on(base_recognizer):
    hello, stream = samples_of("hello"), base_recognizer.stream(verbatim=True)
    first, second = (stream.feed(hello) + stream.flush() for _ in range(2))
    assert [segment.text for segment in first + second] == [text_of("hello")] * 2
    assert second[0].start == pytest.approx(first[0].start + len(hello) / RATE, abs=0.04)
    assert stream.partial() is None
    assert stream.flush() == stream.finish() == []
    with pytest.raises(SpeechappError, match="finished"):
        stream.feed(hello)


def test_memory_does_not_grow_with_the_audio(base_recognizer):
    stream, speech, sizes = base_recognizer.stream(), samples_of("no_pause"), []
    stream.feed(speech)  # the buffers reach their full size
    tracemalloc.start()
    try:
        for _ in range(3):
            assert stream.feed(speech)
            stream.feed(np.zeros(60 * RATE, np.float32))
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[-1] - sizes[0] < 1_000_000  # the audio between them is 10 MB
    assert len(stream.save()) < 400_000
