"""Finding a phrase in many transcripts."""

import bisect
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from speechapp.errors import InvalidInputError, SpeechappError
from speechapp.formats.readers import read_transcript
from speechapp.jobs.library.listing import Item, is_other_data
from speechapp.jobs.live.saved_runs import SavedRun
from speechapp.jobs.search_index.database import Index, IndexedText, discard_index, index_path, opened_index, stamp
from speechapp.jobs.search_index.folding import JOINED, SPACED, fold, phrase_pattern
from speechapp.progress import Progress, Step, no_progress
from speechapp.transcript import Segment

CONTEXT_WORDS = 12  # on each side of a match, as far as its own segments go
LONGEST_PHRASE = 1000  # characters

Warn = Callable[[str], object]


@dataclass(frozen=True)
class Hit:
    path: Path  # of the transcript or the saved run
    start: float  # of the words that match
    end: float
    speaker: str | None
    text: str  # those words, with the ones around them
    span: tuple[int, int]  # of the match in `text`
    segment: int  # the index of the segment in which it begins
    word: int  # and of its first word in that segment


def search(
    phrase: str,
    sources: Sequence[Item | SavedRun],
    speaker: str | None = None,
    warn: Warn = lambda message: None,
    progress: Progress = no_progress,
    encoding: str | None = None,
) -> Iterator[Hit]:
    """Every place that has these whole words, whatever their case, accents and marks, from one transcript of each
    recording. `warn` hears of each file that cannot be read, and `progress` of those that are new to the index.
    """
    if len(phrase) > LONGEST_PHRASE:
        raise InvalidInputError(f"the phrase is longer than the limit of {LONGEST_PHRASE:,} characters")
    if not (folded := fold(phrase)):
        return
    pattern, answered = phrase_pattern(folded), set()
    try:
        with opened_index() as index:
            indexed = list(_indexed(index, sources, warn, progress, encoding))
            candidates = index.having(folded)
            for recording, path, number in indexed:
                if number in candidates and recording not in answered and (text := index.text_with(pattern, number)):
                    for hit in _hits(path, *text, pattern, speaker):
                        answered.add(recording)
                        yield hit
    except sqlite3.DatabaseError as error:
        discard_index()
        raise SpeechappError(f"{index_path()}: {error}. The next search makes a new index") from error


def _indexed(
    index: Index, sources: Sequence[Item | SavedRun], warn: Warn, progress: Progress, encoding: str | None
) -> Iterator[tuple[str, Path, int]]:
    """For each source, a name for its recording, and its first transcript that can be read, with that one's number."""
    known, seen = index.refresh(), set()
    for done, source in enumerate(sources):
        for path in source.transcripts if isinstance(source, Item) else [source.path]:
            if (real := os.path.realpath(path)) not in known:
                progress(Step("Indexing", done, len(sources)))
                try:
                    # What was read in a named encoding has no stamp, so the next search reads it again.
                    known[real] = index.add(real, "" if encoding else stamp(real), _read(source, path, encoding))
                except (SpeechappError, OSError) as error:
                    if not is_other_data(path):
                        warn(str(error))
                    continue
            if real not in seen:  # through a link, or a folder that was given twice
                seen.add(real)
                yield str((isinstance(source, Item) and source.variant_of) or source.path), path, known[real]
            break
    progress(Step("Indexing", len(sources), len(sources)))


def _read(source: Item | SavedRun, path: Path, encoding: str | None) -> Sequence[Segment]:
    if not path.is_file():  # a pipe would wait for ever
        raise SpeechappError(f"{path}: not a file")
    if isinstance(source, SavedRun):
        return source.text().transcript.segments
    return read_transcript(path, encoding=encoding).segments


def _hits(path: Path, folded: str, text: IndexedText, pattern: re.Pattern[str], speaker: str | None) -> Iterator[Hit]:
    def words_between(start: int, end: int) -> int:
        return folded.count(SPACED, start, end) + folded.count(JOINED, start, end)

    first, position, onward = -1, 0, 0
    while match := pattern.search(folded, onward):
        first, position = first + words_between(position, match.start()), match.start()
        last = first + words_between(*match.span())
        segment, next_segment = bisect.bisect(text.firsts, first) - 1, bisect.bisect(text.firsts, last)
        speakers = text.speakers[segment:next_segment]
        if match.lastindex:  # others have cut in, and the first speaker must be the one who goes on
            resumed = (first + words_between(position, end) + 1 for _, end in match.regs[1:] if end > 0)
            speakers = [speakers[0], *(text.speakers[bisect.bisect(text.firsts, word) - 1] for word in resumed)]
        is_phrase = not match.lastindex or len(set(speakers)) == 1
        onward = match.end() if is_phrase and not match.lastindex else position + 1
        if not is_phrase or (speaker is not None and not all(each and _same_name(each, speaker) for each in speakers)):
            continue
        left = text.offsets[max(first - CONTEXT_WORDS, text.firsts[segment])]
        right = text.offsets[min(last + 1 + CONTEXT_WORDS, text.firsts[next_segment])]
        context = text.text[left:right].strip()
        words = text.text[text.offsets[first] : text.offsets[last + 1]].strip()
        at = len(text.text[left:right].lstrip()) - len(text.text[text.offsets[first] : right].lstrip())
        times = text.starts[first] / 1000, text.ends[last] / 1000
        yield Hit(path, *times, speakers[0], context, (at, at + len(words)), segment, first - text.firsts[segment])


def _same_name(one: str, other: str) -> bool:
    return (fold(one) or one) == (fold(other) or other)
