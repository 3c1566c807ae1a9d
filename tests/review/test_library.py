"""`speechapp open FOLDER`, driven by its keys."""

from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from speechapp import Transcript
from speechapp.cli.main import speechapp
from speechapp.cli.terminal import review_screen
from speechapp.jobs.batch.origin import Origin
from speechapp.jobs.batch.outputs import OutputOptions, Outputs
from speechapp.jobs.library.listing import list_folder
from speechapp.jobs.model_options import ModelOptions
from speechapp.jobs.review import bulk_edits
from speechapp.jobs.review.library import Library
from speechapp.recognition.options import DecodingOptions
from speechapp.tui.library.app import Choice, LibraryApp, Place
from tests.batch.commands import contents, put
from tests.batch.test_corrections import files_with
from tests.formats.speech import said
from tests.review.driving import ReviewScreen
from tests.review.test_editor import editor_of

pytestmark = pytest.mark.anyio


@pytest.fixture
def folder(talk):
    """A reviewed transcript, one that a batch wrote with its txt, and a recording that has none."""
    editor_of(talk).rename_speaker("Speaker 2", "Rogan")
    put(talk.parent / "[b]new.flac", audio := talk.parent / "day 2" / "visit.flac")
    outputs = Outputs(
        audio.with_suffix(""), Origin("visit.flac", "a", "b", "c"), OutputOptions(formats=("txt", "json")), audio
    )
    outputs.write(Transcript((said("Hello.", speaker="Speaker 1"), said("I am Rogan.", 1, speaker="Speaker 1"))))
    return talk.parent


@asynccontextmanager
async def browsing(folder):
    library = Library(folder, None, None, ModelOptions("base", 1), DecodingOptions(verbatim=True, greedy=True))
    async with LibraryApp(library, Place()).run_test(size=(90, 24), notifications=True) as pilot:
        screen = ReviewScreen(pilot)
        await screen.until(lambda: screen.text.count("Speaker 1") == 2)
        yield screen


def rows(screen):
    return [" ".join(line.strip("│").split()) for line in screen.text.splitlines()[2:5]]


async def test_it_lists_the_recordings_and_transcribes_the_missing_one(folder, base_recognizer, monkeypatch):
    monkeypatch.setattr(ModelOptions, "load", lambda *_: base_recognizer)
    async with browsing(folder) as screen:
        assert rows(screen) == [
            "[b]new.flac 00:01 no",
            "talk.json 00:09 yes yes Speaker 1, Rogan",
            f"{Path('day 2/visit.flac')} 00:01 yes no Speaker 1",
        ]
        await screen.press("t")
        await screen.until(lambda: rows(screen)[0] == "[b]new.flac 00:01 yes no")
    assert "morning" in Transcript.load(folder / "[b]new.json").text


async def test_a_search_opens_the_recording_at_the_word(folder):
    async with browsing(folder) as screen:
        await screen.press("slash", *"rogan", "enter")
        await screen.shows("3 places in 2 transcripts")
        await screen.press("down", "down", "enter")
    choice = screen.app.return_value
    assert (choice.item.recording.name, choice.at) == ("visit.flac", (1, 2))


async def test_a_phrase_is_replaced_in_all_after_a_preview_and_undone_as_one(folder):
    before = contents(folder)
    async with browsing(folder) as screen:
        await screen.press("r", *"rogan", "enter", *"Lee", "enter")
        await screen.shows("Change 4 places in 2 transcripts?")
        assert "+ Speaker 1: I am Lee." in screen.text and contents(folder) == before
        await screen.press("enter")
        await screen.until(lambda: "Changed 4" in screen.text or screen.app.library.last_edit)
        assert files_with("ogan", folder) == [] and len(files_with("Lee", folder)) == 3
        await screen.press("u")
        await screen.until(lambda: contents(folder) == before)


async def test_a_speaker_is_renamed_in_all_and_undo_spares_a_later_edit(folder, talk):
    async with browsing(folder) as screen:
        await screen.press("n")
        await screen.shows("Rename a speaker")
        await screen.press("down", *"Ann", "enter")
        await screen.shows("Change 4 places")
        await screen.press("enter")
        await screen.until(lambda: screen.app.library.last_edit)
        assert len(files_with("Ann", folder)) == 3
        editor_of(talk).set_text(0, "Later.")
        await screen.press("u")
        await screen.shows("edited since")
    assert files_with("Ann", folder) == ["talk.json"]


def test_a_review_from_the_list_reaches_the_other_formats(folder, monkeypatch):
    library = Library(folder, None, None, ModelOptions(), DecodingOptions())
    choices = iter([Choice(library.items[-1]), None])

    def shown(app):
        if isinstance(app, LibraryApp):
            return next(choices)
        app.editor = editor_of(library.items[-1].transcript)
        app.editor.replace_everywhere("Rogan", "Lee")

    monkeypatch.setattr(review_screen, "_shown", shown)
    review_screen.browse(library, None, None)
    assert "I am Lee." in (folder / "day 2" / "visit.txt").read_text()


def test_formats_that_no_json_rewrites_are_named(tmp_path):
    options, stem = OutputOptions(formats=("txt", "srt", "vtt")), tmp_path / "a"
    Outputs(stem, Origin("a.flac", "a", "b", "c"), options, stem).write(Transcript((said("I am Rogan."),)))
    applied = bulk_edits.apply(list_folder(tmp_path), lambda editor: editor.replace_everywhere("Rogan", "Lee"))
    assert [path.name for path in applied.behind] == sorted(files_with("Rogan", tmp_path)) == ["a.txt", "a.vtt"]


def test_leaving_a_review_names_the_formats_that_wait_for_the_next_batch(folder):
    editor = editor_of(folder / "day 2" / "visit.json")
    editor.replace_everywhere("Rogan", "Lee")
    assert review_screen._where(editor.document).endswith("brings the edits to visit.txt.")


def test_an_encoding_is_not_taken_for_a_whole_folder(folder):
    result = CliRunner().invoke(speechapp, ["open", str(folder), "--encoding", "cp1250"])
    assert result.exit_code == 2 and "--encoding is for one transcript" in result.output
