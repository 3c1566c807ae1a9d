"""No key and no second screen destroys saved work, and the original comes back byte for byte."""

import signal
import stat
import subprocess
import sys

import pytest

from speechapp import Transcript
from speechapp.jobs.review.documents import RunDocument, TranscriptFile
from speechapp.jobs.review.editor import Editor
from speechapp.storage import data_folder, replacing
from tests.formats.speech import said
from tests.review.driving import reviewing
from tests.review.test_editor import SRT, editor_of, saved_run

pytestmark = pytest.mark.anyio
posix = pytest.mark.skipif(sys.platform == "win32", reason="modes and signals")

VTT = (
    b"\xef\xbb\xbfWEBVTT - A talk\r\n\r\nSTYLE\r\n::cue { color: yellow }\r\n\r\nNOTE checked\r\n\r\n"
    b"first\r\n00:01.000 --> 00:03.000\r\nGood morning.\r\n"
)
KILLED_SAVE = """
import os, sys, speechapp
os.fsync = lambda file: os.kill(os.getpid(), 9)
speechapp.Transcript().save(sys.argv[1])
"""


def opening(path):
    return Transcript.load(path).segments[0].text


async def test_edits_come_back_after_going_to_the_original_and_a_restart(talk):
    original = talk.read_bytes()
    editor_of(talk).set_text(0, "Mine.")
    edited = talk.read_bytes()
    async with reviewing(talk) as screen:
        await screen.press("O", "O", "q")
    assert talk.read_bytes() == original
    async with reviewing(talk) as screen:
        await screen.shows("This is the original.")
        await screen.press("u")
        assert talk.read_bytes() == edited


async def test_an_edited_version_outlasts_new_edits_of_the_original(talk):
    editor = editor_of(talk)
    editor.set_text(0, "First.")
    editor.restore_original()
    editor.set_text(0, "Second.")
    async with reviewing(talk) as screen:
        await screen.press("V", "enter")
        await screen.until(lambda: opening(talk) == "First.")
        await screen.press("V", "enter")
        await screen.until(lambda: opening(talk) == "Second.")


def test_a_runs_edits_come_back_after_a_restart_too(tmp_path):
    run = saved_run(tmp_path, said("One."), said("Two.", 2))
    for action in (lambda editor: editor.set_text(1, "Mine."), Editor.restore_original, Editor.undo):
        with RunDocument.claiming(run) as document:
            action(Editor(document))
    assert run.text().transcript.text == "One. Mine."


def test_undoing_and_going_back_give_the_original_byte_for_byte(tmp_path):
    (path := tmp_path / "talk.vtt").write_bytes(VTT)
    editor = editor_of(path)
    editor.set_text(0, "Good evening.")
    editor.undo()
    assert path.read_bytes() == VTT
    editor.redo()
    editor_of(path).set_text(0, "Good morning.")
    editor_of(path).restore_original()
    assert path.read_bytes() == VTT


@posix
def test_the_original_is_private_and_follows_a_file_that_is_moved(talk):
    original = talk.read_bytes()
    editor_of(talk).replace_everywhere("Rogan", "Lee")
    assert [path.name for path in talk.parent.iterdir()] == ["talk.json"]
    kept = TranscriptFile(talk.rename(talk.with_name("moved.json"))).original_path
    assert kept.read_bytes() == original and kept.is_relative_to(data_folder())
    assert [stat.S_IMODE(path.stat().st_mode) for path in (kept, *kept.parents[:2])] == [0o600, 0o700, 0o700]


async def test_a_second_screen_goes_on_in_a_copy_and_exports_beside_the_first(talk, monkeypatch):
    monkeypatch.chdir(talk.parent)
    async with reviewing(talk) as second:
        editor_of(talk).set_text(0, "First.")
        Transcript.load(talk).save("out.txt")
        await second.press("enter", *"Second", "enter")
        await second.shows("changed by another screen")
        await second.press("enter")
        await second.until(lambda: len(second.app.screen_stack) == 1)
        for name in ("out.txt", "talk.json"):
            await second.press("e", *name, "enter")
            await second.shows("has just written")
            await second.press("enter")
    assert [opening(name)[:6] for name in ("talk.json", "talk-2.json", "talk-3.json")] == ["First.", "Second", "Second"]
    assert "First." in (talk.parent / "out.txt").read_text() and "Second" in (talk.parent / "out-2.txt").read_text()


@posix
async def test_a_read_only_file_is_left_alone_and_a_copy_is_offered(talk):
    talk.chmod(0o444)
    before = talk.read_bytes()
    async with reviewing(talk) as screen:
        await screen.press("J")
        await screen.shows("talk.json is read-only")
        await screen.press("enter")
        await screen.until(lambda: len(screen.app.view.segments) == 2)
    assert (talk.read_bytes(), stat.S_IMODE(talk.stat().st_mode)) == (before, 0o444)
    assert len(Transcript.load(talk.with_name("talk-2.json")).segments) == 2


@posix
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_a_files_mode_survives_any_save(talk, mode):
    talk.chmod(mode)
    editor_of(talk).join(0)
    Transcript.load(talk).save(talk)
    assert stat.S_IMODE(talk.stat().st_mode) == mode


@posix
@pytest.mark.parametrize("touch", [TranscriptFile, lambda path: Transcript().save(path)])
def test_what_a_kill_during_a_save_left_is_removed(talk, touch):
    assert subprocess.run([sys.executable, "-c", KILLED_SAVE, talk]).returncode == -signal.SIGKILL
    assert len(list(talk.parent.glob(".*.part"))) == 1
    touch(talk)
    assert list(talk.parent.iterdir()) == [talk]


def test_a_save_that_is_under_way_is_not_disturbed(talk):
    with replacing(talk.with_name("other.txt")) as draft:
        draft.write_text("Whole.")
        TranscriptFile(talk)
    assert talk.with_name("other.txt").read_text() == "Whole."


async def test_speakers_for_an_srt_go_into_a_format_that_holds_them(tmp_path):
    (path := tmp_path / "talk.srt").write_text(SRT)
    async with reviewing(path) as screen:
        await screen.press("w", *"Ann", "enter")
        await screen.shows("SRT has no place for speakers")
        await screen.press("enter")
        await screen.until(lambda: screen.app.view.segments[0].speaker)
        await screen.press("down", "1")
    assert [segment.speaker for segment in Transcript.load(tmp_path / "talk.json").segments] == ["Ann", "Ann"]
    assert path.read_text() == SRT
