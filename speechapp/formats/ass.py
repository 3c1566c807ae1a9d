"""Advanced SubStation Alpha, out and back in. Of a file that was read, only times, names and texts are rewritten."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from speechapp.formats import markup
from speechapp.formats.layout import Layout
from speechapp.formats.positions import BOTTOM_CENTRE, alignment_in, alignment_of
from speechapp.formats.retiming import cue_segments
from speechapp.formats.written_cues import Voice, WrittenCue, cues_to_write
from speechapp.transcript import Segment, Subtitle, SubtitleFile, Transcript, milliseconds

SECTION = re.compile(r"^[ \t]*\[(script info|v4\+? styles|events)\]", re.IGNORECASE | re.MULTILINE)
EVENT_FORMAT = "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text"
# Blue, green and red: white, yellow, cyan and green, as teletext tells speakers apart, and then paler ones.
COLOURS = ("FFFFFF", "00FFFF", "FFFF00", "00FF00", "FFA0FF", "60B0FF", "FFC0A0", "A0A0FF")

_HEADER = f"""\
[Script Info]
ScriptType: v4.00+
PlayResX: 1920
PlayResY: 1080
WrapStyle: 0
ScaledBorderAndShadow: yes

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, SecondaryColour, OutlineColour, BackColour, Bold, Italic, \
Underline, StrikeOut, ScaleX, ScaleY, Spacing, Angle, BorderStyle, Outline, Shadow, Alignment, MarginL, MarginR, \
MarginV, Encoding
{{styles}}

