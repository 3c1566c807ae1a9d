"""Captions that roll up the screen, as YouTube's automatic ones do: each cue opens with the last one's lines."""

import itertools
from dataclasses import replace

from speechapp.formats.cue_parser import ParsedCue
from speechapp.formats.markup import has_word_times, plain_text

BRIDGE_MS = 50  # YouTube puts a cue of 10 ms between two others, with the line that they share
FEWEST_REPEATS = 3  # where nothing else shows that they roll


def unrolled(cues: list[ParsedCue]) -> list[ParsedCue]:
    """Each line once, in the cue that first shows it. Other files are left as they are, with any line said twice."""
    shown = [replace(cue, lines=[line for line in cue.lines if plain_text(line).strip()]) for cue in cues]
    pairs = list(itertools.pairwise(shown))
    repeats = [0, *itertools.starmap(_repeated_lines, pairs)][: len(cues)]
    repeating = [pair for pair, count in zip(pairs, repeats[1:], strict=True) if count]
    is_marked = any(_is_bridge(before, cue) or _has_word_times(cue) for before, cue in repeating)
    if not is_marked and len(repeating) < max(FEWEST_REPEATS, len(cues) / 2):
        return cues
    fresh = (replace(cue, lines=cue.lines[count:]) for cue, count in zip(shown, repeats, strict=True))
    return [cue for cue in fresh if cue.lines]


def _has_word_times(cue: ParsedCue) -> bool:
    return any(map(has_word_times, cue.lines))


def _is_bridge(before: ParsedCue, cue: ParsedCue) -> bool:
    """Whether it may have nothing new: it is too short to read, or lacks the times that new words come with."""
    return cue.end - cue.start <= BRIDGE_MS or (_has_word_times(before) and not _has_word_times(cue))


def _repeated_lines(before: ParsedCue, cue: ParsedCue) -> int:
    """Any cue but a bridge has at least one line of its own."""
    old, new = ([plain_text(line).split() for line in each.lines] for each in (before, cue))
    if cue.start == before.start and before.end - before.start > BRIDGE_MS:  # two cues that are shown together
        return 0
    most = min(len(old), len(new) - (not _is_bridge(before, cue)))
    return next((count for count in range(most, 0, -1) if old[-count:] == new[:count]), 0)
