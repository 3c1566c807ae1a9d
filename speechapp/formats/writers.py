"""A transcript as the text of a file, in each format."""

import html
import re
from collections.abc import Callable

from speechapp.formats.breaks import milliseconds
from speechapp.formats.cues import Cue, Layout, build_cues
from speechapp.formats.json_format import to_json
from speechapp.formats.paragraphs import Paragraphs
from speechapp.transcript import Transcript

__all__ = ["WRITERS", "Layout"]

# SRT has no escapes. An invisible word joiner, put in these places, keeps players from seeing a tag or a timing line.
_SRT_MARKUP = re.compile(r"(?<=<)(?=[/a-zA-Z])|(?<=\{)(?=\\|\w:)|(?<=--)(?=>)")


def write_txt(transcript: Transcript, layout: Layout) -> str:
    paragraphs = Paragraphs()
    return "".join(map(paragraphs.add, transcript.segments)) + paragraphs.close()


def write_srt(transcript: Transcript, layout: Layout) -> str:
    return "".join(
        f"{number}\n{_timing(cue, ',')}\n" + _SRT_MARKUP.sub("\u2060", cue.text) + "\n\n"
        for number, cue in enumerate(build_cues(transcript, layout), start=1)
    )


def write_vtt(transcript: Transcript, layout: Layout) -> str:
    cues = build_cues(transcript, layout)
    return "WEBVTT\n\n" + "".join(f"{_timing(cue, '.')}\n{html.escape(cue.text, quote=False)}\n\n" for cue in cues)


def write_tsv(transcript: Transcript, layout: Layout) -> str:
    rows = [["start", "end", "text", "speaker"]] + [
        [str(milliseconds(segment.start)), str(milliseconds(segment.end)), segment.text, segment.speaker or ""]
        for segment in transcript.segments
    ]
    columns = 4 if any(segment.speaker for segment in transcript.segments) else 3
    return "".join("\t".join(" ".join(cell.split()) for cell in row[:columns]) + "\n" for row in rows)


def write_json(transcript: Transcript, layout: Layout) -> str:
    return to_json(transcript)


def _timing(cue: Cue, decimal_mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in (cue.start, cue.end)
    )


WRITERS: dict[str, Callable[[Transcript, Layout], str]] = {
    "txt": write_txt,
    "srt": write_srt,
    "vtt": write_vtt,
    "tsv": write_tsv,
    "json": write_json,
}
