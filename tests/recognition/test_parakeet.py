"""Faults that users of other Parakeet programs report, and the promises, with the real model."""

import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from speechapp import Recognizer, SpeechappError
from speechapp.audio.files import read_blocks
from speechapp.models.catalogue import PARAKEET
from speechapp.models.loading import load_network
from speechapp.recognition.transducer import decoding
from speechapp.recognition.transducer.model import SHORT, TransducerModel
from tests.clips import RATE, samples_of, text_of

CLIP, HELLO, NO_PAUSE = (samples_of(name) for name in ("clip", "hello", "no_pause"))
CYRILLIC = re.compile("[а-я]", re.IGNORECASE)


def zeros(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def plain(transcript):
    return " ".join(re.findall(r"[\w']+", transcript.text.lower()))


@pytest.fixture
def say(tmp_path):
    """Synthetic speech in any language."""
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")

    def say(text, voice):
        subprocess.run(["espeak-ng", "-v", voice, "-s", "150", "-w", tmp_path / "said.wav", text], check=True)
        return np.concatenate(list(read_blocks(tmp_path / "said.wav")))

    return say


@pytest.fixture(scope="module")
def clip_words(parakeet):
    transcript = parakeet.transcribe(CLIP)
    assert (plain(transcript), transcript.language) == (text_of("clip"), "en")
    return transcript.words


@pytest.mark.parametrize("word", ["no", "yes", "seven"])
def test_one_word_alone_is_that_word(parakeet, say, word):
    assert parakeet.transcribe(np.concatenate([zeros(0.5), say(word, "en-us"), zeros(1)]), verbatim=True).text == word


def test_a_short_clip_stays_in_its_script(parakeet, say):
    for text, language in [("Da", "ro"), ("Dobrý den", "cs")]:
        written = parakeet.transcribe(say(text, language), language=language).text
        assert written
        assert not CYRILLIC.search(written)


def test_hesitant_german_stays_german_and_keeps_its_um(parakeet, say):
    parts = [
        "Wir treffen uns um acht Uhr am Bahnhof,",
        "äh,",
        "und dann fahren wir,",
        "äh,",
        "mit dem Zug nach Berlin.",
    ]
    audio = np.concatenate([piece for part in parts for piece in (say(part, "de"), zeros(0.6))])
    for options in ({}, {"language": "de", "context": "short"}):
        transcript = parakeet.transcribe(audio, **options)
        words = set(plain(transcript).split())
        assert transcript.language == "de"
        assert {"um", "und", "mit", "berlin"} <= words
        assert not {"the", "and", "then", "with"} & words


@pytest.mark.parametrize("seconds", [0.4, 15])
def test_digital_silence_adds_and_removes_nothing(parakeet, clip_words, seconds):
    cut = round(next(word.start for word in clip_words if word.word == " and") * RATE)
    pieces = [zeros(seconds), CLIP[:cut], zeros(seconds), CLIP[cut:], zeros(seconds)]
    assert plain(parakeet.transcribe(np.concatenate(pieces))) == text_of("clip")


def test_a_sentence_that_is_cut_off_gets_no_invented_end(parakeet, clip_words):
    cut = round(next(word.start for word in clip_words if word.word == " under") * RATE) - 1000
    assert plain(parakeet.transcribe(np.concatenate([CLIP[:cut], zeros(15)]))) == text_of("clip").partition(" under")[0]


@pytest.mark.parametrize(("start", "end", "said"), [(0.64, 5, "along the river"), (6.1, 9, "for the people")])
def test_speech_that_starts_in_mid_word_is_heard(parakeet, start, end, said):
    """As they are, the encoder is deaf to both of these, in float32 too."""
    assert said in plain(parakeet.transcribe(NO_PAUSE[int(start * RATE) : end * RATE]))


def test_a_sentence_that_the_transducer_skips_is_heard_again(parakeet, monkeypatch):
    def skipping(transducer, windows, work, bias):
        """As users report it: after a sentence's end, nothing more."""
        monkeypatch.setattr(decoding, "greedy_tokens_of_each", search)
        return [[token for token in tokens if token.frame < 28] for tokens in search(transducer, windows, work, bias)]

    search = decoding.greedy_tokens_of_each
    monkeypatch.setattr(decoding, "greedy_tokens_of_each", skipping)
    transcript = parakeet.transcribe(np.concatenate([HELLO, zeros(2), CLIP]))
    assert plain(transcript) == f"{text_of('hello')} {text_of('clip')}"


@pytest.mark.parametrize("deaf_tries", [2, 3])
def test_a_window_that_stays_empty_is_tried_under_louder_noise(parakeet, monkeypatch, deaf_tries):
    def deaf_at_first(transducer, windows, work, bias):
        tries.append(1)
        return search(transducer, windows, work, bias) if len(tries) > deaf_tries else [[] for _ in windows]

    search, tries = decoding.greedy_tokens_of_each, []
    monkeypatch.setattr(decoding, "greedy_tokens_of_each", deaf_at_first)
    assert "down to the river" in plain(parakeet.transcribe(CLIP, language="en"))


def test_an_english_word_or_two_before_french_is_kept_even_if_the_model_skips_it(parakeet, say, monkeypatch):
    def skipping(transducer, windows, work, bias):
        """As it does with one such recording in four."""
        monkeypatch.setattr(decoding, "greedy_tokens_of_each", search)
        return [[token for token in tokens if token.frame > 12] for tokens in search(transducer, windows, work, bias)]

    search = decoding.greedy_tokens_of_each
    french = say("Je voudrais réserver une table pour quatre personnes.", "fr")
    audio = np.concatenate([HELLO[: round(0.85 * RATE)], zeros(0.25), french])
    for greedy in (search, skipping):
        monkeypatch.setattr(decoding, "greedy_tokens_of_each", greedy)
        words = plain(parakeet.transcribe(audio)).split()
        assert words[:2] == ["good", "morning"] and "table" in words


@pytest.mark.parametrize("lead", [0.0, 0.13, 0.26])
def test_a_seam_does_not_show_wherever_it_falls(parakeet, monkeypatch, lead):
    """Windows of under 5 s put five seams in the clip, and `lead` moves them all."""
    sizes = replace(SHORT, longest=round(76 + 20 * lead), context=30, cut_range=10)
    monkeypatch.setitem(parakeet._models.first.capabilities.windows, "short", sizes)
    transcript = parakeet.transcribe(np.concatenate([zeros(lead), NO_PAUSE]), context="short")
    assert plain(transcript) == text_of("no_pause")
    for before, word in zip(transcript.words, transcript.words[1:], strict=False):
        assert word.word[1].isupper() == before.word.endswith((".", "?"))
        assert before.start < before.end <= word.start
    assert transcript.text.count(".") <= 2


def test_the_last_words_are_there_when_the_audio_stops_with_them(parakeet):
    transcript = parakeet.transcribe(NO_PAUSE[4 * RATE : -RATE // 4], context="short")
    assert plain(transcript).endswith("end of the long green valley")
    assert transcript.words[-1].end <= len(NO_PAUSE) / RATE - 4.25


@pytest.mark.parametrize("changed", [CLIP / 1000, CLIP + 0.2], ids=["faint", "offset"])
def test_level_and_offset_change_no_word(parakeet, changed):
    assert plain(parakeet.transcribe(changed)) == text_of("clip")


def noises():
    rng, time = np.random.default_rng(0), np.arange(5 * RATE) / RATE
    breath = np.convolve(rng.standard_normal(len(time)), np.hanning(12), "same") * np.sin(1.9 * time) ** 4
    motor = np.sign(np.sin(2 * np.pi * (110 * time + 9 * np.sin(2 * time)))) + rng.standard_normal(len(time)) * time / 5
    notes = 220 * 2 ** (np.repeat(rng.integers(0, 15, 20), RATE // 4) / 12)
    music = sum(np.sin(2 * np.pi * k * notes * time) / k for k in (1, 2, 3)) * np.exp(-8 * (time % 0.25))
    return np.concatenate([0.3 * sound / np.abs(sound).max() for sound in (breath, motor, music)])


@pytest.mark.parametrize("context", ["short", "long"])
def test_noise_music_and_breathing_give_no_words_even_after_speech(parakeet, context):
    audio = np.concatenate([HELLO, zeros(0.5), noises()])
    assert plain(parakeet.transcribe(audio, context=context)) == text_of("hello")


def test_the_gate_spares_most_of_the_encoder(parakeet, monkeypatch):
    model = TransducerModel(load_network(PARAKEET))
    monkeypatch.setattr(type(model.network), "finish", lambda *arguments: pytest.fail("the whole encoder ran"))
    assert Recognizer.around(model).transcribe(noises()).text == ""


@pytest.mark.parametrize("length", [0, 1, 399, 400, 1281, 80_001])
def test_silence_of_any_length_is_an_empty_transcript(parakeet, length):
    hiss = np.random.default_rng(0).normal(0, 1e-3, length)
    assert [parakeet.transcribe(x, gate=length > RATE).text for x in (np.zeros(length), hiss[:400])] == ["", ""]


def test_a_word_before_a_pause_ends_where_it_ends(parakeet):
    words = parakeet.transcribe(np.concatenate([HELLO, zeros(2), HELLO])).words
    sounding = np.flatnonzero(np.abs(HELLO) > 0.01) / RATE
    assert words[0].start == pytest.approx(sounding[0], abs=0.15)
    assert words[len(words) // 2 - 1].end == pytest.approx(sounding[-1], abs=0.2)


def test_short_hints_leave_like_words_alone(parakeet, clip_words):
    assert parakeet.transcribe(CLIP, hints=["Rivera", "Dinah", "Bridget", "Walker"]).words == clip_words


@pytest.mark.parametrize("hints", [["Kathryn Kowalsky"], ["Kowalsky", "Kathryn"]])
def test_a_hint_steers_unless_greedy(parakeet, say, hints):
    speech = say("Please send the report to Doctor Katheryn Kowalsky before noon.", "en")
    assert "Kathryn Kowalsky before" in parakeet.transcribe(speech, hints=hints).text
    assert "Kathryn" not in parakeet.transcribe(speech, hints=hints, greedy=True).text


@pytest.mark.parametrize("greedy", [False, True])
def test_a_hint_is_written_as_it_was_given(parakeet, greedy):
    assert "the OldStone bridge" in parakeet.transcribe(CLIP, hints=["OldStone"], greedy=greedy).text


def test_numbers_are_digits_unless_verbatim(parakeet):
    assert re.search(r"in 1984,? and it now has 205 students", parakeet.transcribe(samples_of("numbers")).text)
    assert parakeet.transcribe(samples_of("numbers"), verbatim=True).text == text_of("numbers")


def test_finals_depend_on_the_audio_and_the_options_alone(parakeet):
    speech = samples_of("meeting")[: 10 * RATE]
    first, second, segments, partials = parakeet.stream(), Recognizer("parakeet", threads=1).stream(), [], []
    for block in np.array_split(speech[:111_111], 7):
        segments += first.feed(block)
        partials.append(first.partial())
    second.restore(first.save())
    segments += second.feed(speech[111_111:]) + second.finish()
    assert tuple(segments) == parakeet.transcribe(speech, context="short").segments
    assert partials[1].text.lower().startswith("good morning")


def test_partials_follow_a_long_sentence_with_no_word_lost_or_doubled(parakeet):
    stream = parakeet.stream()
    for block in np.array_split(NO_PAUSE[: 8 * RATE], 8):
        assert not stream.feed(block)
        partial = stream.partial()
        assert partial.end <= stream.seconds
    assert plain(partial).split()[:24] == text_of("no_pause").split()[:24]


def test_what_needs_letters_names_large(parakeet, base_recognizer):
    for attempt in (lambda: parakeet.letters, lambda: parakeet.logits(HELLO)):
        with pytest.raises(SpeechappError, match="large"):
            attempt()
    with pytest.raises(SpeechappError, match="auto"):
        base_recognizer.stream(language="de")


def test_align_needs_no_other_model_and_reports_what_was_not_said(parakeet, monkeypatch):
    monkeypatch.setattr("speechapp.recognition.recognizer.load_model", lambda *_: pytest.fail("a model was loaded"))
    with pytest.warns(UserWarning, match="6 words are not in the audio"):
        aligned = parakeet.align(HELLO, "Good morning, how are you all? Nobody has seen the purple elephant.")
    heard = parakeet.transcribe(HELLO)
    assert aligned.text == "Good morning, how are you all?" and len(aligned.warnings) == 1
    assert [word.start for word in aligned.words] == pytest.approx([word.start for word in heard.words], abs=0.1)
