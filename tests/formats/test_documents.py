import io
import time
from dataclasses import replace

import docx
import pytest
from markdown_it import MarkdownIt

from speechapp import SpeechappError, Transcript
from speechapp.formats.layout import Layout
from speechapp.formats.writers import render
from speechapp.transcript import Note
from tests.formats.speech import said

TALK = Transcript((said("Hello.", 5, speaker="Ann"), said("Hi.", 65, speaker="Bob"), said("Well?", 66, speaker="Bob")))
ODD = "*a* _b_ `c` <i>d</i> [e](f) ![g](h) &amp; ~~i~~ \\ [laughter]\n# j\n\n1. k\n\n- l\n\n> m\n\n[n]: o\n==="


def paragraphs(transcript):
    return docx.Document(io.BytesIO(transcript.format("docx"))).paragraphs


def test_each_paragraph_has_its_time_and_speaker():
    assert TALK.format("txt", times=True) == "[00:05] Ann: Hello.\n\n[01:05] Bob: Hi. Well?\n"
    assert TALK.format("md") == "[00:05] **Ann:** Hello.\n\n[01:05] **Bob:** Hi. Well?\n"
    assert [paragraph.text for paragraph in paragraphs(TALK)] == ["[00:05] Ann: Hello.", "[01:05] Bob: Hi. Well?"]
    assert [run.text for run in paragraphs(TALK)[0].runs if run.bold] == ["Ann: "]


def test_markdowns_signs_stay_text():
    blocks = MarkdownIt().enable("strikethrough").parse(Transcript((said(ODD),)).format("md"))
    pieces = [piece for block in blocks for piece in block.children or ()]
    assert {block.type for block in blocks} == {"paragraph_open", "inline", "paragraph_close"}
    assert {piece.type for piece in pieces} == {"text", "hardbreak"}
    assert " ".join(piece.content for piece in pieces).split() == ["[00:00]", *ODD.split()]


def test_docx_takes_characters_that_xml_forbids():
    assert paragraphs(Transcript((said("a\x1bb <c> &", speaker="\x07"),)))[0].text == "[00:00]  : a b <c> &"


def test_docx_has_the_same_bytes_a_year_later(monkeypatch):
    first, later = TALK.format("docx"), time.time() + 3e7
    monkeypatch.setattr(time, "time", lambda: later)
    assert TALK.format("docx") == first


def test_the_users_own_paragraphs_override_the_pauses():
    starts = [(0, True), (60, False), (60.3, True)]
    transcript = Transcript(tuple(replace(said("Yes.", start), starts_paragraph=opens) for start, opens in starts))
    assert transcript.format("txt") == "Yes. Yes.\n\nYes.\n"


@pytest.mark.parametrize("name", ["talk.json", "talk.VTT"])
def test_what_is_saved_loads_again(name, tmp_path):
    TALK.save(tmp_path / "new" / name)
    loaded = Transcript.load(tmp_path / "new" / name)
    assert (loaded.text, loaded.segments[0].speaker, loaded.segments[0].start) == (TALK.text, "Ann", 5)


def test_an_unknown_format_gets_the_list(tmp_path):
    with pytest.raises(SpeechappError, match="'pdf' is not a format; choose from txt, "):
        TALK.save(tmp_path / "talk.pdf")
    assert not list(tmp_path.iterdir())


def test_docx_has_a_title_page_numbers_notes_and_if_asked_line_numbers():
    noted = replace(TALK, title="Day 1", notes=(Note(6, "Ask again"), Note(70)))
    document = docx.Document(io.BytesIO(render(noted, "docx", Layout(line_numbers=True))))
    assert [(paragraph.style.name, paragraph.text) for paragraph in document.paragraphs] == [
        ("Title", "Day 1"),
        ("Normal", "[00:05] Ann: Hello."),
        ("Quote", "[00:06] Note: Ask again"),
        ("Normal", "[01:05] Bob: Hi. Well?"),
        ("Quote", "[01:10] Marked"),
    ]
    assert (document.core_properties.title, document.core_properties.author) == ("Day 1", "")
    assert document.sections[0].footer.paragraphs[0]._p.xpath("w:fldSimple/@w:instr") == ["PAGE"]
    assert document.element.xpath("//w:lnNumType/@w:countBy") == ["1"]
    assert not docx.Document(io.BytesIO(TALK.format("docx"))).element.xpath("//w:lnNumType")


def test_docx_runs_from_right_to_left_where_the_script_does():
    turns = said("ذهبت إلى New York أمس.", speaker="ليلى"), said("Hello.", 9, speaker="Bob")
    arabic, english = paragraphs(Transcript(turns, "ar"))
    assert [bool(paragraph._p.xpath("w:pPr/w:bidi")) for paragraph in (arabic, english)] == [True, False]
    assert [run.text for run in arabic.runs if not run.font.rtl] == ["New York"]
