import json
import subprocess
import sys
from dataclasses import replace

import pysubs2
import pytest
import srt
from click.testing import CliRunner

from speechapp import Transcript
from speechapp.cli.main import speechapp
from speechapp.formats.layout import Layout
from speechapp.formats.writers import ALL, render, render_text
from speechapp.transcript import Note
from tests.formats.speech import STYLED_ASS, said

TRANSCRIPT = Transcript(
    (
        said("The café opens at nine, and it closes when the last guest has gone home.", 1 / 3, 0.2505, "Ann"),
        said("Does it?", start=3.0005, speaker="Bob"),
    )
)


@pytest.fixture
def saved(tmp_path):
    (tmp_path / "talk.json").write_text(render_text(TRANSCRIPT, "json", Layout()), encoding="utf-8")
    return tmp_path / "talk.json"


def convert(*arguments):
    return CliRunner().invoke(speechapp, ["convert", *map(str, arguments)], catch_exceptions=False)


def test_converting_equals_writing_directly(saved, tmp_path):
    result = convert(saved, "-o", tmp_path / "out", "-f", "all", "--max-line-width", 20, "--max-lines", 1)
    assert result.exit_code == 0
    assert {path.suffix[1:] for path in (tmp_path / "out").glob("talk.*")} == {"txt", "srt", "vtt", "tsv", "json"}
    for name in ALL:
        assert (tmp_path / "out" / f"talk.{name}").read_bytes() == render(TRANSCRIPT, name, Layout(20, 1))


def test_neither_the_engine_nor_a_decoder_is_loaded(saved):
    command = [sys.executable, "-X", "importtime", "-m", "speechapp", "convert", saved, "-f", "vtt"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stdout.startswith("WEBVTT")
    assert not {"numba", "numpy", "av"} & {line.split()[-1] for line in result.stderr.splitlines()}


def test_whispers_json_without_word_times_and_with_unknown_fields_is_read(saved):
    segment = {"id": 0, "seek": 0, "start": 2, "end": 4.0, "text": " Hello there.", "tokens": [1, 2]}
    saved.write_text(json.dumps({"text": " Hello there.", "segments": [segment], "language": "en"}))
    assert convert(saved, "-f", "tsv").stdout == "start\tend\ttext\n2000\t4000\tHello there.\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[1]", "not a transcript"),
        ('{"version": 2, "segments": []}', "version 2"),
        ('{"segments": [3]}', "segment 0 has a value of the wrong type"),
        ('{"segments": [{"text": "a", "start": 0}]}', "segment 0 has no 'end'"),
        ('{"segments": [{"text": "a", "start": NaN, "end": 1}]}', "impossible times"),
        ('{"text": "a c", "segments": [{"text": "a b", "start": 0, "end": 1}]}', "differ at 'c'"),
        ('{"text": "ab", "segments": [{"text": "a b", "start": 0, "end": 1}]}', "differ at 'ab'"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_file_gets_one_line_and_the_rest_are_done(content, cause, saved, tmp_path):
    (tmp_path / "bad.json").write_text(content)
    result = convert(tmp_path / "bad.json", saved, "-o", tmp_path / "out")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and "bad.json" in line and cause in line
    assert (tmp_path / "out" / "talk.txt").exists()


def test_a_word_document_is_named_as_the_cause(tmp_path):
    TRANSCRIPT.save(tmp_path / "talk.docx")
    result = convert(tmp_path / "talk.docx")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and "talk.docx: a Word document cannot be read" in line


def test_only_our_own_unedited_files_are_replaced(saved, tmp_path):
    assert convert(saved, "-o", tmp_path, "-f", "srt").exit_code == 0
    assert convert(saved, "-o", tmp_path, "-f", "srt", "--max-lines", 1).exit_code == 0
    (tmp_path / "talk.srt").write_text("mine")
    assert "has been edited" in convert(saved, "-o", tmp_path, "-f", "srt").stderr
    assert "the input itself" in convert(saved, "-o", tmp_path, "-f", "json", "--overwrite").stderr
    assert (tmp_path / "talk.srt").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "fields", "shown"),
    [
        (["Good", "morning"], {"text": "Good morning"}, "Good morning"),
        (["Good", "morning"], {}, "Good morning"),
        ([" every", " body", " came"], {"text": "everybody came"}, "everybody came"),
        ([" thanks", " alot"], {"text": " thanks a lot"}, "thanks a lot"),
    ],
)
def test_spaces_are_taken_from_a_segments_text(words, fields, shown, saved):
    timed = [{"word": word, "start": index, "end": index + 1} for index, word in enumerate(words)]
    saved.write_text(json.dumps({"segments": [{**fields, "words": timed}]}))
    assert convert(saved).stdout == f"{shown}\n"
    assert convert(saved, "-f", "srt").stdout.split("\n")[2] == shown


