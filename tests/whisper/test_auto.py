"""Speech in a language that Parakeet lacks. whisper-tiny stands in for the larger Whispers that `auto` fetches."""

import json
import re

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from speechapp import Recognizer, SpeechappError
from speechapp.cli.main import speechapp
from speechapp.models.catalogue import WHISPER
from speechapp.models.loading import load_packed
from speechapp.progress import no_progress
from speechapp.recognition.auto import routing
from speechapp.recognition.stretches import likeliest_path
from speechapp.recognition.transducer.vocabulary import writable_languages
from speechapp.text.words import HeardWord
from tests.clips import RATE, samples_of
from tests.whisper.speaking import GERMAN, TURKISH, say
from training.gate import sounds

HELLO, PAUSE = samples_of("hello"), np.zeros(RATE // 2, np.float32)


@pytest.fixture
def mixed():
    return np.concatenate([HELLO, PAUSE, say(TURKISH, "tr")])


def run(*arguments):
    return CliRunner().invoke(speechapp, list(map(str, arguments)), catch_exceptions=False)


def test_parakeets_languages_need_no_whisper(shelf):
    transcript = Recognizer().transcribe(np.concatenate([HELLO, PAUSE, say(GERMAN, "de")]))
    assert (transcript.language, transcript.warnings, shelf.asked) == ("de", (), [])


def test_an_english_word_or_two_before_french_are_kept(shelf):
    french = say("Nous allons maintenant parler du budget de la ville.", "fr")
    text = Recognizer().transcribe(np.concatenate([HELLO[: 3 * RATE // 4], PAUSE[: RATE // 10], french])).text
    assert re.match(r"Good morning\W+nous allons", text, re.IGNORECASE)


def test_after_music_and_an_english_greeting_each_part_is_in_its_language(shelf, mixed):
    music = 0.1 * sounds.melody(40 * RATE, np.random.default_rng(0))
    transcript = Recognizer().transcribe(np.concatenate([0.3 * music / np.abs(music).max(), PAUSE, mixed]))
    greeting, *rest = transcript.segments
    assert (greeting.text.lower()[:12], greeting.language, round(greeting.start)) == ("good morning", "en", 41)
    assert ({segment.language for segment in rest}, transcript.language, shelf.asked) == ({"tr"}, "tr", ["whisper"])
    assert "çok" in transcript.text


def test_live_a_partial_neither_fetches_whisper_nor_guesses(shelf):
    stream = Recognizer().stream()
    assert (stream.feed(say(TURKISH, "tr")[: -RATE // 2]), stream.partial(), shelf.asked) == ([], None, [])
    assert [segment.language for segment in stream.finish()][:1] == ["tr"]


def test_a_language_or_a_translation_goes_straight_to_whisper(shelf, tmp_path):
    soundfile.write(path := tmp_path / "turkish.wav", say(TURKISH, "tr"), RATE)
    shelf.parakeet = None
    assert json.loads(run("transcribe", path, "--language", "tr", "-f", "json").stdout)["language"] == "tr"
    assert "Translating with whisper-small" in run("transcribe", path, "--translate").stderr
    assert shelf.asked == ["whisper", "whisper-small"]


def test_a_false_doubt_keeps_parakeets_words_and_is_soon_dropped(shelf, parakeet, monkeypatch):
    audio, calls = np.tile(np.concatenate([HELLO, PAUSE, PAUSE]), 4), []
    expected = (stream := parakeet.stream()).feed(audio) + stream.finish()
    check, encode = shelf.parakeet.capabilities.language_check, shelf.whisper.encode
    doubt = 1.2 * routing.CHANGE_COST + routing.TRUST_STEP / 2

    def accented(encoded, words):
        return [(frames, doubt) for frames, _ in check(encoded, words)]

    monkeypatch.setitem(vars(shelf.parakeet.capabilities), "language_check", accented)
    monkeypatch.setattr(shelf.whisper, "encode", lambda *arguments: calls.append(1) or encode(*arguments))
    stream = Recognizer().stream()
    assert stream.feed(audio) + stream.finish() == expected
    assert len(calls) == 1


def test_a_named_model_leaves_a_gap_or_refuses_and_names_the_cure(parakeet, recognizer, mixed):
    transcript = parakeet.transcribe(mixed)
    assert len(transcript.words) == 6
    assert "the speech at 00:02–00:" in transcript.warnings[0]
    assert "--model auto" in transcript.warnings[0]
    for named, audio in ((parakeet, say(TURKISH, "tr")), (recognizer, say(GERMAN, "de"))):
        with pytest.raises(SpeechappError, match=r"does not know \(use --model auto"):
            named.transcribe(audio)


def test_a_streams_warning_survives_a_resume(parakeet):
    stream, resumed = parakeet.stream(), parakeet.stream()
    assert stream.feed(say(TURKISH, "tr")) + stream.flush() == []
    resumed.restore(stream.save())
    assert ["--model auto" in warning for warning in resumed.warnings] == [True]


def test_with_no_whisper_a_batch_goes_on_and_a_later_run_does_the_rest(shelf, mixed, tmp_path):
    for name, audio in {"english": HELLO, "mixed": mixed, "turkish": say(TURKISH, "tr")}.items():
        soundfile.write(tmp_path / f"{name}.wav", audio, RATE)
    whisper, shelf.whisper, out = shelf.whisper, None, tmp_path / "out"
    offline = run("transcribe", *tmp_path.glob("*.wav"), "-o", out)
    assert (offline.exit_code, offline.stderr.count("models fetch whisper"), shelf.asked) == (1, 2, ["whisper"])
    assert {path.stem: len(path.read_text().split()) for path in out.glob("*.txt")} == {"english": 6, "mixed": 6}
    shelf.whisper = whisper
    assert "2 transcribed, 1 already done" in run("transcribe", *tmp_path.glob("*.wav"), "-o", out).stderr
    assert all("çok" in (out / f"{name}.txt").read_text("utf-8") for name in ("mixed", "turkish"))


def test_a_server_is_told_what_to_fetch_and_asks_no_network(tmp_path, monkeypatch):
    monkeypatch.setattr("speechapp.models.catalogue.cache_folder", lambda: tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("speechapp.models.hub.Download._fetch", lambda *_: pytest.fail("it went online"))
    with pytest.raises(SpeechappError, match="run `speechapp models fetch whisper` there"):
        load_packed(WHISPER, "int8", no_progress, (), may_download=False)


def test_a_short_reply_takes_its_neighbours_language():
    odds = np.array([(0, -6), (0, 1.5), (0, -5), (0, 7), (0, -1), (0, 6)])
    assert likeliest_path(odds, None, routing.CHANGE_COST) == [0, 0, 0, 1, 1, 1]


def test_a_greeting_does_not_vouch_for_the_speech_after_it():
    greeting = [HeardWord(text, at * RATE // 2, (at + 1) * RATE // 2, (0.99,)) for at, text in enumerate("abcd")]
    benefits = [routing.benefit_of_doubt(frames, greeting) for frames in (slice(0, 25), slice(30, 110), slice(30, 36))]
    assert benefits == [routing.BENEFIT_OF_DOUBT, routing.BENEFIT_IF_UNLIKELY, routing.BENEFIT_OF_DOUBT]


def test_a_parakeet_fine_tune_claims_only_languages_that_it_can_write():
    assert writable_languages(["<unk>", "▁the", "s"]) == ("en",)
    assert writable_languages(["▁да", "т"]) == ("bg", "ru", "uk")