[Events]
{EVENT_FORMAT}"""
# An encoding of -1 has libass take each line's direction from its text.
_STYLE = "Style: {},Arial,64,&H00{},&H000000FF,&H00000000,&H80000000,0,0,0,0,100,100,0,0,1,3,1,2,60,60,54,{}"
_TIME = re.compile(r"\s*(-?)(\d{1,5}):(\d\d?):(\d\d?(?:\.\d+)?)\s*")
_EVENT_TIMES = re.compile(r"^(\w+:[^,\n]*,)(\d+:\d+:[\d.]+),(\d+:\d+:[\d.]+)", re.MULTILINE)


def from_ass(text: str) -> Transcript:
    """A segment for each event with words, in order of time. Raises ValueError, with a message for the user."""
    lines = text.strip().split("\n")
    opening = next((at + 1 for at, line in enumerate(lines) if line.strip().lower() == "[events]"), None)
    if opening is None:
        raise ValueError("not ASS subtitles: it has no [Events]")
    stop = next((at for at in range(opening, len(lines)) if lines[at].lstrip().startswith("[")), len(lines))
    first = next((at + 1 for at in range(opening, stop) if _kind(lines[at]) == "format"), opening)
    header = "\n".join(lines[:first] + [EVENT_FORMAT] * (first == opening))
    names, skipped = _event_fields(header), text[: len(text) - len(text.lstrip())].count("\n")
    segments: list[Segment] = []
    notes: list[str] = []
    for at in range(first, stop):
        line = lines[at].strip()
        values = line.partition(":")[2].lstrip().split(",", len(names) - 1)
        fields = dict(zip(names, values, strict=False))
        if _kind(line) == "dialogue":
            try:
                start, end, content = (
                    _seconds(fields["start"]),
                    _seconds(fields["end"]),
                    markup.from_ass(fields["text"]),
                )
            except (KeyError, ValueError):
                raise ValueError(f"line {skipped + at + 1}: cannot read the event {line[:80]!r}") from None
            if markup.running_text(content):
                event = ",".join("" if name in ("start", "end", "name") else fields[name] for name in names[:-1])
                cue = Subtitle(start, max(start, end), event=event, order=at, notes="\n".join(notes))
                segments += cue_segments(cue, [(fields.get("name", "").strip() or None, content)])
                notes = []
                continue
        notes += [line] if line else []
    footer = "\n".join([*notes, *([""] if stop < len(lines) else []), *lines[stop:]])
    segments.sort(key=lambda segment: segment.start)
    return Transcript(tuple(segments), subtitle_file=SubtitleFile("ass", header, footer))


def to_ass(transcript: Transcript, layout: Layout) -> str:
    """A transcript that was not read from ASS gets a style for each speaker."""
    file = transcript.subtitle_file
    if file and file.format == "ass":
        styles: dict[str | None, str] = {None: next(iter(_styles(file.header)), "Default")}
    else:
        styles = _style_names(transcript)
        colours = [COLOURS[0], *itertools.islice(itertools.cycle(COLOURS), len(styles) - 1)]
        encoding = -1 if markup.is_right_to_left(transcript.text) else 1
        rows = (_STYLE.format(name, colour, encoding) for name, colour in zip(styles.values(), colours, strict=True))
        file = SubtitleFile("ass", _HEADER.format(styles="\n".join(rows)))
    events = [(cue, voice) for cue in cues_to_write(transcript, layout, labelled=False) for voice in cue.voices]
    lines, names = [file.header], _event_fields(file.header)
    for cue, voice in sorted(events, key=lambda event: event[1].source.order):
        lines += [voice.source.notes if voice.source.event else "", _event(cue, voice, names, styles)]
    return "".join(f"{line}\n" for line in [*lines, file.footer] if line)


def _style_names(transcript: Transcript) -> dict[str | None, str]:
    names: dict[str | None, str] = {None: "Default"}
    for speaker in dict.fromkeys(segment.speaker for segment in transcript.segments if segment.speaker):
        name = _field(speaker).lstrip("* ") or "Speaker"  # players drop a star there
        while name.lower() in map(str.lower, names.values()):
            name += "_"
        names[speaker] = name
    return names


def _event(cue: WrittenCue, voice: Voice, names: list[str], styles: dict[str | None, str]) -> str:
    fields = dict.fromkeys(names, "0") | {"effect": "", "style": styles.get(voice.speaker, styles[None])}
    if voice.source.event and len(styles) == 1:
        fields |= zip(names, voice.source.event.split(","), strict=False)
    alignment = alignment_of(voice.source.settings)
    text = (rf"{{\an{alignment}}}" if alignment != BOTTOM_CENTRE else "") + markup.to_ass(voice.markup)
    fields |= {"start": _time(cue.start), "end": _time(cue.end), "name": _field(voice.speaker or ""), "text": text}
    return "Dialogue: " + ",".join(fields[name] for name in names)


def without_ass_styles(transcript: Transcript) -> Transcript:
    """For SRT and VTT, which can show a cue's italics, bold, underlines and place, and nothing else of ASS's."""
    header = file.header if (file := transcript.subtitle_file) and file.format == "ass" else EVENT_FORMAT
    names, styles = _event_fields(header), _styles(header)

    def plain(cue: Subtitle) -> Subtitle:
        style = styles.get(dict(zip(names, cue.event.split(","), strict=False)).get("style", "").strip(" *"), {})
        on = "".join(name[0] for name in ("bold", "italic", "underline") if style.get(name, "0") != "0")
        place = str(alignment_in(cue.markup) or (style.get("alignment") if "angle" in style else ""))  # SSA's differ
        tag = rf"{{\an{place}}}" if re.fullmatch("[13-9]", place) and cue.markup else ""
        return Subtitle(cue.start, cue.end, tag + markup.without_overrides(cue.markup, on))

    segments = (
        replace(each, subtitle=plain(each.subtitle)) if each.subtitle and each.subtitle.event else each
        for each in transcript.segments
    )
    return replace(transcript, segments=tuple(segments))


def with_event_times(events: str, new_time: Callable[[float], float]) -> str:
    """For the events that are kept as they were written: comments and drawings."""

    def moved(event: re.Match[str]) -> str:
        return event[1] + ",".join(_time(milliseconds(new_time(_seconds(time)))) for time in event.group(2, 3))

    return _EVENT_TIMES.sub(moved, events)


def _kind(line: str) -> str:
    return line.partition(":")[0].strip().lower()


def _values(line: str) -> list[str]:
    return [value.strip() for value in line.partition(":")[2].split(",")]


def _event_fields(header: str) -> list[str]:
    return _values(header.rpartition("\n")[2].lower().replace("actor", "name"))


def _styles(header: str) -> dict[str, dict[str, str]]:
    def rows() -> Iterator[dict[str, str]]:
        names: list[str] = []
        for line in header.split("\n"):
            if _kind(line) == "format":
                names = _values(line.lower())
            elif _kind(line) == "style":
                yield dict(zip(names, _values(line), strict=False))

    return {row.get("name", "").lstrip("*"): row for row in rows()}


def _field(text: str) -> str:
    """Only the last field, the text, can hold a comma."""
    return " ".join(text.replace(",", ";").split())


def _seconds(time: str) -> float:
    if not (parts := _TIME.fullmatch(time)):
        raise ValueError(f"cannot read the time {time!r}")
    return 0.0 if parts[1] else round(3600 * int(parts[2]) + 60 * int(parts[3]) + float(parts[4]), 3)


def _time(ms: int) -> str:
    seconds, hundredths = divmod((ms + 5) // 10, 100)
    return f"{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}.{hundredths:02}"
