"""Cuts a transcript into subtitle cues. The subtitle formats differ only in how they write these."""

import bisect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from speechapp.formats.breaks import break_cost
from speechapp.formats.cue_times import (
    COMFORTABLE_MS,
    GAP_MS,
    LONGEST_MS,
    MOST_LATE_MS,
    SHORTEST_MS,
    CueContent,
    cue_times,
    reading_time,
)
from speechapp.formats.layout import Layout
from speechapp.formats.lines import break_lines, line_tokens, wrap
from speechapp.formats.reading_speed import Limits
from speechapp.spacing import space_between
from speechapp.transcript import Segment, Transcript, milliseconds

PAUSE_MS = 1500  # no cue spans a pause this long
FEW_CHARACTERS = 26  # cues that hold fewer come too often to last SHORTEST_MS, so they keep in step with the words
FAR_TOO_FAST = 20 / 17  # times the reading speed

# Costs, on the scale of `break_cost`.
PAUSE_GAIN = 2.5  # taken off a break at a pause of half a second or more
FLASH_COST = 8.0  # of a cue with room for less than SHORTEST_MS; twice as much for one with no room at all
FAST_COST = 0.5  # of a cue that is too fast to read
FAR_TOO_FAST_COST = 6.0  # on top of that: a break between two ordinary words is the lesser evil
MISSING_SECOND_COST = 1.0  # for each second more that the cue would take to read
SPARSE_COST = 1.0  # of an empty cue, falling to nothing for a full one: it evens out their lengths


@dataclass(frozen=True)
class Cue:
    start: int  # milliseconds
    end: int
    text: str  # with a newline between its lines
    speaker: str | None = None


@dataclass(frozen=True)
class _Token:
    start: int
    end: int
    text: str  # as `line_tokens` gives it
    limits: Limits
    language: str


@dataclass(frozen=True)
class _Phrase:
    """A cue's words. Whether it needs a label is known only when all speakers' phrases are in order."""

    words: list[_Token]
    speaker: str | None
    after_pause: bool


def build_cues(transcript: Transcript, layout: Layout, labelled: bool) -> list[Cue]:
    """`labelled` says whether speakers' names go in the text. The cuts and times are the same either way."""
    speakers = dict.fromkeys(segment.speaker for segment in transcript.segments)
    phrases = [phrase for speaker in speakers for phrase in _phrases(transcript, speaker, layout)]
    phrases.sort(key=lambda phrase: phrase.words[0].start)
    texts, contents = [], []
    for before, phrase in zip([None, *phrases], phrases, strict=False):
        first, *rest = phrase.words
        named = not before or before.speaker != phrase.speaker or phrase.after_pause
        label = label_tokens(phrase.speaker) if named else []
        words = [f" {first.text.lstrip(' ')}", *(word.text for word in rest)]
        shown = label + words if labelled else words
        texts.append(break_lines(shown, first.limits.line_width, layout.max_lines, first.language))
        reading = reading_time(len("".join(label + words)) - 1, first.limits.cps)
        contents.append(CueContent(first.start, phrase.words[-1].end, reading))
    is_small = (layout.max_line_width or FEW_CHARACTERS) * layout.max_lines < FEW_CHARACTERS
    times = cue_times(contents, 0 if is_small else MOST_LATE_MS)
    return [Cue(*span, text, phrase.speaker) for span, text, phrase in zip(times, texts, phrases, strict=True)]


def label_tokens(speaker: str | None) -> list[str]:
    return [f" {word}" for word in f"{speaker}:".split()] if speaker else []


def _phrases(transcript: Transcript, speaker: str | None, layout: Layout) -> Iterator[_Phrase]:
    """Cut one speaker's words, leaving room for the label wherever another's cue could come just before."""
    label = label_tokens(speaker)
    others = [segment for segment in transcript.segments if segment.speaker != speaker]
    their_words = sorted(milliseconds(word.start) for segment in others for word in segment.words)
    words: list[_Token] = []
    for segment in (segment for segment in transcript.segments if segment.speaker == speaker):
        words += _tokens(segment, words[-1].text if words else "", segment.language or transcript.language, layout)
    starts = sorted(their_words + [word.start for word in words])
    last_end = -PAUSE_MS
    for run in _runs(words, sorted(milliseconds(segment.start) for segment in others)):
        labels = [label]
        for before, word in itertools.pairwise(run):
            since = max(run[0].start, min(before.start, before.end - LONGEST_MS))  # the earliest start of its cue
            overlapped = bisect.bisect_left(their_words, since) < bisect.bisect(their_words, word.start)
            labels.append(label if overlapped else [])
        later = bisect.bisect(starts, run[-1].start)
        following = starts[later] if later < len(starts) else run[-1].end + LONGEST_MS
        for chosen in _cut(run, labels, following, layout.max_lines):
            yield _Phrase(chosen, speaker, chosen[0].start - last_end >= PAUSE_MS)
            last_end = chosen[-1].end


