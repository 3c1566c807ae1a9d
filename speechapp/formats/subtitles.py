"""SRT and VTT, out and back in."""

import html
import re
from collections.abc import Callable, Iterator

from speechapp.formats import markup
from speechapp.formats.ass import without_ass_styles
from speechapp.formats.cue_parser import parse_cues
from speechapp.formats.layout import Layout
from speechapp.formats.positions import alignment_in, vtt_settings
from speechapp.formats.retiming import cue_segments
from speechapp.formats.rolling import unrolled
from speechapp.formats.written_cues import Voice, cues_to_write
from speechapp.times import timestamp
from speechapp.transcript import Segment, Subtitle, SubtitleFile, Transcript

PLAIN_VTT = SubtitleFile("vtt", "WEBVTT")

_VOICE = re.compile(r"<v((?:\.[^\s>]*)?)\s+([^>]*)>")
_VOICE_CLASSES = re.compile(r"<v(\.[^\s>]*)>")  # a voice tag that is kept in the markup, less its name


def to_srt(transcript: Transcript, layout: Layout) -> str:
    written = []
    for number, cue in enumerate(cues_to_write(without_ass_styles(transcript), layout, labelled=True), start=1):
        timing = f"{timestamp(cue.start, ',')} --> {timestamp(cue.end, ',')}"
        written += [str(number), timing, *(markup.to_srt(voice.markup) for voice in cue.voices), ""]
    return "".join(f"{line}\n" for line in written)


def to_vtt(transcript: Transcript, layout: Layout) -> str:
    file = transcript.subtitle_file if transcript.subtitle_file and transcript.subtitle_file.format == "vtt" else None
    blocks = [(file or PLAIN_VTT).header]
    for cue in cues_to_write(without_ass_styles(transcript), layout, labelled=False):
        _, text, source = cue.voices[0]
        settings = source.settings.replace("-->", "").split() or vtt_settings(alignment_in(text))
        timing = " ".join([timestamp(cue.start), "-->", timestamp(cue.end), *settings])
        lines = [_voiced(voice, cue.start / 1000, cue.end / 1000, len(cue.voices) > 1) for voice in cue.voices]
        blocks += [source.notes, "\n".join(filter(None, [source.identifier, timing, *lines]))]
    return "".join(f"{block}\n\n" for block in [*blocks, (file or PLAIN_VTT).footer] if block)


def _voiced(voice: Voice, start: float, end: float, closed: bool) -> str:
    text = markup.to_vtt(voice.markup, start, end)
    if not voice.speaker:
        return text
    classes, name = "".join(_VOICE_CLASSES.findall(voice.markup)), " ".join(voice.speaker.split())
    return f"<v{classes} {html.escape(name, quote=False)}>{text}{'</v>' * closed}"


def from_subtitles(text: str, warn: Callable[[str], object]) -> Transcript:
    """A segment for each voice of each cue. Raises ValueError, with a message for the user."""
    parsed = parse_cues(text, warn)
    segments: list[Segment] = []
    notes: list[str] = []  # those of a cue with no words wait for the next
    for cue in unrolled(parsed.cues):
        content = "\n".join(cue.lines)
        notes += [cue.notes] if cue.notes else []
        if voices := list(_voices(markup.from_vtt(content) if parsed.is_vtt else markup.from_srt(content))):
            times = cue.start / 1000, cue.end / 1000
            segments += cue_segments(
                Subtitle(*times, "", cue.settings, cue.identifier, notes="\n\n".join(notes)), voices
            )
            notes = []
    file = SubtitleFile("vtt", parsed.header, "\n\n".join(filter(None, [*notes, parsed.footer])))
    return Transcript(tuple(segments), subtitle_file=file if parsed.is_vtt and file != PLAIN_VTT else None)


def _voices(content: str) -> Iterator[tuple[str | None, str]]:
    """Each part of a cue that has words, with the name in its voice tag."""
    pieces = ["", "", *_VOICE.split(content.replace("</v>", ""))]
    waiting = ""  # tags that come before a voice tag
    for classes, name, part in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        waiting += part
        if markup.plain_text(part).strip():
            yield html.unescape(name).strip() or None, (f"<v{classes}>" if classes else "") + waiting.strip()
            waiting = ""
