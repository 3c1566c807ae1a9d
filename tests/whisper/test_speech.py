"""whisper-tiny on recordings, with Whisper's known faults provoked."""

import json
import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from speechapp import Recognizer, SpeechappError
from speechapp.engine.whisper.gate import FRAME_SAMPLES
from speechapp.models.catalogue import WHISPER_TINY
from speechapp.models.hub import Download
from speechapp.recognition.whisper import search
from speechapp.recognition.whisper.decoding import WhisperSession, skipped_speech
from speechapp.recognition.whisper.excerpts import Excerpt
from speechapp.recognition.whisper.identification import Identifier
from speechapp.text.words import HeardWord
from tests.clips import RATE, samples_of, text_of, wrong_words
from tests.whisper.seeded import save_seeded
from tests.whisper.speaking import TURKISH, say, with_few_languages
from training.gate import sounds

CLIP, HELLO, MEETING = map(samples_of, ("clip", "hello", "meeting"))


def plain(transcript):
    return " ".join(re.findall(r"[\w']+", transcript.text.lower()))


def noise(kind, seconds, seed=0):
    samples = kind(seconds * RATE, np.random.default_rng(seed))
    return (0.4 * samples / np.abs(samples).max()).astype(np.float32)


@pytest.fixture
def own_cache(whisper_tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("speechapp.models.catalogue.cache_folder", lambda: tmp_path / "cache")


def test_words_have_times_and_probabilities(whisper_tiny):
    transcript = whisper_tiny.transcribe(MEETING)
    assert plain(transcript) == text_of("meeting")
    assert (transcript.language, transcript.warnings) == ("en", ())
    assert all(a.start < a.end <= b.start for a, b in pairwise(transcript.words))
    assert np.median([word.probability for word in transcript.words]) > 0.9
    for word in transcript.words:  # none lies in a pause, or reaches far into one
        sound = np.abs(MEETING[round(word.start * RATE) : round(word.end * RATE)]) > 0.02
        assert np.diff(np.flatnonzero([True, *sound, True])).max() < 0.35 * RATE


def test_windows_give_the_same_words_alone_in_a_batch_and_after_a_resume(whisper_tiny):
    audio = MEETING[: 13 * RATE]
    together = (stream := whisper_tiny.stream()).feed(audio) + stream.finish()
    apart = (stream := whisper_tiny.stream()).feed(audio[: 6 * RATE])
    assert stream.partial().text
    (resumed := whisper_tiny.stream()).restore(stream.save())
    assert apart + resumed.feed(audio[6 * RATE :]) + resumed.finish() == together


def test_no_word_comes_of_silence_music_or_noise(whisper_tiny):
    around = [noise(sounds.melody, 8), np.zeros(3 * RATE), CLIP, noise(sounds.gusts, 6), HELLO, noise(sounds.tones, 9)]
    assert plain(whisper_tiny.transcribe(np.concatenate(around))) == f"{text_of('clip')} {text_of('hello')}"
    assert not whisper_tiny.transcribe(np.concatenate([noise(kind, 5, 1) for kind in sounds.SOUNDS])).words


def test_a_rustle_that_passes_the_gate_is_neither_heard_again_nor_a_word():
    def excerpt(*odds):
        return Excerpt.of(np.zeros(len(odds) * FRAME_SAMPLES), np.array(odds, float), gated=True)

    word = HeardWord("dollars", 0, 10 * FRAME_SAMPLES, (0.2,))
    assert [len(skipped_speech([word], excerpt(*[20] * 10, *[after] * 20))) for after in (5, 20)] == [0, 1]
    assert [excerpt(*[odds] * 5).is_noise(word) for odds in (5, 15)] == [True, False]


def test_a_phrase_said_five_times_is_written_five_times(whisper_tiny):
    assert plain(whisper_tiny.transcribe(np.tile(HELLO, 5))) == " ".join([text_of("hello")] * 5)


@pytest.mark.parametrize("fault", ["loops", "stops early"])
def test_a_window_that_goes_wrong_is_decoded_again(whisper_tiny, monkeypatch, fault):
    scores, steps = search.Batch._scores, []

    def faulty(batch, states):
        result = scores(batch, states)
        if not steps or steps[0][0] is batch:
            steps.append((batch, result[0].argmax()))
            if len(steps) > 12:
                result[0, steps[9 + len(steps) % 3][1] if fault == "loops" else -1] = 1000
        return result

    monkeypatch.setattr(search.Batch, "_scores", faulty)
    assert wrong_words(plain(whisper_tiny.transcribe(MEETING)), "meeting") <= 1
    assert 12 < len(steps) < 60


def test_speech_that_needs_more_tokens_than_the_decoder_holds_is_not_dropped(whisper_tiny, monkeypatch):
    decoder = whisper_tiny._models.first.network.decoder
    monkeypatch.setitem(vars(decoder), "positions", decoder.positions[:64])
    assert wrong_words(plain(whisper_tiny.transcribe(samples_of("no_pause"))), "no_pause") <= 2


def test_a_hint_is_taken_where_it_is_said_and_nowhere_else(whisper_tiny):
    hinted = whisper_tiny.transcribe(CLIP, hints=["Stonebridge", "Zanzibar", "Dinnerware", "Thanks for watching"])
    assert plain(hinted) == text_of("clip").replace("stone bridge", "stonebridge")


def test_each_part_of_a_window_is_in_its_own_language(whisper_tiny):
    recognizer = Recognizer.around(with_few_languages(whisper_tiny))
    transcript = recognizer.transcribe(np.concatenate([CLIP, np.zeros(RATE // 2), say(TURKISH, "tr")]))
    assert plain(transcript.segments[0]) == text_of("clip")
    assert [transcript.segments[i].language for i in (0, -1)] == ["en", "tr"]


def test_of_two_languages_that_are_nearly_tied_the_text_decides(whisper_tiny, monkeypatch):
    def tied(batch, languages):
        return np.array([[{"cy": -0.5, "en": -1.0}.get(code, -9) for code in languages]])

    monkeypatch.setattr(search.Batch, "language_scores", tied)
    transcript = whisper_tiny.transcribe(CLIP)
    assert (transcript.language, plain(transcript)) == ("en", text_of("clip"))


def test_a_translation_is_english_and_keeps_the_spoken_language(whisper_tiny):
    transcript = whisper_tiny.transcribe(say("Bonjour, merci beaucoup.", "fr"), language="fr", translate=True)
    assert "thank you" in plain(transcript)
    assert transcript.language == "fr"


@pytest.mark.parametrize(
    ("generation", "card", "languages"),
    [
        (None, None, ("en", "ja")),
        ({"is_multilingual": False}, None, ("en",)),
        ({"language": "japanese"}, None, ("ja",)),
        ({"forced_decoder_ids": [[1, 259], [2, 261]]}, None, ("ja",)),
        (None, "language:\n- ja", ("ja",)),
        (None, "language: [unclosed", ("en", "ja")),
    ],
)
def test_a_checkpoint_claims_only_its_own_languages(own_cache, tmp_path, generation, card, languages):
    if card:
        (tmp_path / "README.md").write_text(f"---\n{card}\n---\n")
    recognizer = Recognizer(save_seeded(tmp_path, generation))
    assert recognizer.languages == languages
    assert {segment.language for segment in recognizer.transcribe(HELLO).segments} <= set(languages)
    with pytest.raises(SpeechappError, match="does not know the language de; use the model auto"):
        recognizer.stream(language="de")


def test_a_fine_tune_with_no_alignment_heads_still_times_its_words(own_cache, whisper_tiny, tmp_path):
    download, folder = Download(WHISPER_TINY), tmp_path / "tuned"
    folder.mkdir()
    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        (folder / name).symlink_to(download.file(name))
    (folder / "generation_config.json").write_text(json.dumps({"language": "<|en|>"}))
    pairs = zip(Recognizer(folder).transcribe(CLIP).words, whisper_tiny.transcribe(CLIP).words, strict=True)
    assert np.mean([abs(ours.start - stock.start) for ours, stock in pairs]) < 0.15


def test_a_model_that_cannot_translate_names_one_that_can(parakeet, own_cache, tmp_path):
    like_turbo = Recognizer(save_seeded(tmp_path, decoder_layers=1))
    for recognizer in (like_turbo, parakeet):
        with pytest.raises(SpeechappError, match="does not translate; use the model whisper-small"):
            recognizer.transcribe(HELLO, translate=True)


def test_a_short_sentence_is_missed_where_a_word_lasts_through_it_and_its_pauses():
    def gaps(pause):
        odds = np.array([*[20] * 15, *[-1] * pause, *[20] * 3], float)
        excerpt = Excerpt.of(np.zeros(len(odds) * FRAME_SAMPLES), odds, gated=True)
        return len(skipped_speech([HeardWord("so", 0, len(odds) * FRAME_SAMPLES, (0.9,))], excerpt))

    assert [gaps(2), gaps(14)] == [0, 1]  # a hesitation, and a sentence


def test_skipped_speech_is_filled_in_although_every_word_is_unsure(whisper_tiny, monkeypatch):
    words, lengths = WhisperSession._words, []

    def unsure_and_cut_short_at_first(session, *arguments):
        heard = [replace(word, letter_probabilities=(0.3,) * len(word.text)) for word in words(session, *arguments)]
        lengths.append(len(heard))
        return heard if len(lengths) > 1 else [word for word in heard if word.end < len(CLIP) + RATE // 4]

    monkeypatch.setattr(WhisperSession, "_words", unsure_and_cut_short_at_first)
    transcript = whisper_tiny.transcribe(np.concatenate([CLIP, np.zeros(RATE // 2), HELLO, HELLO[:RATE]]))
    assert "how are you" in plain(transcript)


def test_a_wrong_language_is_written_as_named_with_a_warning_and_the_true_label(whisper_tiny, monkeypatch):
    def plainly_german(batch, codes):
        return np.array([[0.0 if code == "de" else -9.0 for code in codes]])

    monkeypatch.setattr(search.Batch, "language_scores", plainly_german)
    transcript = whisper_tiny.transcribe(CLIP, language="en")
    assert (transcript.language, plain(transcript)) == ("de", text_of("clip"))
    assert "in the language de, not en" in transcript.warnings[0]
    assert Identifier(("hi", "ur"), {}).spoken(np.array([-9.0, 0.0]), "hi") == "hi"  # it confuses these two


@pytest.mark.parametrize(("hindi", "language", "warned"), [(-0.9, "hi", False), (-3.0, "ur", True)])
def test_hindi_wins_a_near_tie_with_urdu_and_urdu_names_the_choice(whisper_tiny, monkeypatch, hindi, language, warned):
    def torn(batch, codes):
        return np.array([[{"ur": -0.6, "hi": hindi}.get(code, -20) for code in codes]])

    def in_english(session, language):  # so that there are words to label
        return prompt(session, "en")

    prompt = WhisperSession._prompt
    monkeypatch.setattr(search.Batch, "language_scores", torn)
    monkeypatch.setattr(WhisperSession, "_prompt", in_english)
    transcript = whisper_tiny.transcribe(HELLO)
    assert (transcript.language, "--language hi" in "".join(transcript.warnings)) == (language, warned)
