"""`convert FOLDER`: one result for each recording, and nothing replaced survives anywhere among them."""

from pathlib import Path

import pytest
from click.testing import CliRunner

from speechapp import Transcript
from speechapp.cli.main import speechapp
from speechapp.transcript import Note
from tests.batch.commands import contents
from tests.batch.test_corrections import files_with
from tests.formats.speech import said

VTT = (
    "WEBVTT - with Johnson\n\nNOTE Johnson's house\n\nJohnson-1\n00:01.000 --> 00:03.000\n"
    "<v Ann Johnson><c.Johnson>The Annual</c> report.\n\nNOTE by Johnson\n"
)
ASS = (
    "[Script Info]\nTitle: Johnson\n\n[V4+ Styles]\nFormat: Name, Fontname\nStyle: Johnson,Arial\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:00:01.00,0:00:03.00,Johnson,Johnson,0,0,0,,{Johnson laughs}Hello.\n"
)


@pytest.fixture(autouse=True)
def interviews(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    turns = said("So, um, we met Ann", speaker="Johnson"), said("Johnson and Jonson.", 2, speaker="Johnson")
    for name in ("AnnJohnson02.json", "AnnJohnson02.srt"):
        Transcript(turns, notes=(Note(1, "Ask Johnson"),)).save(Path("in", "johnson_family", name))
    Path("in/b.vtt").write_text(VTT)
    Path("in/c.ass").write_text(ASS)
    Path("in/settings.json").write_text('{"colour": "red"}')
    Path("names.csv").write_text("from,to\nAnn Johnson,P1\nJohnson,P2\nRivera,P3\n")


def convert(line):
    return CliRunner().invoke(speechapp, ["convert", *line.split()], catch_exceptions=False)


def traces():
    names = [str(path) for path in Path("out").rglob("*") if "johnson" in str(path).lower()]
    return names + files_with("Johnson") + files_with("johnson") + files_with(str(Path.cwd()))


def test_nothing_replaced_survives_and_the_report_counts_each_row():
    result = convert("in -o out -f docx,json,vtt,ass,md --replace names.csv --clean")
    assert (result.exit_code, traces()) == (0, [])
    assert sorted(name for name in contents("out") if name.endswith(".docx")) == [
        "P2_family/P102.docx",
        "b.docx",
        "c.docx",
    ]
    assert Transcript.load("out/P2_family/P102.json").text.endswith("we met P1 and Jonson.")
    assert "um" not in Transcript.load("out/P2_family/P102.json").text and "Annual" in Path("out/b.md").read_text()
    lines = [" ".join(line.split()) for line in result.stderr.splitlines()]
    assert {"3 converted.", "3 Ann Johnson → P1", "0 Rivera → P3", "1 Jonson, beside Johnson"} <= set(lines)


def test_an_earlier_runs_results_keep_no_name_and_a_strangers_file_is_named():
    assert convert("in -o out -f txt").exit_code == 0
    Path("out/mine.csv").write_text("a,b")
    result = convert("in -o out -f docx --replace names.csv")
    assert (result.exit_code, traces()) == (0, []) and "mine.csv, which this run did not write" in result.stderr


def test_names_that_become_one_are_numbered_and_cannot_leave_the_folder():
    Path("names.csv").write_text("b,../x\nc,../x\n")
    assert convert("in/b.vtt in/c.ass -o out --replace names.csv").exit_code == 0
    assert sorted(contents("out")) == ["_x-2.txt", "_x.txt"]


def test_results_within_the_folder_are_not_taken_for_recordings():
    assert [convert("in -o in/out -f json").stderr for _ in range(2)] == ["3 converted.\n"] * 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("in", "a folder needs -o"),
        ("in -o . --replace names.csv", "a folder of its own"),
        ("empty -o out", "no transcript"),
    ],
)
def test_what_cannot_be_done_is_said(line, cause):
    Path("empty").mkdir()
    result = convert(line)
    assert result.exit_code and cause in result.stderr
