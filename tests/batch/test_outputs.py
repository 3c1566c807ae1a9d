"""Which files are skipped, redone or refused. Nothing of the user's is ever silently replaced."""

import errno
import json
import os
import shutil
import sys
import time
from pathlib import Path

import pytest

from speechapp.jobs.batch import origin
from speechapp.jobs.batch.outputs import OutputOptions
from speechapp.jobs.batch.plan import BatchOptions
from speechapp.jobs.model_options import ModelOptions
from speechapp.recognition.options import DecodingOptions
from speechapp.text import dictation
from tests.batch.commands import contents, put
from tests.files.media import CLIP, HELLO, encode

JOB = ("transcribe", "a.flac", "-o", "out")


@pytest.fixture
def done(run):
    put("a.flac")
    assert run(*JOB).exit_code == 0
    return contents("out")


def test_a_finished_file_is_skipped_with_no_model_loaded(done, run, model):
    written = Path("out/a.txt").stat()
    result = run(*JOB, "--threads", 1)
    assert (result.exit_code, result.stderr, model.loads) == (0, "1 already done.\n", 0)
    assert Path("out/a.txt").stat().st_mtime_ns == written.st_mtime_ns


def test_an_archive_that_was_moved_is_still_done(done, run, model):
    Path("moved").mkdir()
    for name in ("a.flac", "out"):
        shutil.move(name, "moved")
    assert (run("transcribe", "moved/a.flac", "-o", "moved/out").exit_code, model.loads) == (0, 0)


def test_changed_options_or_overwrite_redo_it(done, run, model):
    assert run(*JOB, "--verbatim").exit_code == 0
    assert Path("out/a.txt").read_text() == HELLO.with_suffix(".txt").read_text()
    for flags in (["--model", "other"], ["--start", 0.1], [], ["--overwrite"]):
        assert (run(*JOB, *flags).exit_code, model.loads) == (0, 1)
    assert contents("out") == done


def test_a_changed_input_is_redone(done, run):
    put("a.flac", recording=CLIP)
    assert run(*JOB).exit_code == 0
    assert "river" in Path("out/a.txt").read_text()


def test_a_change_late_in_a_large_file_is_noticed(tmp_path):
    path = tmp_path / "long.wav"
    path.write_bytes(bytes(origin.HASHED_BYTES) + b"a")
    os.utime(path, (0, 0))
    before = origin.fingerprint(path)
    path.write_bytes(bytes(origin.HASHED_BYTES) + b"b")
    assert origin.fingerprint(path) != before


def test_another_format_or_layout_or_a_deleted_output_needs_no_model(done, run, model):
    Path("out/a.txt").unlink()
    assert (run(*JOB, "-f", "txt,srt").exit_code, model.loads) == (0, 0)
    wide = contents("out")
    assert (run(*JOB, "-f", "txt,srt", "--max-line-width", 16).exit_code, model.loads) == (0, 0)
    assert contents("out")["a.txt"] == done["a.txt"] and contents("out")["a.srt"] != wide["a.srt"]


def test_an_edited_file_is_kept(done, run):
    Path("out/a.txt").write_text("Corrected.")
    assert run(*JOB, "-f", "txt,srt").exit_code == 0
    result = run(*JOB, "--verbatim")
    assert result.exit_code == 1 and "has been edited" in result.stderr and "--overwrite" in result.stderr
    assert Path("out/a.txt").read_text() == "Corrected."
    assert run(*JOB, "--overwrite").exit_code == 0
    assert contents("out")["a.txt"] == done["a.txt"]


def test_a_file_that_we_did_not_write_is_kept(run, model):
    put("a.flac")
    Path("a.srt").write_text("Mine.")
    result = run("transcribe", "a.flac", "-o", ".", "-f", "all")
    assert (result.exit_code, model.loads, Path("a.srt").read_text()) == (1, 0, "Mine.")
    assert "a.srt was not written by speechapp" in result.stderr


def test_a_file_that_appears_during_the_run_is_kept(run, model):
    put("a.flac")
    model.before_feed = lambda: Path("out/a.txt").write_text("Mine.")
    assert (run(*JOB).exit_code, contents("out")) == (1, {"a.txt": b"Mine."})


def test_outputs_beside_their_inputs_are_not_taken_for_inputs(run):
    put("in/a.flac")
    run("transcribe", "in", "-o", "in", "-f", "all")
    assert run("transcribe", "in", "-o", "in", "-f", "all").stderr == "1 already done.\n"


