"""Remembered voices, from `voices add` to `voices forget`. The speech is synthetic."""

import json
import stat
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from safetensors.numpy import load_file, save_file

from speechapp import Segment, SpeechappError, Transcript, Word
from speechapp.cli.main import speechapp
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speakers import store, voices
from speechapp.storage import data_folder
from tests.batch.commands import Counted, contents
from tests.clips import RATE, RECORDINGS
from tests.review.driving import reviewing
from tests.server.serving import serving
from tests.speakers.voices import GUEST, HOST, VISITOR, talk

CALL = talk((1, GUEST[0]), (2, HOST[3]))
LESSON = RECORDINGS / "no_pause.flac"  # the host again, in other words
NAMED, NUMBERED = ["Speaker 1", "Linda"], ["Speaker 1", "Speaker 2"]


def sentences(*spans):
    return [Segment((Word(" word", start, end, 1),)) for start, end in spans]


def remember(name="Linda"):
    return voices.remember_speaker(name, LESSON, sentences((0.3, 4), (4, 8), (8, 12)))


def speakers_of(model, conversation, **options):
    """Each turn stands as one word, so no speech has to be recognised."""
    segments = sentences(*((start, end) for _, start, end in conversation.turns))
    labeller = model.file_labeller(DecodingOptions(speakers="auto", **options))
    return [each.speaker for each in labeller.label([labeller.listen_again(segments, [conversation.samples])], "auto")]


def run(*arguments, status=0):
    result = CliRunner().invoke(speechapp, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


@pytest.fixture
def counted(parakeet, tmp_path, monkeypatch):
    counted = Counted(parakeet)
    monkeypatch.setattr("speechapp.recognition.recognizer.Recognizer", counted.load)
    monkeypatch.setenv("SPEECHAPP_MODEL", "parakeet")
    monkeypatch.chdir(tmp_path)
    soundfile.write("call.flac", CALL.samples, RATE)
    return counted


@pytest.fixture
def anyio_backend():
    return "asyncio"


def test_a_finished_batch_follows_add_and_forget_and_nothing_of_the_voice_is_left(counted):
    def labels():
        counted.seconds = 0
        run("transcribe", "call.flac", "--speakers", "auto", "-f", "all", "-o", "out")
        assert ("Linda:" in Path("out/call.txt").read_text()) == bool(store.paths_of())
        return [segment.speaker for segment in Transcript.load("out/call.json").segments]

    assert (labels(), store.voices_folder().exists()) == (NUMBERED, False)
    numbered = contents("out")
    assert run("voices", "add", "Linda", LESSON, "--start", "0:01", "--end", "8").startswith("Remembered Linda")
    assert (labels(), counted.seconds) == (NAMED, 0)
    assert contents("out")["call.json"].replace(b"Linda", b"Speaker 2") == numbered["call.json"]
    assert run("voices", "list").startswith("Linda  ")
    run("voices", "forget", "linda")
    assert contents(store.voices_folder(), hidden=True) == {}
    assert (labels(), counted.seconds) == (NUMBERED, 0)

    Path("out/call.json").write_bytes(numbered["call.json"].replace(b"Speaker 2", b"Mum"))
    remember()
    run("transcribe", "call.flac", "--speakers", "auto", "-f", "all", "-o", "out")
    assert "Mum:" in Path("out/call.txt").read_text()


def test_live_a_person_has_their_name(counted):
    remember()
    lines = run("replay", "call.flac", "--speed", "0", "--speakers", "auto", "--plain").splitlines()
    assert [line.partition(":")[0] for line in lines[:2]] == NAMED


@pytest.mark.parametrize(("flags", "expected"), [((), ["A", "B"]), (("--voices",), ["A", "Linda"])])
def test_the_server_names_no_one_unless_it_is_started_with_voices(counted, monkeypatch, flags, expected):
    def serve(options, make_service, say):
        with serving(counted, defaults=make_service().defaults) as server:
            reply = server.transcribe(Path("call.flac"), response_format="diarized_json")
        print(json.dumps([segment.speaker for segment in reply.segments]))

    remember()
    monkeypatch.setattr("speechapp.server.run.serve", serve)
    monkeypatch.setattr("speechapp.server.service.Service.warm_up", lambda service: None)
    monkeypatch.setattr("speechapp.cli.commands.serve.exit_now", lambda status: None)
    assert json.dumps(expected) in run("serve", *flags)


def test_a_voice_survives_a_change_of_model_and_a_stranger_is_never_named(parakeet, base_recognizer):
    remember()
    for model in (parakeet, base_recognizer):
        assert speakers_of(model, CALL) == NAMED
        assert speakers_of(model, CALL, voices=False) == NUMBERED
        assert speakers_of(model, talk((1, VISITOR[0]), (2, GUEST[0]))) == NUMBERED
    assert len(list(store.voices_folder().glob("*.npy"))) == 2
    voices.forget("Linda")
    assert contents(data_folder(), hidden=True) == {}


def test_a_voice_that_fits_two_people_gets_neither_name(parakeet):
    remember("Linda"), remember("Twin")
    assert speakers_of(parakeet, CALL) == NUMBERED


@pytest.mark.parametrize("name", ["../../x", "a/b\\c", "..", '"Ann" O\'Neil', "[b]<i>*", "李 Zoë"])
def test_a_name_is_plain_text_and_its_file_is_private(name):
    remember(name)
    (path,) = (each for each in data_folder().rglob("*") if each.is_file())
    assert path.parent == store.voices_folder()
    assert sys.platform == "win32" or {stat.S_IMODE(each.stat().st_mode) & 0o77 for each in (path, path.parent)} == {0}
    assert run("voices", "list").startswith(f"{name}  12 s")
    run("voices", "forget", name)
    assert not path.exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("add", " ", "call.flac"), "1 to 100 characters"),
        (("add", "speaker 2", "call.flac"), "what a stranger is called"),
        (("add", "Ann", "nowhere.flac"), "no such file"),
        (("add", "Ann", RECORDINGS / "hello.flac"), "too little"),
        (("add", "Ann", "call.flac"), "more than one person speaks"),
        (("forget", "Ann"), "no voice is remembered as Ann"),
    ],
)
def test_bad_input_is_one_line_and_nothing_is_kept(counted, arguments, cause):
    (line,) = run("voices", *arguments, status=1).splitlines()
    assert cause in line
    assert not store.paths_of()


