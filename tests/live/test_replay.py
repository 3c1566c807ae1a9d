"""`replay` and `--stdin` with a real model: the live path gives exactly what `transcribe` does."""

import json
import shutil
import subprocess
import time

import pytest
import soundfile
from click.testing import CliRunner

from speechapp.audio.files import read_blocks
from speechapp.audio.replay import Replay
from speechapp.cli.main import speechapp
from speechapp.formats.writers import render_text
from speechapp.jobs.live.events import Notice, Partial
from tests.clips import RECORDINGS, text_of
from tests.live.driving import REAL, finish, plain_words, records, run_command, saved_texts, wait_until

MEETING, CLIP = RECORDINGS / "meeting.flac", RECORDINGS / "clip.flac"


@pytest.fixture(scope="module")
def transcribed(base_recognizer):
    return list(base_recognizer.transcribe(MEETING).segments)


@pytest.mark.parametrize(("speed", "block_size"), [(0, 37), (0, 100_000), (8, 800)])
def test_the_finals_are_the_same_at_any_speed_and_block_size(begin, base_recognizer, transcribed, speed, block_size):
    run = begin(Replay("meeting", read_blocks(MEETING), speed, block_size), load=lambda *_: base_recognizer)
    wait_until(run.finished.is_set)
    assert run.entries == transcribed
    assert saved_texts() == [segment.text for segment in transcribed]


def test_in_real_time_partials_come_before_the_final(begin, base_recognizer):
    began, run = time.monotonic(), begin(Replay("clip", read_blocks(CLIP)), load=lambda *_: base_recognizer)
    wait_until(run.finished.is_set)
    assert time.monotonic() - began >= soundfile.info(CLIP).duration
    partials = [event.segment for _ in range(run.events.qsize()) if isinstance(event := run.events.get(), Partial)]
    assert any(plain_words(partial.text)[:2] == ["the", "children"] for partial in partials if partial)


@pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")
def test_synthetic_spanish_gets_a_warning_that_names_the_cure_and_english_none(begin, base_recognizer, tmp_path):
    spanish = "Los niños bajaron al río después de cenar y miraron los barcos que pasaban bajo el viejo puente"
    subprocess.run(["espeak-ng", "-v", "es", "-w", tmp_path / "es.wav", spanish], check=True)
    for path, count in ((tmp_path / "es.wav", 1), (CLIP, 0)):
        run = begin(Replay("talk", read_blocks(path), 0), load=lambda *_: base_recognizer)
        wait_until(run.finished.is_set)
        notices = [event.text for _ in range(run.events.qsize()) if isinstance(event := run.events.get(), Notice)]
        assert sum("--model auto" in notice for notice in notices) == count


def test_replay_prints_the_expected_words(parakeet):
    result = run_command("replay", CLIP, "--speed", 0, program=REAL, text=True)
    assert (result.returncode, plain_words(result.stdout)) == (0, text_of("clip").split())


def test_jsonl_says_ready_and_then_the_segments_of_transcribe(base_recognizer):
    segments = json.loads(render_text(base_recognizer.transcribe(CLIP), "json"))["segments"]
    raw = soundfile.read(CLIP, dtype="int16")[0].astype("<i2").tobytes()
    ready, *rest = records(run_command("--stdin", "--jsonl", "--model=base", program=REAL, input=raw + b"\0").stdout)
    assert ready == {"type": "ready", "version": 1}
    finals = [record for record in rest if record.pop("type") == "final"]
    assert [{"id": index, **final} for index, final in enumerate(finals)] == segments


def test_a_tail_is_recovered_with_no_word_lost_or_doubled(begin, talker, base_recognizer, transcribed):
    class Dying:
        def __getattr__(self, name):
            return getattr(base_recognizer, name)

        def open_stream(self, options):
            stream = base_recognizer.open_stream(options)
            stream.flush = stream.finish = lambda: 1 / 0
            return stream

    killed = begin(
        Replay("meeting", iter([soundfile.read(MEETING, dtype="float32")[0][:-8000]]), 0), lambda *_: Dying()
    )
    wait_until(killed.finished.is_set)
    assert 0 < len(saved_texts()) < len(transcribed)
    recovering = begin(talker, lambda *_: base_recognizer)
    wait_until(lambda: not killed.saved.waiting_audio.exists())
    finish(recovering)
    assert plain_words(" ".join(saved_texts())) == plain_words(" ".join(segment.text for segment in transcribed))


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["replay", "missing.wav"], 1),
        (["replay", "README.md"], 1),
        (["replay", CLIP, "--speed", "nan"], 2),
        (["--stdin", "--model", "lrage"], 1),
        (["--stdin", "--device", "1"], 2),
        (["--stdin", "--plain", "--jsonl"], 2),
        (["--stdin", "--no-save", "--keep-audio"], 2),
    ],
)
def test_bad_input_is_refused_before_a_run_begins(arguments, status, data):
    if "lrage" in arguments:  # it reads the real standard input first
        result = run_command(*arguments, input=b"")
        assert (result.returncode, result.stdout) == (status, b"") and b"Traceback" not in result.stderr
    else:
        result = CliRunner().invoke(speechapp, list(map(str, arguments)), catch_exceptions=False)
        assert (result.exit_code, result.stdout) == (status, "") and result.stderr
    assert not data.exists()