def test_inputs_that_would_share_an_output_are_both_refused(run):
    put("in/a.wav", "in/a.mp3", "in/talk.v1.wav", "in/talk.v2.wav", "in/x/a.wav", "in/y/a.wav")
    result = run("transcribe", "in", "in/talk.v1.wav", "-o", "out")
    assert (result.exit_code, sorted(contents("out"))) == (1, ["talk.v1.txt", "talk.v2.txt", "x/a.txt", "y/a.txt"])
    assert all(
        "a.wav" in line and "a.mp3" in line and "--keep-extension" in line for line in result.stderr.split("\n")[:2]
    )
    assert run("transcribe", "in/a.wav", "in/a.mp3", "-o", "kept", "--keep-extension").exit_code == 0
    assert sorted(contents("kept")) == ["a.mp3.txt", "a.wav.txt"]
    result = run("transcribe", "in/x/a.wav", "in/y/a.wav", "-o", "flat")
    assert (result.exit_code, contents("flat")) == (1, {}) and "a folder above both" in result.stderr


@pytest.mark.parametrize("other", ["a.mp3", "y/a.flac"])
def test_no_output_overwrites_another_across_two_runs(other, done, run):
    Path("y").mkdir()
    encode(Path(other))
    result = run("transcribe", other, "-o", "out")
    assert (result.exit_code, contents("out")) == (1, done)
    assert "is the transcript of" in result.stderr and "--keep-extension" in result.stderr


def test_one_piped_recording_does_not_overwrite_another(run):
    assert run("transcribe", "-", "-o", "out", stdin=HELLO.read_bytes()).exit_code == 0
    assert run("transcribe", "-", "-o", "out", stdin=HELLO.read_bytes()).stderr == "1 already done.\n"
    assert run("transcribe", "-", "-o", "out", stdin=CLIP.read_bytes()).exit_code == 1
    assert list(contents("out")) == ["stdin.txt"]


@pytest.mark.parametrize("folder", ["a.flac", "a.flac/out"])
def test_a_folder_that_cannot_be_written_is_found_before_the_work(folder, run, model):
    put("a.flac")
    result = run("transcribe", "a.flac", "-o", folder)
    assert (result.exit_code, model.loads) == (1, 0)
    assert result.stderr.startswith(f"speechapp: cannot write in {Path(folder)}: ") and result.stderr.count("\n") == 1


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_found_before_the_work(run, model, monkeypatch):
    put("a.flac")
    monkeypatch.setattr("tempfile.TemporaryFile", lambda dir: Path("/dev/full").open("wb"))  # noqa: SIM115
    assert (run(*JOB).stderr, model.loads) == ("speechapp: cannot write in out: no space left on device\n", 0)


def test_a_disk_that_fills_stops_the_job_at_once_and_it_can_be_resumed(run, model, monkeypatch):
    def full_after_first_file(descriptor):
        if Path("out/a.txt").exists():
            raise OSError(errno.ENOSPC, "No space left on device")

    put("in/a.flac", "in/b.flac", "in/c.flac")
    monkeypatch.setattr("speechapp.jobs.batch.threads.SHORT_SECONDS", 0)  # so that they are heard one at a time
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full_after_first_file)
        result = run("transcribe", "in", "-o", "out")
    assert result.exit_code == 1
    assert result.stderr == f"speechapp: cannot write in {Path('out').absolute()}: no space left on device\n"
    assert model.seconds < 4 and list(contents("out")) == ["a.txt"]
    assert run("transcribe", "in", "-o", "out").stderr.startswith("2 transcribed, 1 already done.")
    assert len(set(contents("out").values())) == 1


def test_an_edit_that_is_put_back_after_overwrite_is_kept(done, run):
    Path("out/a.txt").write_text("Corrected.")
    assert run(*JOB, "--overwrite").exit_code == 0
    Path("out/a.txt").write_text("Corrected.")
    assert (run(*JOB).stderr, contents("out")) == ("1 already done.\n", {"a.txt": b"Corrected."})


def test_aligned_files_are_kept(run, base_recognizer, monkeypatch):
    put("a.flac")
    run(*JOB, "-f", "all")
    Path("out/a.txt").write_text(HELLO.with_suffix(".txt").read_text().upper())
    with monkeypatch.context() as patch:
        patch.setattr("speechapp.recognition.recognizer.Recognizer", lambda **options: base_recognizer)
        assert run("align", "a.flac", "out/a.txt", "-o", "out", "-f", "srt,vtt").exit_code == 0
    aligned = contents("out")
    assert b"MORNING" in aligned["a.srt"]
    assert run(*JOB, "-f", "all").stderr == "1 already done.\n"
    assert "aligned to your own text" in run("convert", "out/a.json", "-o", "out", "-f", "srt").stderr
    put("a.flac", recording=CLIP)
    assert "aligned to your own text" in run(*JOB, "-f", "srt").stderr
    assert contents("out") == aligned
    assert run(*JOB, "-f", "srt", "--overwrite").exit_code == 0 and b"river" in contents("out")["a.srt"]