def corrected(saved, old, new, fields=("text",)):
    """The segments that are read back after a find-and-replace in these fields of each segment."""
    stored = json.loads(saved.read_text("utf-8"))
    for segment in stored["segments"]:
        segment.update({name: segment[name].replace(old, new) for name in fields})
    saved.write_text(json.dumps(stored))
    result = convert(saved, "-f", "json")
    assert result.exit_code == 0
    return json.loads(result.stdout)["segments"]


def times(segment):
    return {word["word"].strip(): (word["start"], word["end"]) for word in segment["words"]}


def test_a_corrected_segment_text_keeps_the_times_of_its_other_words(saved):
    before = times(json.loads(saved.read_text("utf-8"))["segments"][0])
    first, _ = corrected(saved, "café opens", "coffee shop is open")
    after = times(first)
    assert first["text"].startswith("The coffee shop is open at nine,")
    assert all(after[word] == before[word] for word in before if word not in ("café", "opens"))
    assert (after["coffee"][0], after["open"][1]) == (before["café"][0], before["opens"][1])
    assert after["coffee"][1] == after["shop"][0] < after["is"][0] < after["open"][0]


def test_a_phrase_replaced_all_through_the_file_converts_with_a_warning(saved):
    saved.write_text(saved.read_text("utf-8").replace("last guest", "final visitor"), "utf-8")
    result = convert(saved)
    assert "when the final visitor has gone home." in result.stdout
    assert (result.exit_code, '"text" is used' in result.stderr) == (0, True)


def test_a_segment_whose_text_was_deleted_is_left_out(saved):
    assert len(corrected(saved, "Does it?", "")) == 1


VTT = """\
WEBVTT

REGION
id:top

STYLE
::cue(.loud) { color: red }

NOTE at 00:00:10.000

first
00:00:{} --> 00:00:{} region:top
<c.loud>Good</c> <00:00:{}>morning.

NOTE the end

"""


def vtt(*times):
    return VTT.replace("{}", "%06.3f") % times


@pytest.mark.parametrize(
    ("flags", "times"),
    [
        ("--shift 1.5", (11.5, 13.5, 12.5)),
        ("--shift -10.5", (0, 1.5, 0.5)),
        ("--fps 25:24000/1001", (10.427, 12.512, 11.47)),
        ("--fps 24:25 --shift 1", (10.6, 12.52, 11.56)),
    ],
)
def test_retiming_a_vtt_changes_its_times_and_nothing_else(flags, times, tmp_path):
    (tmp_path / "a.vtt").write_text(vtt(10, 12, 11))
    result = convert(tmp_path / "a.vtt", "-f", "vtt", *flags.split())
    assert (result.stdout, result.stderr) == (vtt(*times), "")


def test_retiming_ass_moves_its_comments_and_drawings_too(tmp_path):
    (tmp_path / "a.ass").write_text(STYLED_ASS)
    expected = pysubs2.SSAFile.from_string(STYLED_ASS)
    expected.shift(s=61.5)
    assert pysubs2.SSAFile.from_string(convert(tmp_path / "a.ass", "-f", "ass", "--shift", 61.5).stdout).equals(
        expected
    )


def test_what_is_shifted_before_the_start_is_named(tmp_path):
    Transcript((said("Gone."), said("Here.", start=5))).save(tmp_path / "a.json")
    result = convert(tmp_path / "a.json", "--shift", -4, "-f", "tsv")
    assert result.stdout.splitlines()[1:] == ["1000\t1240\tHere."]
    assert "'Gone.' would end before 0:00, and is left out" in result.stderr


@pytest.mark.parametrize(
    "flags", ["--fps 25", "--fps 0:25", "--fps a:b", "--shift nan", "--shift 1e30", "--max-cps nan"]
)
def test_a_wrong_number_is_refused(flags, saved):
    result = convert(saved, *flags.split())
    assert result.exit_code and not result.stdout


def test_cues_stay_until_they_can_be_read_and_those_that_cannot_are_counted(tmp_path):
    text = "This sentence has thirty-four too."
    Transcript((said(text, pace=0.2), said(text, 2.5, 0.2, "A"), said(text, 3.6, 0.2, "B"))).save(tmp_path / "a.json")
    for flags, cps, first_end, counted in [([], 17, 2.0, 1), (["--max-cps", 10], 10, 2.41, 2)]:
        result = convert(tmp_path / "a.json", "-f", "srt", *flags)
        assert next(srt.parse(result.stdout)).end.total_seconds() == first_end
        assert (
            result.stderr.endswith(f" over {cps} characters a second\n") and f": {counted} of 3 cues" in result.stderr
        )
    assert convert(tmp_path / "a.json").stderr == ""


def test_the_users_own_cues_are_lengthened_only_when_asked(tmp_path):
    (tmp_path / "a.srt").write_text(saved := "1\n00:00:01,000 --> 00:00:01,500\nTwenty letters here.\n\n")
    assert convert(tmp_path / "a.srt", "-f", "srt").stdout == saved
    assert convert(tmp_path / "a.srt", "-f", "srt", "--max-cps", 10).stdout == saved.replace("01,500", "03,000")


