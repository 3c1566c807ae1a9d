"""Keeps a cue's tags, line breaks and notes when its words change."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

from speechapp.formats import markup
from speechapp.formats.layout import Layout
from speechapp.formats.reading_speed import limits_for
from speechapp.transcript import Segment, Subtitle, Word


def with_new_words(changes: Iterable[tuple[Segment, tuple[Word, ...]]]) -> list[Segment]:
    """A segment that has no words left goes. The notes and drawings before its cue pass to the next."""
    kept: list[Segment] = []
    notes: dict[str, None] = {}
    for cue, own in itertools.groupby(changes, lambda change: _cue_of(change[0])):
        left = [old if words == old.words else refitted(replace(old, words=words)) for old, words in own if words]
        notes |= {cue.notes: None} if cue and cue.notes else {}
        if cue and left:
            joined, notes = ("\n" if cue.event else "\n\n").join(notes), {}
            left = [replace(each, subtitle=replace(each.subtitle or cue, notes=joined)) for each in left]
        kept += left
    return kept


def _cue_of(segment: Segment) -> Subtitle | None:
    """The same for all who speak in one cue."""
    return segment.subtitle and replace(segment.subtitle, markup="")


def refitted(segment: Segment) -> Segment:
    """A cue's markup follows its words. One with no tags, whose lines no longer fit, has them broken afresh."""
    cue = segment.subtitle
    if not cue or not cue.markup:
        return segment
    shown = markup.with_words(cue.markup, segment.text)
    widths = [[len(line) for line in markup.plain_text(each).split("\n")] for each in (cue.markup, shown)]
    width = limits_for(segment.text, segment.language or "").line_width
    fits = len(widths[1]) <= Layout.max_lines and max(widths[1]) <= max(width, *widths[0])
    return replace(segment, subtitle=replace(cue, markup=shown if fits or markup.has_tags(shown) else ""))
