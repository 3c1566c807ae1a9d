"""The transducer's bias, babble and gate, on scripted words: no network runs."""

import numpy as np
import pytest

from speechapp.recognition.transducer.decoding import without_loops
from speechapp.recognition.transducer.gating import SpeechFrames
from speechapp.recognition.transducer.vocabulary import Vocabulary
from speechapp.text.words import HeardWord


def test_a_language_masks_other_scripts_and_discourages_english():
    pieces = ["<unk>", "▁da", "▁да", "▁the", "7", "<blank>"]
    vocabulary = Vocabulary(pieces, blank=5, frame_samples=1280)
    german, russian, free = (dict(zip(pieces, vocabulary.bias(code), strict=True)) for code in ("de", "ru", None))
    assert german["▁да"] == russian["▁da"] == free["<unk>"] == -np.inf
    assert -np.inf < german["▁the"] < german["▁da"] == german["7"] == german["<blank>"] == russian["▁да"] == 0
    assert free["▁да"] == free["▁the"] == 0


def test_a_phrase_recited_on_one_spot_is_dropped_and_the_fastest_real_speech_is_kept():
    def at_frames(text, frames):
        return [HeardWord(w, f * 1280, f * 1280 + 1280, (0.5,)) for w, f in zip(text.split(), frames, strict=True)]

    before, after = at_frames("my very best", (0, 3, 7)), at_frames("and then", (40, 43))
    recited = at_frames("I'm not sure if you're not sure if you're not", (20, 21, 21, 21, 21, 21, 22, 22, 22, 22))
    hurried = at_frames("I don't know if it is", range(20, 26))
    assert without_loops(before + recited + after) == before + after
    assert without_loops(before + hurried + after) == before + hurried + after


@pytest.mark.parametrize(("frames_early", "is_kept"), [(0, True), (7, True), (20, False)])
def test_a_first_word_that_is_placed_before_its_sound_passes_the_gate(frames_early, is_kept):
    speech = SpeechFrames(np.r_[np.full(30, -8.0), np.full(20, 15.0)], 1280, drops_words=True)
    end = (30 - frames_early) * 1280
    assert speech.supports(HeardWord("It", end - 2560, end, (0.5, 0.5))) == is_kept


def test_a_word_that_is_timed_in_a_pause_stays_by_its_sound():
    speech = SpeechFrames(np.repeat([9.0, -9.0, 9.0], [5, 20, 5]), frame_samples=100, drops_words=True)
    late, early = (speech.trimmed(HeardWord("so", start, start + 400, (1.0,))) for start in (500, 1700))
    assert [(word.start, word.end) for word in (late, early)] == [(500, 600), (2400, 2500)]
