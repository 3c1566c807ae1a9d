"""A place in a transcript, and the places that are worth going to."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

from speechapp.formats.reading_speed import is_too_fast
from speechapp.transcript import Segment

UNSURE = 0.6  # a word below this probability is worth hearing again
OVERLAPPING = 8  # segments that may have begun since the one that is being spoken


class Cursor(NamedTuple):
    segment: int
    word: int


def step(segments: Sequence[Segment], cursor: Cursor, direction: int) -> Cursor | None:
    """The next word (1) or the one before (-1), if there is one."""
    if 0 <= cursor.word + direction < len(segments[cursor.segment].words):
        return Cursor(cursor.segment, cursor.word + direction)
    index = cursor.segment + direction
    if not 0 <= index < len(segments):
        return None
    return Cursor(index, 0 if direction > 0 else len(segments[index].words) - 1)


def next_unsure(segments: Sequence[Segment], cursor: Cursor, direction: int) -> Cursor | None:
    place = step(segments, cursor, direction)
    while place and segments[place.segment].words[place.word].probability >= UNSURE:
        place = step(segments, place, direction)
    return place


def word_at(segments: Sequence[Segment], seconds: float) -> Cursor:
    """The word that is being spoken at that time, or else the last one that began before it."""
    last = max(bisect.bisect(segments, seconds, key=lambda segment: segment.start) - 1, 0)
    recent = range(last, max(last - OVERLAPPING, -1), -1)
    index = next((index for index in recent if segments[index].end > seconds), last)
    return Cursor(index, max(bisect.bisect(segments[index].words, seconds, key=lambda word: word.start) - 1, 0))


def is_fast_cue(segment: Segment, language: str) -> bool:
    return segment.subtitle is not None and is_too_fast(segment, language)
