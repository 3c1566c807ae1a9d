"""However a job is stopped, the same command gives the files of an unbroken run."""

import itertools
import random
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

from speechapp.jobs.batch import transcription
from tests.batch.commands import BASE, contents, put, transcribe
from tests.clips import RATE, samples_of
from tests.files.media import HELLO, MEETING, encode

# The real command line, with a checkpoint after every block. It gets a signal in the middle of its nth write.
DOOMED = """
import itertools, os, sys
from speechapp.audio import batches
from speechapp.cli.main import main
from speechapp.jobs.batch import transcription
transcription.CHECKPOINT_SECONDS, transcription.CHECKPOINT_SHARE = 0, float("inf")
batches.GROWTH = 1
stop, nth, writes = int(sys.argv.pop()), int(sys.argv.pop()), itertools.count(1)
os.fsync = lambda file: next(writes) == nth and os.kill(os.getpid(), stop)
main()
"""


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr("speechapp.audio.batches.GROWTH", 1)
    monkeypatch.setattr(transcription, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(transcription, "CHECKPOINT_SHARE", float("inf"))


def interrupted(run, model, at, *arguments):
    def interrupt():
        if model.seconds >= at:
            raise KeyboardInterrupt

    model.before_feed, idle = interrupt, model.before_feed
    assert run("transcribe", *arguments).exit_code == 130
    model.before_feed = idle


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="signals")
def test_a_job_killed_at_several_points_gives_identical_files(base_recognizer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put("in/a.flac", "in/x/c.flac")
    encode(Path("in/b.mp3"), "-ar", 44100, "-ac", 2, "-t", 16, source=MEETING)
    assert transcribe("in", "-o", "whole", "-f", "all").returncode == 0

    chance = random.Random(5)
    for stop in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGTERM, signal.SIGKILL):
        arguments = ("transcribe", "in", "-o", "out", "-f", "all", *BASE, chance.randint(4, 11), int(stop))
        job = subprocess.run([sys.executable, "-c", DOOMED, *map(str, arguments)], capture_output=True, text=True)
        assert "Traceback" not in job.stderr
        assert job.returncode == (130 if stop == signal.SIGINT else -stop)
        assert contents("out").items() <= contents("whole").items(), "no file is ever half written"
    assert transcribe("in", "-o", "out", "-f", "all").returncode == 0
    assert contents("out", hidden=True) == contents("whole", hidden=True)


def test_a_stop_between_any_two_writes_loses_nothing(run, monkeypatch):
    put("a.flac")
    job, replace = ("transcribe", "a.flac", "-f", "txt,srt", "-o"), Path.replace
    run(*job, "whole")
    for stop in range(4):  # before the checkpoint, the record and each output
        assert run(*job, stop, "--verbatim").exit_code == 0
        writes = itertools.count()

        def stopping(draft, target, stop=stop, writes=writes):
            if next(writes) == stop:
                raise KeyboardInterrupt
            return replace(draft, target)

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", stopping)
            assert run(*job, stop).exit_code == 130
        assert run(*job, stop).exit_code == 0
        assert contents(str(stop)) == contents("whole")


def test_a_file_stopped_at_three_quarters_has_only_the_last_quarter_redone(run, model, eager):
    job = (encode(Path("a.opus"), source=MEETING), "--start", 0.3, "--end", 16.3, "-f", "json", "-o")
    run("transcribe", *job, "whole")
    interrupted(run, model, 12, *job, "out")
    assert run("transcribe", *job, "out").exit_code == 0
    assert model.seconds <= 4
    assert contents("out") == contents("whole")


def test_split_channels_go_on_from_within_the_second(run, model, eager):
    clip = samples_of("clip")
    soundfile.write("call.wav", np.c_[np.resize(samples_of("hello"), len(clip)), clip], RATE)
    job = ("call.wav", "--split-channels", "-f", "json", "-o")
    run("transcribe", *job, "whole")
    interrupted(run, model, 9, *job, "out")
    run("transcribe", *job, "out")
    assert model.seconds < 3.2
    assert contents("out") == contents("whole")


@pytest.mark.parametrize("fault", ["cut in its state", "cut in its head", "other options", "other version"])
def test_a_checkpoint_that_cannot_be_used_is_ignored(fault, run, model, eager, monkeypatch):
    interrupted(run, model, 1, HELLO, "-o", "out", *["--greedy"] * (fault == "other options"))
    (checkpoint,) = Path("out").rglob("*.wip")
    if fault.startswith("cut"):
        checkpoint.write_bytes(checkpoint.read_bytes()[: -1000 if "state" in fault else 20])
    elif fault == "other version":
        monkeypatch.setattr("speechapp.recognition.saved_state.__version__", "99")
    assert run("transcribe", HELLO, "-o", "out").exit_code == 0
    assert model.seconds == pytest.approx(len(samples_of("hello")) / RATE)


def test_parakeet_goes_on_from_within_a_window(run, model, eager, parakeet):
    model.recognizer = parakeet
    job = (MEETING, "--model", "parakeet", "--context", "short", "--end", 9, "-f", "json", "-o")
    run("transcribe", *job, "whole")
    interrupted(run, model, 6, *job, "out")
    assert run("transcribe", *job, "out").exit_code == 0
    assert model.seconds <= 3 and b"thank you all for coming" in contents("out")["meeting.json"]
    assert contents("out") == contents("whole")
