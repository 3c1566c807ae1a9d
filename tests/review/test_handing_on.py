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
from tests.review.test_editor import editor_of

VTT = (
    "WEBVTT - with Johnson\n\nREGION\nid:johnson2\n\nNOTE annjohnson@x.org\n\n"
    "JohnsonSpeaks\n00:01.000 --> 00:03.000 region:johnson2\n"
    "<v Ann Johnson><c.Johnson>The Annual</c> report.\n\nNOTE by Johnson\n"
)
ASS = (
    "[Script Info]\nTitle: Johnson\n\n[V4+ Styles]\nFormat: Name, Fontname\nStyle: Johnson,Arial\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    "Dialogue: 0,0:00:01.00,0:00:03.00,Johnson,Johnson,0,0,0,,{Johnson laughs}{\\rJohnson}Hello.\n"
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
    assert {"3 converted.", "4 Ann Johnson → P1", "0 Rivera → P3", "1 Jonson, beside Johnson"} <= set(lines)


def test_an_earlier_runs_results_keep_no_name_and_a_strangers_file_is_named():
    assert convert("in -o out -f txt").exit_code == 0
    Path("out/mine.csv").write_text("a,b")
    result = convert("in -o out -f docx --replace names.csv")
    assert (result.exit_code, traces()) == (0, []) and "mine.csv, which this run did not write" in result.stderr


def test_deleted_results_leave_no_record_or_folder_with_the_name():
    assert convert("in -o out -f txt").exit_code == 0
    Path("out/johnson_family/AnnJohnson02.txt").unlink()
    assert (convert("in -o out --replace names.csv").exit_code, traces()) == (0, [])


def test_a_files_name_may_lack_the_accents_and_spaces_of_its_row():
    Path("in/b.vtt").rename("in/josegarcia_2.vtt")
    Path("names.csv").write_text("josé garcía,P1\n", "utf-8")
    assert convert("in/josegarcia_2.vtt -o out --replace names.csv").exit_code == 0
    assert list(contents("out")) == ["P1_2.txt"]


def test_a_row_spoils_neither_the_fields_nor_the_fonts_of_ass():
    font = "!JOHNSON" * 10
    Path("in/c.ass").write_text(f"{ASS}\n[Fonts]\nfontname: a.ttf\n{font}\n")
    Path("names.csv").write_text('Johnson,"Doe, J"\n')
    written = convert("in/c.ass -f ass --replace names.csv").stdout
    assert "Style: Doe; J,Arial" in written and ",Doe; J,Doe; J,0,0,0,," in written and font in written


@pytest.mark.parametrize("name", ["b.vtt", "c.ass"])
def test_review_replaces_in_all_that_subtitles_hold_and_undoes_it(name):
    path = Path("in", name)
    original, editor = path.read_bytes(), editor_of(path)
    editor.replace_everywhere("Ann Johnson", "P1")
    editor.replace_everywhere("Johnson", "P2")
    edited = path.read_bytes()
    assert b"johnson" not in edited.lower()
    editor.restore_original()
    assert path.read_bytes() == original
    editor.undo()
    assert path.read_bytes() == edited
    while editor.is_edited:
        editor.undo()
    assert path.read_bytes() == original


def test_a_cue_that_was_corrected_in_json_does_not_keep_the_name_in_its_markup():
    Path("in/b.vtt").write_text("WEBVTT\n\n00:01.000 --> 00:03.000\nAsk <i>Rivera</i>\n")
    saved = convert("in/b.vtt -f json").stdout
    Path("in/b.json").write_text(saved.replace('"text": "Ask Rivera"', '"text": "Ask her"'))
    assert "Rivera" not in convert("in/b.json -f json").stdout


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
