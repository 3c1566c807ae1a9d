"""A transcript for Word: a title, numbered pages, and paragraphs with their times, speakers and notes."""

import io
import itertools
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from typing import Any

import docx
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.opc.constants import RELATIONSHIP_TYPE
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import RGBColor

from speechapp.formats.markup import is_right_to_left
from speechapp.formats.paragraphs import note_label, paragraphs_of, time_label, with_notes
from speechapp.transcript import Note, Transcript

TIME_GREY = RGBColor(0x66, 0x66, 0x66)
LONGEST_PROPERTY = 255  # characters that a document's title may have among its properties
EAST_ASIAN = {"ja": "ja-JP", "ko": "ko-KR", "zh": "zh-CN"}  # Word picks the shapes of Han characters by these
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")


def to_docx(transcript: Transcript, line_numbers: bool = False) -> bytes:
    """The same transcript always gives the same bytes, since batch records know our files by their digests."""
    document, title = docx.Document(), _NOT_IN_XML.sub(" ", transcript.title)
    _set_properties(document, title, _NOT_IN_XML.sub("", transcript.language))
    _number_pages(document.sections[0], line_numbers)
    if title:
        _add_text(_paragraph(document, title, "Title"), title)
    for part in with_notes(paragraphs_of(transcript), transcript.notes, lambda part: part[0].start):
        if isinstance(part, Note):
            _add_text(_paragraph(document, part.text, "Quote"), f"{time_label(part)} {note_label(part)}")
            continue
        first, text = part
        opening, *dictated = _NOT_IN_XML.sub(" ", text).strip().split("\n\n")
        paragraph = _paragraph(document, text)
        for run in _add_text(paragraph, f"{time_label(first)} "):
            run.font.color.rgb = TIME_GREY
        for run in _add_text(paragraph, f"{first.speaker}: ") if first.speaker else ():
            run.font.bold = run.font.cs_bold = True
        _add_text(paragraph, opening)
        for each in dictated:
            _add_text(_paragraph(document, each), each.strip())
    document.save(dated := io.BytesIO())
    undated = io.BytesIO()
    with zipfile.ZipFile(dated) as source, zipfile.ZipFile(undated, "w") as target:
        for name in source.namelist():
            target.writestr(zipfile.ZipInfo(name), source.read(name), zipfile.ZIP_DEFLATED)
    return undated.getvalue()


def _set_properties(document: Any, title: str, language: str) -> None:
    parts = document.part.package.rels
    for key in [key for key, part in parts.items() if part.reltype.endswith("/thumbnail")]:
        del parts[key]
    properties = document.part.package.part_related_by(RELATIONSHIP_TYPE.CORE_PROPERTIES).element
    properties[:] = []  # the template's author and dates
    document.core_properties.title = title[:LONGEST_PROPERTY]
    for setting in document.styles.element.iter(qn("w:lang")):  # for the spelling checker
        setting.set(qn("w:val"), language)
        setting.set(qn("w:bidi"), language)
        setting.set(qn("w:eastAsia"), EAST_ASIAN.get(language, language))


def _number_pages(section: Any, lines_too: bool) -> None:
    footer = section.footer.paragraphs[0]
    footer.alignment = WD_ALIGN_PARAGRAPH.CENTER
    field = _element("fldSimple", instr="PAGE")
    field.append(footer.add_run("1").element)
    footer.paragraph_format.element.append(field)
    if lines_too:
        section._sectPr.find(qn("w:pgMar")).addnext(_element("lnNumType", countBy="1", restart="continuous"))


def _paragraph(document: Any, text: str, style: str | None = None) -> Any:
    """An empty one, in the direction of `text`. Only what was said has its lines numbered."""
    paragraph = document.add_paragraph(style=style)
    for name in ["suppressLineNumbers"] * bool(style) + ["bidi"] * is_right_to_left(text):
        paragraph.paragraph_format.element.get_or_add_pPr().append(_element(name))
    return paragraph


def _add_text(paragraph: Any, text: str) -> list[Any]:
    """Word takes the direction of spaces and marks from their run, so each direction has runs of its own."""
    text = _NOT_IN_XML.sub(" ", text)
    is_leftward = paragraph.paragraph_format.element.find(f"{qn('w:pPr')}/{qn('w:bidi')}") is not None
    runs = []
    for piece, leftward in [(text, False)] if text.isascii() and not is_leftward else _by_direction(text, is_leftward):
        runs.append(paragraph.add_run(piece))
        if leftward:
            runs[-1].font.rtl = True
    return runs


def _by_direction(text: str, is_leftward: bool) -> Iterator[tuple[str, bool]]:
    """What lies between two letters of one direction goes with them, and anything else with the paragraph."""
    classes = "".join({"L": "L", "R": "R", "AL": "R"}.get(unicodedata.bidirectional(each), "-") for each in text)
    against = r"L(?:[-L]*L)?" if is_leftward else r"R(?:[-R]*R)?"
    edges = [0, *(edge for found in re.finditer(against, classes) for edge in found.span()), len(text)]
    for number, (start, end) in enumerate(itertools.pairwise(edges)):
        if start < end:
            yield text[start:end], is_leftward != bool(number % 2)


def _element(name: str, **attributes: str) -> Any:
    return OxmlElement(f"w:{name}", {qn(f"w:{key}"): value for key, value in attributes.items()})
