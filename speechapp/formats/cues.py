"""Cuts a transcript into subtitle cues. SRT and VTT differ only in how they write these."""

import bisect
import itertools
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace

from speechapp.formats.breaks import break_cost, milliseconds
from speechapp.transcript import Transcript

SHORTEST_MS, LONGEST_MS = 1000, 7000
GLIMPSE_MS = 500  # another speaker waits this long; half of SHORTEST_MS, so two who talk at once do not fall behind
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


@dataclass(frozen=True)
class _Phrase:
    """A cue's words, before it is known whose cue comes before it."""

    words: list[Cue]
    label: tuple[str, ...]  # the words that name its speaker
    after_pause: bool


def build_cues(transcript: Transcript, layout: Layout) -> list[Cue]:
    speakers = dict.fromkeys(segment.speaker for segment in transcript.segments)
    phrases = [phrase for speaker in speakers for phrase in _phrases(transcript, speaker, layout)]
    phrases.sort(key=lambda phrase: phrase.words[0].start)
    changes = [one.label != other.label for one, other in itertools.pairwise(phrases)]
    cues = []
    for phrase, new_speaker in zip(phrases, [True, *changes], strict=False):
        label = phrase.label if new_speaker or phrase.after_pause else ()
        text = _wrapped([*label, *(word.text for word in phrase.words)], layout)
        cues.append(Cue(phrase.words[0].start, phrase.words[-1].end, text))
    return list(_timed(cues, [*changes, False]))


def _phrases(transcript: Transcript, speaker: str | None, layout: Layout) -> Iterator[_Phrase]:
    """Cut one speaker's words, leaving room for the label wherever another's cue could come just before."""
    label = tuple(f"{speaker}:".split()) if speaker else ()
    others = [segment for segment in transcript.segments if segment.speaker != speaker]
    their_words = sorted(milliseconds(word.start) for segment in others for word in segment.words)
    words = [piece for word in _words(transcript, speaker) for piece in _split(word, layout.max_line_width)]
    last_end = -PAUSE_MS
    for run in _runs(words, sorted(milliseconds(segment.start) for segment in others)):
        labels = [label]
        for before, word in itertools.pairwise(run):
            since = max(run[0].start, min(before.start, before.end - LONGEST_MS))  # the earliest start of its cue
            overlapped = bisect.bisect_left(their_words, since) < bisect.bisect(their_words, word.start)
            labels.append(label if overlapped else ())
        for chosen in _cut(run, labels, layout):
            yield _Phrase(chosen, label, chosen[0].start - last_end >= PAUSE_MS)
            last_end = chosen[-1].end


def _runs(words: list[Cue], interruptions: list[int]) -> Iterator[list[Cue]]:
    """Part the words at long pauses, and where someone has cut in, once there are enough of them for a cue."""
    run: list[Cue] = []
    for word in words:
        if run:
            interrupted = bisect.bisect(interruptions, run[0].start) != bisect.bisect(interruptions, word.start)
            if (interrupted and word.start - run[0].start >= SHORTEST_MS) or word.start - run[-1].end >= PAUSE_MS:
                yield run
                run = []
        run.append(word)
    if run:
        yield run


def _words(transcript: Transcript, speaker: str | None) -> list[Cue]:
    """A speaker's words, each as a cue of its own, with no white space in any of them."""
    words: list[Cue] = []
    for segment in (segment for segment in transcript.segments if segment.speaker == speaker):
        for index, word in enumerate(segment.words):
            start, end, pieces = milliseconds(word.start), milliseconds(word.end), word.word.split()
            if words and index and pieces and not word.word[0].isspace():  # a mark, or the rest of a hyphenated word
                words[-1] = replace(words[-1], end=end, text=words[-1].text + pieces.pop(0))
            words += [Cue(start, end, piece) for piece in pieces]
    return words