def test_a_damaged_or_newer_file_is_reported_and_can_be_forgotten(parakeet):
    remember()
    (path,) = store.paths_of()
    save_file(load_file(path), path, {"version": "2", "name": "Linda"})
    with pytest.raises(SpeechappError, match="newer speechapp"):
        speakers_of(parakeet, CALL)
    path.write_bytes(path.read_bytes()[:999])
    with pytest.raises(SpeechappError, match="damaged"):
        speakers_of(parakeet, CALL)
    voices.forget("Linda")
    assert speakers_of(parakeet, CALL) == NUMBERED


@pytest.mark.anyio
async def test_renaming_in_review_offers_to_remember_and_keeps_nothing_unasked(tmp_path):
    segments = [replace(each, speaker="Speaker 1") for each in sentences((1, 4), (5, 8))]
    Transcript(tuple(segments)).save(path := tmp_path / "talk.json")
    async with reviewing(path, LESSON) as screen:
        await screen.press("n")
        await screen.type("Linda")
        await screen.shows("Press R to remember")
        assert not store.paths_of()
        await screen.press("R", "enter")
        await screen.shows("voice is remembered")
    assert voices.remembered() == {"Linda": [pytest.approx(6.3, abs=0.1)]}
    kept = store.read_phrases(*store.paths_of())[0]
    assert np.corrcoef(kept, soundfile.read(LESSON)[0][round(0.92 * RATE) :][: len(kept)])[0, 1] > 0.999
