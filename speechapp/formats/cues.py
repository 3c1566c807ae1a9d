"""Cuts a transcript into subtitle cues. SRT and VTT differ only in how they write these."""

import bisect
import itertools
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from speechapp.errors import InvalidInputError
from speechapp.formats.breaks import break_cost
from speechapp.transcript import Transcript, milliseconds

SHORTEST_MS, LONGEST_MS = 1000, 7000
GLIMPSE_MS = 500  # the least time before another speaker's cue; any longer, and two who talk at once fall behind
LINGER_MS = 300  # a cue outlasts its last word by this much, where there is room
PAUSE_MS = 1500  # no cue spans a pause this long

# Costs, on the scale of `break_cost`.
PAUSE_GAIN = 2.5  # taken off a break at a pause of half a second or more
FLASH_COST = 4.0  # of a cue with less than SHORTEST_MS on the screen; twice as much for one with no time at all
SPARSE_COST = 1.0  # of an empty cue, falling to nothing for a full one: it evens out their lengths
UNEVEN_COST = 8.0  # of two lines that differ by a whole line's width


@dataclass(frozen=True)
class Layout:
    """What a user can choose about the look of an output."""

    max_line_width: int = 42
    max_lines: int = 2
    times: bool = False  # before each paragraph of txt

    def __post_init__(self) -> None:
        if min(self.max_line_width, self.max_lines) < 1:
            raise InvalidInputError("max_line_width and max_lines must be at least 1")

    def settings_for(self, format_name: str) -> dict[str, int] | None:
        """The choices that change this format. Batch records hold their digest, so a new default adds nothing."""
        if format_name in ("srt", "vtt"):
            return {"max_line_width": self.max_line_width, "max_lines": self.max_lines}
        return {"times": True} if format_name == "txt" and self.times else None


@dataclass(frozen=True)
class Cue:
    start: int  # milliseconds
    end: int
    text: str  # with a newline between its lines
    speaker: str | None = None


@dataclass(frozen=True)
class _Token:
    """What stands between two spaces. A line never breaks inside one, unless it is longer than a line."""

    start: int
    end: int
    text: str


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
    changes = [one.speaker != other.speaker for one, other in itertools.pairwise(phrases)]
    cues = []
    for phrase, new_speaker in zip(phrases, [True, *changes], strict=False):
        named = phrase.speaker and labelled and (new_speaker or phrase.after_pause)
        words = [*(_label(phrase.speaker) if named else ()), *(word.text for word in phrase.words)]
        text = break_lines(words, layout, transcript.language)
        cues.append(Cue(phrase.words[0].start, phrase.words[-1].end, text, phrase.speaker))
    return list(_timed(cues, [*changes, False]))


def _label(speaker: str | None) -> tuple[str, ...]:
    return tuple(f"{speaker}:".split()) if speaker else ()


def _phrases(transcript: Transcript, speaker: str | None, layout: Layout) -> Iterator[_Phrase]:
    """Cut one speaker's words, leaving room for the label wherever another's cue could come just before."""
    label = _label(speaker)
    others = [segment for segment in transcript.segments if segment.speaker != speaker]
    their_words = sorted(milliseconds(word.start) for segment in others for word in segment.words)
    words = [piece for word in _tokens(transcript, speaker) for piece in _split(word, layout.max_line_width)]
    last_end = -PAUSE_MS
    for run in _runs(words, sorted(milliseconds(segment.start) for segment in others)):
        labels = [label]
        for before, word in itertools.pairwise(run):
            since = max(run[0].start, min(before.start, before.end - LONGEST_MS))  # the earliest start of its cue
            overlapped = bisect.bisect_left(their_words, since) < bisect.bisect(their_words, word.start)
            labels.append(label if overlapped else ())
        for chosen in _cut(run, labels, layout, transcript.language):
            yield _Phrase(chosen, speaker, chosen[0].start - last_end >= PAUSE_MS)
            last_end = chosen[-1].end


def _runs(words: list[_Token], interruptions: list[int]) -> Iterator[list[_Token]]:
    """Split the words at long pauses, and where someone has cut in, once there are enough of them for a cue."""
    run: list[_Token] = []
    for word in words:
        if run:
            interrupted = bisect.bisect(interruptions, run[0].start) != bisect.bisect(interruptions, word.start)
            if (interrupted and word.start - run[0].start >= SHORTEST_MS) or word.start - run[-1].end >= PAUSE_MS:
                yield run
                run = []
        run.append(word)
    if run:
        yield run


def _tokens(transcript: Transcript, speaker: str | None) -> list[_Token]:
    words: list[_Token] = []
    for segment in (segment for segment in transcript.segments if segment.speaker == speaker):
        for index, word in enumerate(segment.words):
            start, end, pieces = milliseconds(word.start), milliseconds(word.end), word.word.split()
            if words and index and pieces and not word.word[0].isspace():  # a mark, or the rest of a hyphenated word
                words[-1] = replace(words[-1], end=end, text=words[-1].text + pieces.pop(0))
            words += [_Token(start, end, piece) for piece in pieces]
    return words


def _split(word: _Token, width: int) -> Iterator[_Token]:
    """Cut a word that is longer than a line into pieces that share its time. All but the last fill a line."""
    length = len(word.text)
    for first in range(0, length, width):
        start, end = (word.start + (word.end - word.start) * min(at, length) // length for at in (first, first + width))
        yield _Token(start, end, word.text[first : first + width])


def _cut(words: list[_Token], labels: list[tuple[str, ...]], layout: Layout, language: str) -> Iterator[list[_Token]]:
    """Choose the cheapest way to cut a run into cues that fit, by dynamic programming from its end."""
    count = len(words)
    breaks = [
        break_cost(word.text, following.text, language) - PAUSE_GAIN * min(1, max(0, following.start - word.end) / 500)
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


def _fitting(words: list[_Token], first: int, label: tuple[str, ...], layout: Layout) -> Iterator[tuple[int, float]]:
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


def break_lines(words: Sequence[str], layout: Layout, language: str) -> str:
    """As few lines as will do, of nearly equal length. Two lines break at a mark where one is near the middle."""
    text, width = " ".join(words), layout.max_line_width
    count = len(textwrap.wrap(text, width, break_on_hyphens=False))
    if count > layout.max_lines:  # a label and one word, which are always kept together
        return text if layout.max_lines == 1 else "\n".join(text.rsplit(" ", 1))
    if count == 2 and max(map(len, words)) <= width:
        pairs = ((" ".join(words[:cut]), " ".join(words[cut:]), cut) for cut in range(1, len(words)))
        choices = []
        for top, rest, cut in pairs:
            if max(len(top), len(rest)) <= width:
                uneven = UNEVEN_COST * abs(len(top) - len(rest)) / width
                choices.append((break_cost(words[cut - 1], words[cut], language) + uneven, f"{top}\n{rest}"))
        return min(choices)[1]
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
        yield replace(cue, start=start, end=free)
