"""The output formats. A new one is a function, and a row in FORMATS."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from pathlib import Path

from speechapp.errors import InvalidInputError, SpeechappError
from speechapp.formats.ass import to_ass
from speechapp.formats.json_format import to_json
from speechapp.formats.layout import SUBTITLE_FORMATS, Layout
from speechapp.formats.markdown import to_markdown
from speechapp.formats.paragraphs import Paragraphs
from speechapp.formats.subtitles import to_srt, to_vtt
from speechapp.formats.written_cues import fast_cues_note
from speechapp.storage import replacing
from speechapp.transcript import Transcript, milliseconds

DEFAULT_LAYOUT = Layout()
FORMULA_SIGNS = tuple("=+-@＝＋－＠")


@dataclass(frozen=True)
class Format:
    description: str
    write: Callable[[Transcript, Layout], str | bytes]
    binary: bool = False


def to_txt(transcript: Transcript, layout: Layout) -> str:
    paragraphs = Paragraphs(layout.times)
    return "".join(map(paragraphs.add, transcript.segments)) + paragraphs.close()


def to_tsv(transcript: Transcript) -> str:
    rows = [["start", "end", "text", "speaker"]] + [
        [str(milliseconds(segment.start)), str(milliseconds(segment.end)), segment.text, segment.speaker or ""]
        for segment in transcript.segments
    ]
    columns = 4 if any(segment.speaker for segment in transcript.segments) else 3
    return "".join("\t".join(map(spreadsheet_cell, row[:columns])) + "\n" for row in rows)


def spreadsheet_cell(text: str) -> str:
    """A cell of a tab-separated table, which a spreadsheet and a CSV reader both take as one piece of text."""
    text = " ".join(text.split())
    if text.startswith(FORMULA_SIGNS):
        return f"'{text}"
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text


def _to_docx(transcript: Transcript, layout: Layout) -> bytes:
    from speechapp.formats.word_document import to_docx  # python-docx is slow to import

    return to_docx(transcript, layout.line_numbers)


FORMATS = {
    "txt": Format("text in paragraphs", to_txt),
    "srt": Format("subtitles", to_srt),
    "vtt": Format("subtitles for the web", to_vtt),
    "tsv": Format("a table of segments", lambda transcript, _: to_tsv(transcript)),
    "json": Format("every word with its times", lambda transcript, _: to_json(transcript)),
    "md": Format("Markdown, with speakers and times", lambda transcript, _: to_markdown(transcript)),
    "docx": Format("for Word, with speakers and times", _to_docx, binary=True),
    "ass": Format("subtitles with a style for each speaker", to_ass),
}
ALL = ("txt", "srt", "vtt", "tsv", "json")  # what `-f all` means; scripts count on these five


def find_format(name: str) -> Format:
    if name.lower() not in FORMATS:
        raise InvalidInputError(f"{name!r} is not a format; choose from {', '.join(FORMATS)}")
    return FORMATS[name.lower()]


def render(transcript: Transcript, name: str, layout: Layout = DEFAULT_LAYOUT) -> bytes:
    """The contents of a file. Text is in UTF-8."""
    written = find_format(name).write(transcript, layout)
    return written if isinstance(written, bytes) else written.encode(errors="replace")


def render_text(transcript: Transcript, name: str = "txt", layout: Layout = DEFAULT_LAYOUT) -> str:
    written = find_format(name).write(transcript, layout)
    if isinstance(written, bytes):
        raise InvalidInputError(f"{name} is not text, so it can only be written to a file")
    return written


def speed_note(transcript: Transcript, names: Collection[str], layout: Layout = DEFAULT_LAYOUT) -> str | None:
    """What to tell the user of cues that are too fast to read, if any of these formats has such cues."""
    is_wanted = any(name in SUBTITLE_FORMATS for name in names)
    return fast_cues_note(transcript, layout, labelled="srt" in names) if is_wanted else None


def save(transcript: Transcript, path: Path, name: str, layout: Layout = DEFAULT_LAYOUT) -> None:
    content = render(replace(transcript, title=transcript.title or path.stem), name, layout)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(content)
    except OSError as error:
        raise SpeechappError(f"{path}: {error.strerror}") from error
