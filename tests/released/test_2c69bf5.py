"""What the release 2c69bf5 stored opens whole, for good."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from speechapp import Transcript
from speechapp.cli.main import speechapp
from speechapp.jobs.review.documents import TranscriptFile
from speechapp.models.choice import saved_choice
from tests.batch.commands import contents
from tests.batch.test_corrections import files_with
from tests.clips import RECORDINGS

STORED = Path(__file__).with_name("2c69bf5")


@pytest.fixture(autouse=True)
def copy_of_stored(tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    (tmp_path / "recordings").mkdir()
    for name in ("hello.flac", "meeting.flac", "visitor.flac"):
        shutil.copy(RECORDINGS / name, tmp_path / "recordings")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stored_data(monkeypatch):
    monkeypatch.setenv("SPEECHAPP_DATA", str(Path("data").absolute()))


def run(line):
    return CliRunner().invoke(speechapp, line.split(), catch_exceptions=False)


def test_the_chosen_model_is_still_chosen(stored_data):
    assert saved_choice() == "base"


def test_a_run_has_its_edits_its_names_and_its_last_title(stored_data):
    assert "A late arrival" in run("history").stdout
    assert run("history show --times").stdout.splitlines() == [
        "00:00  Ann: Sorry to be late,",
        "00:01  Ann: my train stopped outside the [place] for an hour.",
        "00:05  Bob: Could someone tell me what I have missed so far?",
    ]


@pytest.mark.parametrize(
    ("name", "removed", "put"), [("visitor.json", "station", "[place]"), ("captions.vtt", "Rogan", "Lee")]
)
def test_a_reviewed_transcript_has_its_edits_and_its_original(name, removed, put):
    document = TranscriptFile(Path("reviewed", name))
    assert document.text.transcript.text == document.original().text.replace(removed, put) != document.original().text
    (original,) = (STORED / "reviewed/.speechapp/originals" / name).glob("1.*")
    assert document.original_path.read_bytes() == original.read_bytes()


def test_a_batch_keeps_its_finished_files_and_finishes_the_other(recognizer, monkeypatch):
    monkeypatch.setattr("speechapp.jobs.model_options.ModelOptions.load", lambda *_: recognizer)
    result = run("transcribe recordings -o batch -f json,txt,docx")
    assert result.exit_code == 0 and "1 transcribed, 2 already done" in result.stderr
    assert contents(STORED / "batch").items() <= contents("batch").items()
    text = Transcript.load("batch/meeting.json").text
    assert text.count("Good morning") == 1 and text.endswith("before Friday.")
    assert files_with("morning", "batch/.speechapp") == files_with("/tmp/", "batch") == []


@pytest.mark.parametrize("flags", ["", "--model large"])
def test_its_corrections_reach_the_other_formats_and_nothing_removed_stays_behind(flags, monkeypatch):
    monkeypatch.setattr("speechapp.jobs.model_options.ModelOptions.load", lambda *_: pytest.fail("a model was loaded"))
    result = run(f"transcribe recordings/visitor.flac -o reviewed -f json,txt,docx {flags}")
    assert (result.exit_code, result.stderr) == (0, "1 written from JSON.\n")
    assert files_with("[place]", "reviewed") == ["visitor.docx", "visitor.json", "visitor.txt"]
    assert [files_with(text, "reviewed") for text in ("station", "Rogan", "/tmp/")] == [[], [], []]
    assert "station" in TranscriptFile(Path("reviewed/visitor.json")).original().text
