"""Seams, fillers, verbatim text and languages, on scripted words: no network runs."""

import numpy as np
import pytest

from speechapp.languages.codes import EUROPEAN
from speechapp.languages.identification import identify
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.segments import Segmenter
from speechapp.recognition.transducer.decoding import without_loops
from speechapp.recognition.transducer.gating import SpeechFrames
from speechapp.recognition.transducer.vocabulary import Vocabulary
from speechapp.text.words import HeardWord

WORD = 4800  # samples from one word's start to the next


def heard(script, start=0):
    """A `_` is a pause as long as a word."""
    words = []
    for index, item in enumerate(script.split()):
        if item != "_":
            text, at = item.rstrip(".,?"), start + index * WORD
            words.append(HeardWord(text, at, at + WORD - 800, (1.0,) * len(text), mark=item[len(text) :]))
    return words


def written(script, language=None, verbatim=False):
    segmenter, words = Segmenter(DecodingOptions(language=language, verbatim=verbatim), EUROPEAN, None), heard(script)
    return [segment.text for segment in segmenter.advance(words, words[-1].end, None) + segmenter.flush(None)]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("Um, so I think that it was the, uh, red one.", ["So I think that it was the red one."]),
        ("Well, um, I think so, uh. Um. Uh, it is.", ["Well, I think so.", "It is."]),
        ("Um, no.", ["No."]),
        ("Twenty-one of them left at three thirty-five.", ["21 of them left at three thirty-five."]),
        ("Ten pies jest bardzo duży i wesoły.", ["Ten pies jest bardzo duży i wesoły."]),
        ("Uh-huh. The ER was um full.", ["Uh-huh.", "The ER was full."]),
        ("That is all. Um, _ _ _ _ _ so we left.", ["That is all.", "So we left."]),
        ("Wir treffen uns um drei Uhr am Bahnhof.", ["Wir treffen uns um drei Uhr am Bahnhof."]),
        ("Um carro parou na rua e eu tenho um.", ["Um carro parou na rua e eu tenho um."]),
        ("Ask Dr. Smith at 3 p.m. today. Thanks.", ["Ask Dr. Smith at 3 p.m. today.", "Thanks."]),
    ],
)
def test_fillers_go_only_from_english_and_the_text_is_mended(script, expected):
    assert written(script) == expected


def test_the_language_that_was_asked_for_decides_what_a_filler_is():
    assert written("Um, no.", "pt") == ["Um, no."]


@pytest.mark.parametrize(
    ("script", "language", "expected"),
    [
        ("Um, it cost $12 in 1984, well-known.", None, "um it cost twelve dollars in nineteen eighty four well known"),
        ("Es sind 21 Kinder in der Klasse.", None, "es sind einundzwanzig kinder in der klasse"),
        ("Hemm 21.", "mt", "hemm 21"),
    ],
)
def test_verbatim_has_no_capitals_marks_or_digits(script, language, expected):
    assert written(script, language, verbatim=True) == [expected]


def test_after_a_final_full_stop_the_next_word_has_a_capital():
    assert written("We left. _ _ _ _ _ and came back.") == ["We left.", "And came back."]


def test_a_language_masks_other_scripts_and_discourages_english():
    pieces = ["<unk>", "▁da", "▁да", "▁the", "7", "<blank>"]
    vocabulary = Vocabulary(pieces, blank=5, frame_samples=1280)
    german, russian, free = (dict(zip(pieces, vocabulary.bias(code, ()), strict=True)) for code in ("de", "ru", None))
    assert german["▁да"] == russian["▁da"] == free["<unk>"] == -np.inf
    assert -np.inf < german["▁the"] < german["▁da"] == german["7"] == german["<blank>"] == russian["▁да"] == 0
    assert -np.inf < free["▁да"] < free["▁the"] == 0


@pytest.mark.parametrize(
    ("text", "code"),
    [("Okay. Yeah.", "en"), ("", "en"), ("Guten Morgen, wie geht es?", "de"), ("Доброе утро, как вы?", "ru")],
)
def test_the_language_of_a_text(text, code):
    assert identify(text) == code
    assert identify(text, ["en"]) == "en"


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