def _split(word: Cue, width: int) -> Iterator[Cue]:
    """A word that is longer than a line as pieces that share its time. All but the last fill a line."""
    length = len(word.text)
    for first in range(0, length, width):
        start, end = (word.start + (word.end - word.start) * min(at, length) // length for at in (first, first + width))
        yield Cue(start, end, word.text[first : first + width])


def _cut(words: list[Cue], labels: list[tuple[str, ...]], layout: Layout) -> Iterator[list[Cue]]:
    """Choose the cheapest way to cut a run into cues that fit, by dynamic programming from its end."""
    count = len(words)
    breaks = [
        break_cost(word.text, following.text) - PAUSE_GAIN * min(1, max(0, following.start - word.end) / 500)
        for word, following in itertools.pairwise(words)
    ] + [0.0]
    best = [(0.0, count)] * (count + 1)  # for each first word: the cost of the rest, and where its cue stops
    for first in reversed(range(count)):
        choices = []
        for last, fullness in _fitting(words, first, labels[first], layout):
            room = words[last + 1].start - words[first].start if last + 1 < count else SHORTEST_MS
            flash = 2 - room / SHORTEST_MS if room < SHORTEST_MS else 0
            cost = breaks[last] + FLASH_COST * flash + SPARSE_COST * (1 - fullness) ** 2
            choices.append((cost + best[last + 1][0], last + 1))
        best[first] = min(choices)
    first = 0
    while first < count:
        yield words[first : best[first][1]]
        first = best[first][1]


def _fitting(words: list[Cue], first: int, label: tuple[str, ...], layout: Layout) -> Iterator[tuple[int, float]]:
    """Yield each word at which a cue from `first` could stop, and how full the cue would be."""
    width = layout.max_line_width
    head = textwrap.wrap(" ".join(label), width, break_on_hyphens=False) if label else []
    lines, column, size = (len(head), len(head[-1]), len(" ".join(head))) if head else (1, -1, -1)
    for last in range(first, len(words)):
        length = len(words[last].text)
        column, size = column + 1 + length, size + 1 + length
        if column > width:
            lines, column = lines + 1, length
        if last > first and (lines > layout.max_lines or words[last].end - words[first].start > LONGEST_MS):
            return
        yield last, min(1, size / (width * layout.max_lines))


def _wrapped(words: list[str], layout: Layout) -> str:
    """As few lines as will do, of nearly equal length. Two lines part at a mark where one is near the middle."""
    text, width = " ".join(words), layout.max_line_width
    count = len(textwrap.wrap(text, width, break_on_hyphens=False))
    if count > layout.max_lines:  # a label and one word, which are never parted
        return text if layout.max_lines == 1 else "\n".join(text.rsplit(" ", 1))
    if count == 2 and max(map(len, words)) <= width:
        pairs = ((" ".join(words[:cut]), " ".join(words[cut:]), cut) for cut in range(1, len(words)))
        return min(
            (break_cost(words[cut - 1], words[cut]) + UNEVEN_COST * abs(len(top) - len(rest)) / width, f"{top}\n{rest}")
            for top, rest, cut in pairs
            if max(len(top), len(rest)) <= width
        )[1]
    narrowest = min(width, max(len(text) // count, *map(len, words)))
    tries = (textwrap.wrap(text, narrower, break_on_hyphens=False) for narrower in range(narrowest, width + 1))
    return "\n".join(next(lines for lines in tries if len(lines) <= count))


def _timed(cues: list[Cue], ends_turn: list[bool]) -> Iterator[Cue]:
    """Give each cue time to be read. Where two people speak at once, the later cue waits its turn."""
    free = 0
    for index, cue in enumerate(cues):
        start = max(cue.start, free)
        following = cues[index + 1].start if index + 1 < len(cues) else cue.end + LONGEST_MS
        wanted = min(max(cue.end + LINGER_MS, start + SHORTEST_MS), start + LONGEST_MS)
        needed = max(min(cue.end, start + SHORTEST_MS), start + (GLIMPSE_MS if ends_turn[index] else 1))
        if start > cue.start + 1:  # it was kept waiting
            needed = max(needed, start + min(cue.end - cue.start, SHORTEST_MS) // 2)
        free = max(needed, min(wanted, following))
        yield Cue(start, free, cue.text)
