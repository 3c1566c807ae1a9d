"""The cues of a subtitle file that is to be written: the user's own as they are, and new ones for other segments."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from speechapp.formats import markup
from speechapp.formats.cue_times import GAP_MS, reading_time
from speechapp.formats.cues import build_cues, label_tokens
from speechapp.formats.layout import Layout
from speechapp.formats.lines import break_lines, line_tokens
from speechapp.transcript import Segment, Subtitle, Transcript, milliseconds

UNSTYLED = Subtitle(0, 0)


class Voice(NamedTuple):
    """One speaker's part of a cue."""

    speaker: str | None
    markup: str
    source: Subtitle = UNSTYLED  # what it was read with: its position, style and notes


class WrittenCue(NamedTuple):
    start: int  # milliseconds
    end: int
    voices: list[Voice]

    @property
    def text(self) -> str:
        return markup.running_text("\n".join(voice.markup for voice in self.voices))


def cues_to_write(transcript: Transcript, layout: Layout, labelled: bool) -> list[WrittenCue]:
    """`labelled` says whether speakers' names go in the text."""
    cues = list(_cues(transcript, layout, labelled))
    for at, (cue, following) in enumerate(itertools.pairwise(cues)):
        is_new = cue.voices[0].source is UNSTYLED
        if is_new and following.voices[0].source is not UNSTYLED and cue.start < following.start - GAP_MS < cue.end:
            cues[at] = cue._replace(end=following.start - GAP_MS)  # it would stay on into one of the user's
    return _lengthened(cues, layout.max_cps) if layout.max_cps else cues


def fast_cues_note(transcript: Transcript, layout: Layout, labelled: bool) -> str | None:
    """One line that counts the cues that cannot be read in their time, if there are any."""
    cues = cues_to_write(transcript, layout, labelled)
    limits = [layout.limits_for(cue.text, transcript.language).cps for cue in cues]
    passed = [cps for cue, cps in zip(cues, limits, strict=True) if 1000 * len(cue.text) > cps * (cue.end - cue.start)]
    if not passed:
        return None
    speeds = " or ".join(f"{cps:g}" for cps in sorted(set(passed)))
    return f"{len(passed)} of {len(cues)} cues {'is' if len(passed) == 1 else 'are'} over {speeds} characters a second"


def group_cues(segments: Sequence[Segment]) -> list[tuple[Subtitle, list[Segment]]]:
    """The segments of each cue that the user made. A cue in which several people speak has one for each."""
    cues: list[tuple[Subtitle, list[Segment]]] = []
    for segment in segments:
        subtitle = segment.subtitle or Subtitle(segment.start, segment.end)
        same_cue = cues and replace(cues[-1][0], markup="") == replace(subtitle, markup="")
        if not same_cue or cues[-1][1][-1].speaker == segment.speaker:
            cues.append((subtitle, []))
        cues[-1][1].append(segment)
    return cues


def _cues(transcript: Transcript, layout: Layout, labelled: bool) -> Iterator[WrittenCue]:
    speaker = None
    for is_users, run in itertools.groupby(transcript.segments, lambda segment: segment.subtitle is not None):
        if not is_users:
            for cue in build_cues(replace(transcript, segments=tuple(run)), layout, labelled):
                yield WrittenCue(cue.start, cue.end, [Voice(speaker := cue.speaker, markup.escape(cue.text))])
            continue
        for subtitle, segments in group_cues(list(run)):
            if not all(_fits(segment, layout) for segment in segments):
                yield from _cut_again(replace(transcript, segments=tuple(segments)), subtitle, layout, labelled)
                speaker = segments[-1].speaker
                continue
            voices = []
            for segment in segments:
                label = label_tokens(segment.speaker) if labelled and segment.speaker != speaker else []
                text = _kept_text(segment, label, layout, segment.language or transcript.language)
                voices.append(Voice(speaker := segment.speaker, text, subtitle))
            yield WrittenCue(milliseconds(subtitle.start), milliseconds(subtitle.end), voices)


def _fits(segment: Segment, layout: Layout) -> bool:
    """A cue that was read from a file is cut again only to fit a layout that the user has asked for."""
    is_usual = layout.max_line_width is None and layout.max_lines == Layout.max_lines
    if is_usual or not segment.subtitle or not segment.subtitle.markup:
        return True
    lines = markup.plain_text(segment.subtitle.markup).split("\n")
    return len(lines) <= layout.max_lines and max(map(len, lines)) <= layout.limits_for(segment.text, "").line_width


def _cut_again(cue: Transcript, source: Subtitle, layout: Layout, labelled: bool) -> Iterator[WrittenCue]:
    """The parts share the cue's own time, in proportion to their text."""
    opening, closing = markup.outer_tags(source.markup) if len(cue.segments) == 1 else ("", "")
    parts = build_cues(cue, layout, labelled)
    start, end = milliseconds(source.start), milliseconds(source.end)
    sizes = [0, *itertools.accumulate(len(part.text) for part in parts)]
    bounds = [start + (end - start) * size // sizes[-1] for size in sizes]
    for part, (first, stop) in zip(parts, itertools.pairwise(bounds), strict=True):
        gap = GAP_MS if first + 2 * GAP_MS < stop < end else 0
        yield WrittenCue(first, stop - gap, [Voice(part.speaker, opening + markup.escape(part.text) + closing, source)])
        source = replace(source, identifier="", notes="")  # which are written only once


def _kept_text(segment: Segment, label: list[str], layout: Layout, language: str) -> str:
    if segment.subtitle and segment.subtitle.markup:
        name = markup.escape(f"{''.join(label)} ".lstrip())
        return name + markup.with_words(segment.subtitle.markup, segment.text)
    text = " ".join(segment.text.split())
    words = [*label, *line_tokens(f" {text}", language, len(text))]
    width = max([layout.limits_for(text, language).line_width, *(len(word.lstrip()) for word in words)])
    return markup.escape(break_lines(words, width, len(words) if layout.max_lines > 1 else 1, language))


def _lengthened(cues: list[WrittenCue], cps: float) -> list[WrittenCue]:
    """A reading speed that the user names applies to their own cues too."""
    starts = sorted(cue.start for cue in cues)
    lengthened = []
    for cue in cues:
        later = bisect.bisect(starts, cue.start)
        limits = [
            cue.start + reading_time(len(cue.text), cps),
            *(start - GAP_MS for start in starts[later : later + 1]),
        ]
        lengthened.append(cue._replace(end=max(cue.end, min(limits))))
    return lengthened
