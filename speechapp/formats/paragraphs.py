"""Groups segments into paragraphs, and writes them as plain text."""

import bisect
from collections.abc import Callable, Sequence
from typing import TypeVar

from speechapp.formats.breaks import ends_sentence
from speechapp.spacing import space_between
from speechapp.times import clock
from speechapp.transcript import Note, Segment, Transcript, milliseconds

Part = TypeVar("Part")

LONG_PAUSE_MS = 2000  # ends even the shortest paragraph, after a sentence
BROKEN_OFF_MS = 5000  # ends one in mid-sentence
FULL_CHARACTERS = 700  # the pause that is needed shrinks as a paragraph grows, to nothing at this length


class Paragraphs:
    """Turns segments into running text one at a time, so that it can be printed while the rest is transcribed."""

    def __init__(self, times: bool = False) -> None:
        self._times = times
        self._last: Segment | None = None
        self._length = 0

    def add(self, segment: Segment) -> str:
        """The segment's text, after the space or the paragraph break that comes before it."""
        first = self._last is None
        opens, text = self.take(segment)
        if not opens:
            return text
        time = f"{time_label(segment)} " if self._times else ""
        return ("" if first else "\n\n") + time + (f"{segment.speaker}: " if segment.speaker else "") + text

    def take(self, segment: Segment) -> tuple[bool, str]:
        """Whether the segment opens a paragraph, and the text that it adds to its paragraph."""
        last, self._last = self._last, segment
        if last and not self._breaks_between(last, segment):
            self._length += len(segment.text)
            space = "" if _dictated_break(last, segment) else space_between(last.text, segment.text)
            return False, space + segment.text
        self._length = len(segment.text)
        return True, segment.text

    def close(self) -> str:
        return "\n" if self._last else ""

    def _breaks_between(self, last: Segment, following: Segment) -> bool:
        pause = milliseconds(following.start) - milliseconds(last.end)
        if last.speaker != following.speaker:
            return True
        if following.starts_paragraph is not None:
            return following.starts_paragraph
        if _dictated_break(last, following):
            return False
        if ends_sentence(last.text, last.language or "en"):
            return pause >= LONG_PAUSE_MS * (1 - self._length / FULL_CHARACTERS)
        return pause >= BROKEN_OFF_MS * (1 - self._length / (2 * FULL_CHARACTERS))


def paragraphs_of(transcript: Transcript) -> list[tuple[Segment, str]]:
    """Each paragraph's first segment, and its whole text."""
    grouping = Paragraphs()
    found: list[tuple[Segment, str]] = []
    for segment in transcript.segments:
        opens, text = grouping.take(segment)
        first, before = (segment, "") if opens else found.pop()
        found.append((first, before + text))
    return found


def with_notes(parts: Sequence[Part], notes: Sequence[Note], start: Callable[[Part], float]) -> list[Part | Note]:
    """Each note comes after the last part that had begun by its time."""
    merged: list[Part | Note] = list(parts)
    for note in reversed(notes):
        merged.insert(bisect.bisect(parts, milliseconds(note.start), key=lambda part: milliseconds(start(part))), note)
    return merged


def note_label(note: Note) -> str:
    return f"Note: {note.text}" if note.text else "Marked"


def time_label(at: Segment | Note) -> str:
    return f"[{clock(milliseconds(at.start) // 1000)}]"


def _dictated_break(last: Segment, following: Segment) -> bool:
    return last.text.endswith("\n") or following.text.startswith("\n")
