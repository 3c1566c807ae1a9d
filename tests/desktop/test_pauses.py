import numpy as np
import pytest
import soundfile

from speechapp.jobs.dictation.pauses import shorten_pauses
from speechapp.jobs.dictation.transcription import text_to_type, transcribe
from speechapp.jobs.live.options import LiveOptions
from tests.clips import RECORDINGS, text_of
from tests.live.driving import plain_words

RATE = 16_000
CLIP = soundfile.read(RECORDINGS / "clip.flac", dtype="float32")[0]


def room(seconds, level=0.001):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def blocks(*parts):
    samples = np.concatenate(parts)
    return np.array_split(samples, len(samples) // 800)


def test_a_pause_for_thought_makes_no_full_stop(parakeet):
    [dinner] = (word for word in parakeet.transcribe(CLIP).words if "dinner" in word.word)
    before, after = np.split(CLIP, [round(dinner.end * RATE)])
    samples = np.concatenate([before, np.zeros(3 * RATE, np.float32), after])
    text = text_to_type(transcribe(parakeet, LiveOptions(), blocks(samples + room(len(samples) / RATE)))[0])
    assert plain_words(text) == text_of("clip").split() and "." not in text[:-1]


def test_a_cough_gives_no_text(parakeet):
    cough = np.convolve(room(0.3, 0.1) * np.exp(-np.linspace(0, 5, 4800)), np.hanning(12), "same").astype(np.float32)
    assert transcribe(parakeet, LiveOptions(), blocks(room(0.3), cough, room(0.1), cough / 2, room(0.3)))[0] == []


@pytest.mark.parametrize("gain", [1, 0.03])
def test_only_the_pause_goes_even_if_the_speech_is_faint_and_follows_a_bang(gain):
    speech = gain * CLIP[np.flatnonzero(np.abs(CLIP) > 0.02)[0] : np.flatnonzero(np.abs(CLIP) > 0.02)[-1]]
    kept = np.concatenate(list(shorten_pauses(blocks(room(0.1, 0.3), speech, room(4, 1e-5), speech))))
    assert kept.tobytes().count(speech.tobytes()) == 2
    assert len(kept) < 2 * len(speech) + 0.7 * RATE
