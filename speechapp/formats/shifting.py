"""Moves a transcript in time, or one cue of it, with every time that it holds."""

from collections.abc import Callable
from dataclasses import replace

from speechapp.errors import InvalidInputError
from speechapp.formats.ass import with_event_times
from speechapp.formats.cue_edits import with_new_words
from speechapp.formats.json_format import MAX_SECONDS
from speechapp.formats.markup import with_word_times
from speechapp.transcript import Segment, Subtitle, Transcript, milliseconds

NewTime = Callable[[float], float]


def shifted(transcript: Transcript, seconds: float, factor: float, warn: Callable[[str], object]) -> Transcript:
    """Each time is multiplied by `factor`, and `seconds` are added. What would then end before 0 is left out."""

    def new_time(time: float) -> float:
        if not (moved := time * factor + seconds) < MAX_SECONDS:
            raise InvalidInputError(f"a time of {moved:.0f} s is past the limit of {MAX_SECONDS:.0f} s")
        return max(0, milliseconds(moved)) / 1000

    def is_gone(segment: Segment) -> bool:
        return (segment.subtitle or segment).end * factor + seconds <= 0 and seconds < 0

    if gone := list(filter(is_gone, transcript.segments)):
        others = f" and {len(gone) - 1} more" if len(gone) > 1 else ""
        warn(f"{gone[0].text[:60]!r}{others} would end before 0:00, and {'are' if others else 'is'} left out")
    file = transcript.subtitle_file
    if file and file.format == "ass":
        file = replace(file, footer=with_event_times(file.footer, new_time))
    moved = ((_moved(segment, new_time), is_gone(segment)) for segment in transcript.segments)
    segments = tuple(with_new_words((segment, () if is_out else segment.words) for segment, is_out in moved))
    notes = tuple(replace(note, start=new_time(note.start)) for note in transcript.notes)
    return replace(transcript, segments=segments, notes=notes, subtitle_file=file)


def with_cue_times(segment: Segment, start: float, end: float) -> Segment:
    """The segment as a cue from `start` to `end`. Its words keep their times, as far as those lie within it."""
    start = max(0, milliseconds(start)) / 1000
    end = max(start, milliseconds(end) / 1000)
    cue = replace(segment.subtitle or Subtitle(start, end), start=start, end=end)
    return replace(_moved(replace(segment, subtitle=None), lambda time: min(max(time, start), end)), subtitle=cue)


def moved_cue(cue: Subtitle, new_time: NewTime) -> Subtitle:
    notes = with_event_times(cue.notes, new_time) if cue.event else cue.notes
    markup = with_word_times(cue.markup, new_time)
    return replace(cue, start=new_time(cue.start), end=new_time(cue.end), markup=markup, notes=notes)


def _moved(segment: Segment, new_time: NewTime) -> Segment:
    words = tuple(replace(word, start=new_time(word.start), end=new_time(word.end)) for word in segment.words)
    return replace(segment, words=words, subtitle=segment.subtitle and moved_cue(segment.subtitle, new_time))
