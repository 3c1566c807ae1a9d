"""The JSON is the one source of a recording's other formats, and a folder of results can be handed on as it is."""

import io
import os
import zipfile
from pathlib import Path

import pytest

from speechapp import Transcript
from speechapp.formats.private_files import cached_checkpoint
from speechapp.jobs.review.documents import TranscriptFile
from speechapp.jobs.review.editor import Editor
from speechapp.jobs.review.recordings import recording_of
from tests.batch.commands import contents, put

JOB = ("transcribe", "in", "-o", "out", "-f", "json,txt,docx")


def files_with(text, folder="out"):
    """Hidden ones too, and with a docx unpacked."""

    def unpacked(name, content):
        if not name.endswith(".docx"):
            return content
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    return sorted(name for name, each in contents(folder, hidden=True).items() if text.encode() in unpacked(name, each))


@pytest.fixture
def editor(run):
    """The screen's editor, just after it has replaced "morning"."""
    put("in/a.flac")
    assert run(*JOB).exit_code == 0
    editor = Editor(TranscriptFile(Path("out/a.json")))
    assert editor.replace_everywhere("morning", "[time]") == 1
    return editor


def test_the_other_formats_follow_the_json_and_nothing_removed_lives_on(editor, run, model):
    result = run(*JOB)
    assert (result.exit_code, result.stderr, model.loads) == (0, "1 written from JSON.\n", 0)
    assert files_with("[time]") == ["a.docx", "a.json", "a.txt"]
    assert files_with("morning") == files_with(str(Path.cwd())) == files_with(str(Path.home())) == []
    assert run(*JOB).stderr == "1 already done.\n"
    assert recording_of(Path("out/a.json")) == Path("in/a.flac").absolute()

    editor.restore_original()
    assert (run(*JOB).exit_code, model.loads, files_with("[time]")) == (0, 0, [])


def test_an_output_that_was_edited_too_is_left_alone_and_named(editor, run):
    Path("out/a.txt").write_text("Mine.")
    result = run(*JOB)
    (line,) = [line for line in result.stderr.splitlines() if "a.txt" in line]
    assert result.exit_code == 0 and "left alone" in line
    assert (Path("out/a.txt").read_text(), files_with("morning")) == ("Mine.", [])


@pytest.mark.parametrize(("flags", "status"), [("-f srt", 0), ("-f txt,srt --verbatim", 1)])
def test_whatever_the_flags_every_format_gets_the_corrections(editor, run, model, flags, status):
    assert (run(*JOB[:4], *flags.split()).exit_code, model.loads) == (status, 0)
    assert (files_with("[time]"), files_with("morning")) == (["a.docx", "a.json", "a.srt", "a.txt"], [])


def test_corrections_outlast_the_loss_of_the_json(editor, run):
    run(*JOB)
    Path("out/a.json").unlink()
    run(*JOB)
    run(*JOB)
    assert run(*JOB, "--verbatim").exit_code == 1
    assert files_with("[time]") == ["a.docx", "a.txt"]


def test_speakers_are_added_to_the_corrected_words_with_no_recognition(editor, run, model, parakeet):
    model.recognizer = parakeet
    cached_checkpoint(Path("out/.speechapp/a.wip")).unlink()
    result = run(*JOB, "--speakers", 1)
    assert (result.exit_code, model.seconds) == (0, 0), result.stderr
    (segment,) = Transcript.load("out/a.json").segments
    assert (segment.speaker, "[time]" in segment.text, files_with("morning")) == ("Speaker 1", True, [])
    assert run(*JOB, "--speakers", 1).stderr == "1 already done.\n"
    assert (run(*JOB, "--verbatim").exit_code, files_with("morning")) == (1, [])


def test_a_moved_archive_finds_its_recording_after_the_next_run(editor, run):
    Path("in").rename("elsewhere")
    run("transcribe", "elsewhere", *JOB[2:])
    assert recording_of(Path("out/a.json")) == Path("elsewhere/a.flac").absolute()


def test_the_cached_copy_of_a_transcript_is_private_and_expires(editor, run):
    copy = cached_checkpoint(Path("out/.speechapp/a.wip"))
    assert os.name == "nt" or not (copy.stat().st_mode | copy.parent.stat().st_mode) & 0o077
    os.utime(copy, (0, 0))
    run(*JOB)
    assert not copy.exists()


@pytest.mark.parametrize("flags", ["--overwrite", "--speakers 1", "--verbatim"])
def test_a_job_that_stops_hides_no_text_beside_results_that_were_finished(flags, run, model, monkeypatch):
    def stop(*arguments):
        raise KeyboardInterrupt

    put("in/a.flac")
    run(*JOB)
    monkeypatch.setattr("speechapp.jobs.batch.outputs.Outputs.write", stop)
    assert run(*JOB, *flags.split()).exit_code == 130
    assert files_with("morning") == ["a.docx", "a.json", "a.txt"]