@pytest.mark.parametrize("folder", ["out", "elsewhere"])
def test_a_converted_file_is_kept_as_the_same_recordings(folder, run):
    put("a.flac")
    run("transcribe", "a.flac", "-o", folder, "-f", "json")
    assert run("convert", f"{folder}/a.json", "-o", "out", "-f", "srt", "--max-line-width", 12).exit_code == 0
    narrow = contents("out")["a.srt"]
    assert (run(*JOB, "-f", "all").exit_code, len(contents("out")), contents("out")["a.srt"]) == (0, 5, narrow)


def test_two_recordings_never_share_a_stem_in_different_formats(done, run):
    other = ("transcribe", encode(Path("a.mp3"), source=HELLO), "-o", "out", "-f", "srt")
    for flags in ([], ["--overwrite"]):
        result = run(*other, *flags)
        assert (result.exit_code, contents("out")) == (1, done) and "a.txt is the transcript of" in result.stderr
    Path("out/a.txt").unlink()
    assert (run(*other).exit_code, list(contents("out"))) == (0, ["a.srt"])


@pytest.mark.parametrize(
    ("name", "stem"),
    [
        *[(name, name) for name in ("1.1 Intro", "Dr. Smith", "Dr.Lee", "talk.v2", "2024.01.15", "notes.final")],
        *[("1.1 Intro.mp3", "1.1 Intro"), ("a.WAV", "a"), ("a.Flac", "a"), ("a.3gp", "a"), ("a.dat", "a")],
    ],
)
def test_only_an_extension_is_taken_off_a_name(name, stem):
    assert OutputOptions(Path("out")).stem(Path(name)) == Path("out", stem)


def test_a_model_trained_again_in_its_folder_remakes_its_transcripts(run, model, monkeypatch):
    def loads_after(weights=None, age=0):
        if weights:
            Path("mine/model.safetensors").write_text(weights)
            os.utime("mine/model.safetensors", (time.time() - age,) * 2)
        assert run("transcribe", "a.flac", "-o", "out", "--model", "mine").exit_code == 0
        return model.loads

    put("a.flac")
    Path("mine").mkdir()
    with monkeypatch.context() as release:  # which recorded no stamp
        release.setattr("speechapp.jobs.batch.plan.folder_stamp", lambda source: None)
        assert loads_after("first", age=100) == 1
    assert [loads_after(), loads_after("second", age=-1), loads_after(), loads_after("third", age=500)] == [0, 1, 0, 1]


@pytest.mark.parametrize("flags", [("--context", "long"), ("--context", "short"), ("--language", "en")])
def test_a_flag_that_changes_nothing_for_the_model_leaves_it_done(flags, run):
    put("a.flac")
    run(*JOB, "--model", "base")
    assert run(*JOB, "--model", "base", *flags).stderr == "1 already done.\n"


def test_parakeets_default_context_is_long():
    digests = [
        BatchOptions(ModelOptions("parakeet"), DecodingOptions(context=context)).digest()
        for context in (None, "long", "short")
    ]
    assert digests[0] == digests[1] != digests[2]


def test_the_language_that_was_heard_is_kept_for_later_formats(run, model, monkeypatch):
    put("a.flac")
    with monkeypatch.context() as german:
        german.setattr("speechapp.recognition.recognizer.main_language", lambda segments, wanted: "de")
        run(*JOB)
    run(*JOB, "-f", "json")
    assert (json.loads(Path("out/a.json").read_text())["language"], model.loads) == ("de", 0)


def test_dictation_is_obeyed_in_a_file_and_again_from_its_checkpoint(run, model, monkeypatch):
    monkeypatch.setitem(
        dictation.COMMANDS, "morning", dictation.COMMANDS["question mark"]
    )  # no recording has a command
    put("a.flac")
    run(*JOB)
    printed = run("transcribe", "a.flac", "--dictation").stdout
    assert printed.startswith("Good? How are you")
    run(*JOB, "--dictation")
    assert Path("out/a.txt").read_text() == printed
    run(*JOB, "--dictation", "-f", "json")
    assert (json.loads(Path("out/a.json").read_text())["text"], model.loads) == (printed.strip(), 0)