def _runs(words: list[_Token], interruptions: list[int]) -> Iterator[list[_Token]]:
    """Split the words at long pauses and changes of script, and after someone has cut in."""
    run: list[_Token] = []
    for word in words:
        if run:
            interrupted = bisect.bisect(interruptions, run[0].start) != bisect.bisect(interruptions, word.start)
            yields = interrupted and word.start - run[0].start >= COMFORTABLE_MS
            if yields or word.start - run[-1].end >= PAUSE_MS or word.limits != run[-1].limits:
                yield run
                run = []
        run.append(word)
    if run:
        yield run


def _tokens(segment: Segment, before: str, language: str, layout: Layout) -> Iterator[_Token]:
    """A token may be several of the model's words or a part of one, so each character gets a share of the time."""
    times: list[tuple[int, int]] = []
    for word in segment.words:
        start, end, count = milliseconds(word.start), milliseconds(word.end), len("".join(word.word.split()))
        times += itertools.pairwise(start + (end - start) * at // max(1, count) for at in range(count + 1))
    text = " ".join(segment.text.split())
    limits, done = layout.limits_for(text, language), 0
    for token in line_tokens(space_between(before, text) + text, language, limits.line_width):
        first, done = done, done + len(token.lstrip(" "))
        yield _Token(times[first][0], times[done - 1][1], token, limits, language)


def _cut(words: list[_Token], labels: list[list[str]], following: int, max_lines: int) -> Iterator[list[_Token]]:
    """Choose the cheapest way to cut a run into cues that fit, by dynamic programming from its end.

    `following` is when the next word after the run starts, whoever says it.
    """
    count, limits = len(words), words[0].limits
    starts = [*(word.start for word in words), following]
    breaks = [
        break_cost(word.text, after.text, word.language) - PAUSE_GAIN * min(1, max(0, after.start - word.end) / 500)
        for word, after in itertools.pairwise(words)
    ] + [0.0]
    best = [(0.0, count)] * (count + 1)  # for each first word: the cost of the rest, and where its cue stops
    for first in reversed(range(count)):
        choices = []
        for last, characters in _fitting(words, first, labels[first], max_lines):
            room = min(LONGEST_MS, starts[last + 1] - GAP_MS - starts[first])
            sparse = SPARSE_COST * (1 - min(1, characters / (limits.line_width * max_lines))) ** 2
            cost = breaks[last] + sparse + _haste_cost(1000 * characters / limits.cps, room)
            choices.append((cost + best[last + 1][0], last + 1))
        best[first] = min(choices)
    first = 0
    while first < count:
        yield words[first : best[first][1]]
        first = best[first][1]


def _haste_cost(reading: float, room: int) -> float:
    cost = FLASH_COST * (2 - room / SHORTEST_MS) if room < SHORTEST_MS else 0.0
    if reading > room:
        cost += FAST_COST + FAR_TOO_FAST_COST * (reading > FAR_TOO_FAST * room)
        cost += MISSING_SECOND_COST * (reading - room) / 1000
    return cost


def _fitting(words: list[_Token], first: int, label: list[str], max_lines: int) -> Iterator[tuple[int, int]]:
    """Yield each word at which a cue from `first` could stop, and how many characters the cue would have."""
    width = words[first].limits.line_width
    head = [*label, f" {words[first].text.lstrip(' ')}"]
    wrapped = wrap(head, width)
    lines, column, size = len(wrapped), len(wrapped[-1]), len("".join(head)) - 1
    yield first, size
    for last in range(first + 1, len(words)):
        text = words[last].text
        column, size = column + len(text), size + len(text)
        if column > width:
            lines, column = lines + 1, len(text.lstrip(" "))
        if lines > max_lines or words[last].end - words[first].start > LONGEST_MS:
            return
        yield last, size
