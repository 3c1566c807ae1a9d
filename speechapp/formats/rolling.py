"""Captions that roll up the screen, as YouTube's automatic ones do: each cue opens with the last one's lines."""

import itertools
from dataclasses import replace

from speechapp.formats.cue_parser import ParsedCue
from speechapp.formats.markup import has_word_times, plain_text

BRIDGE_MS = 50  # YouTube puts a cue of 10 ms between two others, with the line that they share
FEWEST_REPEATS = 3  # where nothing else shows that they roll


def unrolled(cues: list[ParsedCue]) -> list[ParsedCue]:
    """Each line once, in the cue that first shows it. Other files are left as they are, with any line said twice."""
    repeats = [0, *itertools.starmap(_repeated_lines, itertools.pairwise(cues))][: len(cues)]
    repeating = [cue for cue, count in zip(cues, repeats, strict=True) if count]
    is_marked = any(_is_bridge(cue) or has_word_times(cue.lines[-1]) for cue in repeating)
    if not is_marked and len(repeating) < max(FEWEST_REPEATS, len(cues) / 2):
        return cues
    fresh = (replace(cue, lines=cue.lines[count:]) for cue, count in zip(cues, repeats, strict=True))
    return [cue for cue in fresh if cue.lines]


def _is_bridge(cue: ParsedCue) -> bool:
    return cue.end - cue.start <= BRIDGE_MS


def _repeated_lines(before: ParsedCue, cue: ParsedCue) -> int:
    """A cue that stays long enough to be read has at least one line of its own."""
    old, new = ([plain_text(line).split() for line in each.lines] for each in (before, cue))
    if cue.start == before.start and not _is_bridge(before):  # two cues that are shown together
        return 0
    most = min(len(old), len(new) - (not _is_bridge(cue)))
    return next((count for count in range(most, 0, -1) if old[-count:] == new[:count]), 0)