def test_the_encoding_of_an_ambiguous_file_can_be_named(tmp_path):
    text = "We heard a symphony by Dvořák, and then we all went home."
    (tmp_path / "a.srt").write_text(f"1\n00:00:01,000 --> 00:00:05,000\n{text}\n", "cp1250")
    stopped = convert(tmp_path / "a.srt")
    assert (stopped.exit_code, stopped.stdout) == (1, "") and "cp1250/iso8859-2 (Dvořák,)" in stopped.stderr
    assert convert(tmp_path / "a.srt", "--encoding", "windows-1250").stdout == f"{text}\n"


DIALOGUE = """\
WEBVTT

00:00:01.000 --> 00:00:04.000 line:0
<i>Um, the the sign says
Ann Lee was here.</i>

NOTE check this

00:00:04.000 --> 00:00:05.000
Um.

00:00:05.000 --> 00:00:08.000
- Uh, who?
- The the <b>other</b> Ann Lee.

"""


def test_a_clean_read_and_replacements_keep_the_tags_lines_and_notes_of_cues(tmp_path):
    (tmp_path / "film.vtt").write_text(DIALOGUE)
    (tmp_path / "film.srt").write_text("1\n00:00:01,000 --> 00:00:04,000\n{\\an8}<i>Ann Lee\nwas here.</i>\n")
    (tmp_path / "names.csv").write_text("Ann Lee,P1\n")
    flags = "--clean", "--replace", tmp_path / "names.csv"
    assert convert(tmp_path / "film.vtt", "-f", "vtt", *flags).stdout.split("\n\n") == [
        "WEBVTT",
        "00:00:01.000 --> 00:00:04.000 line:0\n<i>The sign says\nP1 was here.</i>",
        "NOTE check this",
        "00:00:05.000 --> 00:00:08.000\n- Who?\n- The <b>other</b> P1.",
        "",
    ]
    assert "{\\an8}<i>P1\nwas here.</i>" in convert(tmp_path / "film.srt", "-f", "srt", *flags).stdout


def test_a_drawing_outlasts_the_cue_after_it_that_is_shifted_out(tmp_path):
    events = ("0:00:05.00,0:00:09.00,{\\p1}m 0 0 l 9 9", "0:00:01.00,0:00:02.00,Gone", "0:00:05.00,0:00:07.00,Here")
    lines = ["[Events]", "Format: Layer, Start, End, Style, Text"]
    (tmp_path / "a.ass").write_text("\n".join(lines + [f"Dialogue: 0,{e[:22]}Sign,{e[22:]}" for e in events]))
    assert convert(tmp_path / "a.ass", "--shift", -3, "-f", "ass").stdout.splitlines()[2:] == [
        "Dialogue: 0,0:00:02.00,0:00:06.00,Sign,{\\p1}m 0 0 l 9 9",
        "Dialogue: 0,0:00:02.00,0:00:04.00,Sign,Here",
    ]


def test_notes_are_shifted_with_the_words(saved):
    saved.write_text(render_text(replace(TRANSCRIPT, notes=(Note(3.0, "why?"),)), "json"), encoding="utf-8")
    assert "> [01:03] Note: why?" in convert(saved, "--shift", 60, "-f", "md").stdout


def test_a_flag_for_another_format_cuts_no_cue_again(tmp_path):
    cue = f"1\n00:00:01,000 --> 00:00:09,000\n{'a very long line ' * 7}ends.\n\n"
    (tmp_path / "film.srt").write_text(cue)
    assert convert(tmp_path / "film.srt", "-f", "srt", "--line-numbers", "--times").stdout == cue


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["talk.mp3"], 1, "use `speechapp transcribe`"),
        (["empty.srt"], 0, "warning: it has no words"),
        (["talk.json", "--replace", "empty.srt"], 1, "it has no rows"),
    ],
)
def test_an_input_with_nothing_to_convert_is_named(saved, monkeypatch, arguments, status, cause):
    monkeypatch.chdir(saved.parent)
    saved.with_name("empty.srt").touch()
    result = convert(*arguments)
    assert (result.exit_code, cause in result.stderr) == (status, True)


@pytest.mark.parametrize("name", ["vtt", "ass"])
def test_a_row_for_a_word_that_is_also_syntax_leaves_the_syntax_alone(tmp_path, name):
    (path := tmp_path / f"film.{name}").write_text(DIALOGUE if name == "vtt" else STYLED_ASS, encoding="utf-8")
    words = ("B", "U", "note", "webvtt", "start", "text", "style", "events", "dialogue", "0", "2", "10", "1920")
    (tmp_path / "rows.csv").write_text("".join(f"{word},X\n" for word in words))
    assert convert(path, "-f", name, "--replace", tmp_path / "rows.csv").stdout == convert(path, "-f", name).stdout
