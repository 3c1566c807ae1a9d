"""Inputs that are known to break transcribers."""

from dataclasses import replace

import numpy as np
import pytest
import soxr

from speechapp import SpeechappError
from speechapp.recognition.ctc.model import SIZES
from tests.clips import RATE, samples_of, text_of, wrong_words

CLIP = samples_of("clip")


def heard(recognizer, samples, *rate):
    return recognizer.transcribe(samples, *rate, verbatim=True).text


@pytest.mark.parametrize("options", [{}, {"gate": False, "greedy": True, "verbatim": True}])
@pytest.mark.parametrize("kind", ["zeros", "hiss", "offset"])
def test_a_minute_of_nothing_gives_no_words(recognizer, kind, options):
    samples = {
        "zeros": np.zeros(60 * RATE),
        "hiss": np.random.default_rng(0).normal(0, 1e-3, 60 * RATE),
        "offset": np.full(60 * RATE, 0.3),
    }[kind]
    assert recognizer.transcribe(samples, **options).segments == ()
    assert np.isfinite(recognizer.logits(samples[:RATE])).all()


@pytest.mark.parametrize("count", [0, 1, 399, 400])
def test_audio_too_short_for_a_word_gives_an_empty_transcript(recognizer, count):
    samples = CLIP[RATE : RATE + count]
    assert recognizer.transcribe(samples).text == ""
    assert recognizer.logits(samples).shape == (count // 400, 32)


@pytest.mark.parametrize("count", [79_999, 80_000, 80_001])
def test_audio_of_just_one_window_loses_nothing(recognizer, count):
    words = heard(recognizer, CLIP[:count]).split()
    assert words[:13] == text_of("clip").split()[:13]


def test_a_longer_window_is_refused(recognizer):
    with pytest.raises(SpeechappError, match="80000"):
        recognizer.logits(CLIP[:80_001])


@pytest.mark.slow
@pytest.mark.parametrize("tenths", range(30, 51, 2))
def test_no_word_is_harmed_at_a_windows_edge(recognizer, monkeypatch, tenths):
    monkeypatch.setitem(recognizer._models.first.capabilities.windows, "long", replace(SIZES, longest=tenths))
    assert recognizer.transcribe(samples_of("no_pause"), verbatim=True, greedy=True).text == text_of("no_pause")


def test_the_last_word_is_there_when_the_audio_stops_with_it(recognizer):
    cut = CLIP[: round(recognizer.transcribe(CLIP).words[-1].end * RATE)]
    transcript = recognizer.transcribe(cut, verbatim=True)
    assert transcript.text == text_of("clip")
    assert transcript.words[-1].end <= len(cut) / RATE


@pytest.mark.parametrize(
    ("samples", "allowed"),
    [(CLIP / 100, 0), (CLIP + 0.2, 0), (np.clip(10 * CLIP, -1, 1), 1)],
    ids=["faint", "offset", "clipped"],
)
def test_the_level_hardly_matters(recognizer, samples, allowed):
    assert wrong_words(heard(recognizer, samples), "clip") <= allowed


def test_times_do_not_drift_in_an_hour(recognizer):
    early = recognizer.transcribe(np.pad(CLIP, (2 * RATE + 777, 0))).words
    stream, offset = recognizer.stream(), 3600 * RATE
    for block in np.array_split(np.zeros(offset + 2 * RATE + 777, np.int16), 100):
        assert stream.feed(block) == []
    late = [word for segment in stream.feed(CLIP) + stream.finish() for word in segment.words]
    assert [word.word for word in late] == [word.word for word in early]
    times = [[(word.start, word.end) for word in words] for words in (late, early)]
    np.testing.assert_allclose(np.subtract(*times), offset / RATE, atol=0.001, rtol=0)


@pytest.mark.slow
@pytest.mark.parametrize("verbatim", [False, True])
def test_speech_over_music_with_no_pause_gives_a_final_every_20_seconds(base_recognizer, verbatim):
    speech = np.tile(samples_of("no_pause")[RATE // 4 : -RATE // 4], 6)
    time = np.arange(len(speech)) / RATE
    notes = 220 * 2 ** (np.random.default_rng(0).choice([0, 2, 4, 7, 9], len(speech) // 4000 + 1) / 12)
    music = sum(np.sin(2 * np.pi * k * np.repeat(notes, 4000)[: len(speech)] * time) / k for k in (1, 2, 3))
    stream = base_recognizer.stream(verbatim=verbatim, greedy=True)
    seconds = np.array_split(speech + 0.2 * speech.std() * music, len(speech) // RATE)
    arrivals = [stream.seconds for second in seconds if stream.feed(second)]
    assert np.diff([0, *arrivals, stream.seconds]).max() <= 20


@pytest.mark.parametrize(
    "samples",
    [
        (CLIP * 32767).astype(np.int16),
        (CLIP * 32767).astype(np.int16).tolist(),
        CLIP.astype(np.float64),
        np.stack([CLIP, CLIP], axis=1),
        np.stack([CLIP, -CLIP], axis=1),
        np.repeat(CLIP, 2)[::2],
    ],
    ids=["int16", "list", "float64", "stereo", "inverted", "strided"],
)
def test_any_kind_of_array_gives_the_same_words(base_recognizer, samples):
    assert heard(base_recognizer, samples) == text_of("clip")


def test_another_rate_gives_the_same_words(base_recognizer):
    assert heard(base_recognizer, soxr.resample(CLIP, RATE, 44_100), 44_100) == text_of("clip")


def test_bytes_may_be_split_anywhere(base_recognizer):
    data = (CLIP * 32767).astype("<i2").tobytes()
    stream = base_recognizer.stream(verbatim=True)
    segments = [segment for first in range(0, len(data), 1001) for segment in stream.feed(data[first : first + 1001])]
    assert " ".join(segment.text for segment in segments + stream.finish()) == text_of("clip")


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_are_refused_and_the_stream_goes_on(base_recognizer, value):
    stream = base_recognizer.stream(verbatim=True)
    segments = stream.feed(CLIP[:RATE])
    with pytest.raises(ValueError, match="NaN, infinity"):
        stream.feed(np.array([0, value]))
    segments += stream.feed(CLIP[RATE:]) + stream.finish()
    assert " ".join(segment.text for segment in segments) == text_of("clip")


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [(np.stack([CLIP, CLIP]), RATE, "shape"), (CLIP.astype(complex), RATE, "complex"), (CLIP, 0, "sample_rate")],
)
def test_what_cannot_be_audio_is_refused_with_the_cause(base_recognizer, samples, rate, cause):
    with pytest.raises(SpeechappError, match=cause):
        base_recognizer.transcribe(samples, rate)
