"""SRT and VTT, out and back in."""

import html
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from speechapp.formats import markup
from speechapp.formats.cues import Layout, break_lines, build_cues
from speechapp.formats.retiming import spread, tokens
from speechapp.transcript import Segment, Subtitle, Transcript, milliseconds

TIMING_LINE = re.compile(r"^[ \t]*-?\d+:[\d:.,]+[ \t]*-+>[ \t]*-?\d+:[\d:.,]+(?P<settings>.*)$", re.MULTILINE)
_BEFORE_TIMING = r"\n(?=[ \t]*-?\d+:[\d:.,]+[ \t]*-+>)"
_NUMBER_LINE = re.compile(rf"^[ \t]*\d+[ \t]*{_BEFORE_TIMING}", re.MULTILINE)
_IDENTIFIER_LINE = re.compile(rf"(?<=\n\n)(?!.*-->).+{_BEFORE_TIMING}")
_NOT_A_CUE = re.compile(r"(?<=\n\n)(NOTE|STYLE|REGION)(?!\S).*(\n.+)*")
_WORD_TIME = re.compile(r"<[\d:]+\.\d+>")
_VOICE = re.compile(r"<v(?:\.[^\s>]*)?\s+([^>]*)>")


class _Written(NamedTuple):
    start: int  # milliseconds
    end: int
    voices: list[tuple[str | None, str]]  # each speaker's part of the cue, as markup
    settings: str = ""


def to_srt(transcript: Transcript, layout: Layout) -> str:
    return "".join(
        f"{number}\n{_timing(cue, ',')}\n" + "\n".join(markup.to_srt(text) for _, text in cue.voices) + "\n\n"
        for number, cue in enumerate(_cues(transcript, layout, labelled=True), start=1)
    )


def to_vtt(transcript: Transcript, layout: Layout) -> str:
    written = ["WEBVTT\n\n"]
    for cue in _cues(transcript, layout, labelled=False):
        closing = "</v>" if len(cue.voices) > 1 else ""
        lines = [
            f"<v {html.escape(' '.join(speaker.split()), quote=False)}>{markup.to_vtt(text)}{closing}"
            if speaker
            else markup.to_vtt(text)
            for speaker, text in cue.voices
        ]
        timing = " ".join([_timing(cue, "."), *cue.settings.replace("-->", "").split()])
        written.append("\n".join([timing, *lines, "\n"]))
    return "".join(written)


def _timing(cue: _Written, decimal_mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{decimal_mark}{ms % 1000:03}"
        for ms in (cue.start, cue.end)
    )


def _cues(transcript: Transcript, layout: Layout, labelled: bool) -> Iterator[_Written]:
    """The user's own cues as they are, and new cues for the other segments."""
    speaker = None
    for kept, run in itertools.groupby(transcript.segments, lambda segment: _is_kept(segment, layout)):
        if not kept:
            for cue in build_cues(replace(transcript, segments=tuple(run)), layout, labelled):
                yield _Written(cue.start, cue.end, [(speaker := cue.speaker, markup.escape(cue.text))])
            continue
        for subtitle, segments in group_cues(list(run)):
            voices = []
            for segment in segments:
                named = segment.speaker and segment.speaker != speaker and labelled
                label = f"{segment.speaker}:".split() if named else []
                voices.append((speaker := segment.speaker, _kept_text(segment, label, layout, transcript.language)))
            yield _Written(milliseconds(subtitle.start), milliseconds(subtitle.end), voices, subtitle.settings)


def group_cues(segments: Sequence[Segment]) -> list[tuple[Subtitle, list[Segment]]]:
    """The segments of each cue that the user made. A cue in which several people speak has one for each."""
    cues: list[tuple[Subtitle, list[Segment]]] = []
    for segment in segments:
        subtitle = segment.subtitle or Subtitle(segment.start, segment.end)
        same_times = cues and (cues[-1][0].start, cues[-1][0].end) == (subtitle.start, subtitle.end)
        if not same_times or cues[-1][1][-1].speaker == segment.speaker:
            cues.append((subtitle, []))
        cues[-1][1].append(segment)
    return cues


def _is_kept(segment: Segment, layout: Layout) -> bool:
    """A cue that was read from a file is cut again only to fit a layout that the user has asked for."""
    if not segment.subtitle or not segment.subtitle.markup or replace(layout, times=False) == Layout():
        return segment.subtitle is not None
    lines = markup.plain_text(segment.subtitle.markup).split("\n")
    return len(lines) <= layout.max_lines and max(map(len, lines)) <= layout.max_line_width


def _kept_text(segment: Segment, label: list[str], layout: Layout, language: str) -> str:
    if segment.subtitle and segment.subtitle.markup:
        return " ".join([*map(markup.escape, label), markup.with_words(segment.subtitle.markup, segment.text)])
    words = [*label, *segment.text.split()]
    if layout.max_lines == 1 or not words:
        return markup.escape(" ".join(words))
    width = max(layout.max_line_width, *map(len, words))
    return markup.escape(break_lines(words, Layout(width, max_lines=len(words)), language))


def from_subtitles(text: str) -> Transcript:
    """A segment for each cue, whose words share its time. Raises ValueError, with a message for the user."""
    import pysubs2  # slow to import, and most commands read no subtitles

    is_vtt = text.lstrip().startswith("WEBVTT")
    text = _only_cues(text, is_vtt)
    read, name = pysubs2.SSAFile.from_string, "vtt" if is_vtt else "srt"
    events = read(text, name, keep_html_tags=True)
    timings = list(TIMING_LINE.finditer(text))
    if len(events) != len(timings):
        odd = (line for line in text.split("\n") if len(read(line, name)) != bool(TIMING_LINE.match(line)))
        raise ValueError(f"cannot read the times in {next(odd).strip()!r}")
    segments = []
    for event, timing in zip(events, timings, strict=True):
        content = event.text.replace(r"\N", "\n").replace("\0", r"\N")
        start, end = event.start / 1000, max(event.start, event.end) / 1000
        settings = timing["settings"].strip() if is_vtt else ""
        voices = list(_voices(markup.from_vtt(content) if is_vtt else markup.from_srt(content)))
        texts = [tokens(" ".join(markup.plain_text(part).split())) for _, part in voices]
        words = iter(spread([token for each in texts for token in each], start, end))
        for (speaker, part), own in zip(voices, texts, strict=True):
            subtitle = Subtitle(start, end, part, settings)
            segments.append(Segment(tuple(itertools.islice(words, len(own))), speaker, subtitle=subtitle))
    return Transcript(tuple(segments))


def _only_cues(text: str, is_vtt: bool) -> str:
    """pysubs2 takes all that lies between two timing lines for text, less one number at its end.

    So VTT's notes and identifiers go first, and each cue is followed by a number, or it would lose a last line "1984".
    """
    if is_vtt:
        text = _WORD_TIME.sub("", _IDENTIFIER_LINE.sub("", _NOT_A_CUE.sub("", text)))
    text = TIMING_LINE.sub(r"\n0\n\g<0>", _NUMBER_LINE.sub("", text))
    return text.replace(r"\N", "\0") + "\n\n0\n"  # pysubs2 writes a line break as \N


def _voices(content: str) -> Iterator[tuple[str | None, str]]:
    """Each part of a cue that has words, with the name in its voice tag."""
    pieces = ["", *_VOICE.split(content.replace("</v>", ""))]
    waiting = ""  # tags that come before a voice tag
    for name, part in zip(pieces[::2], pieces[1::2], strict=True):
        waiting += part
        if markup.plain_text(part).strip():
            yield html.unescape(name).strip() or None, waiting.strip()
            waiting = ""
