"""Cuts a transcript into subtitle cues. SRT and VTT differ only in how they write these."""

import bisect
import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from speechapp.formats.breaks import break_cost, milliseconds
from speechapp.transcript import Transcript

SHORTEST_MS, LONGEST_MS = 1000, 7000
LINGER_MS = 300  # a cue outlasts its last word by this much, where there is room
PAUSE_MS = 1500  # no cue spans a pause this long

# Costs, on the scale of `break_cost`.
PAUSE_GAIN = 2.5  # taken off a break at a pause of half a second or more
FLASH_COST = 4.0  # of a cue with less than SHORTEST_MS on the screen; twice as much for one with no time at all
SPARSE_COST = 1.0  # of an empty cue, falling to nothing for a full one: it evens out their lengths
UNEVEN_COST = 8.0  # of two lines that differ by a whole line's width


@dataclass(frozen=True)
class Layout:
    max_line_width: int = 42
    max_lines: int = 2


@dataclass(frozen=True)
class Cue:
    start: int  # milliseconds
    end: int
    text: str  # lines are parted by newlines


def build_cues(transcript: Transcript, layout: Layout) -> list[Cue]:
    cues = [cue for run in _runs(transcript) for cue in _cut(run, layout)]
    return list(_timed(sorted(cues, key=lambda cue: cue.start)))


def _runs(transcript: Transcript) -> Iterator[list[Cue]]:
    """Yield the words that each speaker says with no long pause and no one cutting in, each as a cue of its own."""
    for speaker in dict.fromkeys(segment.speaker for segment in transcript.segments):
        others = sorted(milliseconds(segment.start) for segment in transcript.segments if segment.speaker != speaker)
        run: list[Cue] = []
        for word in _words(transcript, speaker):
            interrupted = run and bisect.bisect(others, run[-1].start) != bisect.bisect(others, word.start)
            if run and (interrupted or word.start - run[-1].end >= PAUSE_MS):
                yield run
                run = []
            if speaker and not run:
                run.append(Cue(word.start, word.start, " ".join(f"{speaker}:".split())))
            run.append(word)
        if run:
            yield run


def _words(transcript: Transcript, speaker: str | None) -> list[Cue]:
    """A speaker's words, with no white space in any of them."""
    words: list[Cue] = []
    for segment in (segment for segment in transcript.segments if segment.speaker == speaker):
        for index, word in enumerate(segment.words):
            start, end, pieces = milliseconds(word.start), milliseconds(word.end), word.word.split()
            if words and index and pieces and not word.word[0].isspace():  # a mark, or the rest of a hyphenated word
                words[-1] = replace(words[-1], end=end, text=words[-1].text + pieces.pop(0))
            words += [Cue(start, end, piece) for piece in pieces]
    return words


def _cut(words: list[Cue], layout: Layout) -> list[Cue]:
    """Choose the cheapest way to cut a run into cues that fit, by dynamic programming from its end."""
    count = len(words)
    breaks = [
        break_cost(word.text, following.text) - PAUSE_GAIN * min(1, max(0, following.start - word.end) / 500)
        for word, following in itertools.pairwise(words)
    ] + [0.0]
    best = [(0.0, count)] * (count + 1)  # for each first word: the cost of the rest, and where its cue stops
    for first in reversed(range(count)):
        choices = []
        for last, fullness in _fitting(words, first, layout):
            room = words[last + 1].start - words[first].start if last + 1 < count else SHORTEST_MS
            flash = 2 - room / SHORTEST_MS if room < SHORTEST_MS else 0
            cost = breaks[last] + FLASH_COST * flash + SPARSE_COST * (1 - fullness) ** 2
            choices.append((cost + best[last + 1][0], last + 1))
        best[first] = min(choices)
    cues, first = [], 0
    while first < count:
        chosen, first = words[first : best[first][1]], best[first][1]
        cues.append(Cue(chosen[0].start, chosen[-1].end, _wrapped([word.text for word in chosen], layout)))
    return cues


def _fitting(words: list[Cue], first: int, layout: Layout) -> Iterator[tuple[int, float]]:
    """Yield each word at which a cue from `first` could stop, and how full the cue would be."""
    width, lines, column, size = layout.max_line_width, 1, -1, -1
    for last in range(first, len(words)):
        length = len(words[last].text)
        column, size = column + 1 + length, size + 1 + length
        if column > width and last > first:
            lines, column = lines + 1, length
        too_long = words[last].end - words[first].start > LONGEST_MS
        if last > first and (lines > layout.max_lines or too_long or max(length, len(words[first].text)) > width):
            return
        yield last, min(1, size / (width * layout.max_lines))


def _wrapped(words: list[str], layout: Layout) -> str:
    """As few lines as will do, of nearly equal length. Two lines part at a mark where one is near the middle."""
    text, width = " ".join(words), layout.max_line_width
    count = len(textwrap.wrap(text, width, break_on_hyphens=False))
    if count == 2 and len(words) > 1:
        pairs = ((" ".join(words[:cut]), " ".join(words[cut:]), cut) for cut in range(1, len(words)))
        return min(
            (break_cost(words[cut - 1], words[cut]) + UNEVEN_COST * abs(len(top) - len(rest)) / width, f"{top}\n{rest}")
            for top, rest, cut in pairs
            if max(len(top), len(rest)) <= width
        )[1]
    narrowest = min(width, max(len(text) // count, *map(len, words)))
    tries = (textwrap.wrap(text, narrower, break_on_hyphens=False) for narrower in range(narrowest, width + 1))
    return "\n".join(next(lines for lines in tries if len(lines) <= count))


def _timed(cues: list[Cue]) -> Iterator[Cue]:
    """Give each cue time to be read. Where two people speak at once, the later cue waits its turn."""
    free = 0
    for index, cue in enumerate(cues):
        start = max(cue.start, free)
        following = cues[index + 1].start if index + 1 < len(cues) else cue.end + LONGEST_MS
        wanted = min(max(cue.end + LINGER_MS, start + SHORTEST_MS), start + LONGEST_MS)
        needed = max(min(cue.end, start + SHORTEST_MS), start + 1)
        if start > cue.start + 1:  # it was kept waiting
            needed = max(needed, start + min(cue.end - cue.start, SHORTEST_MS) // 2)
        free = max(needed, min(wanted, following))
        yield Cue(start, free, cue.text)
