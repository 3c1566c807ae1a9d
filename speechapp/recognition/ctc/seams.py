"""Moves a window's cut to a gap between words, so that the search never sees half of one. All is counted in frames."""

from collections.abc import Sequence

from speechapp.recognition.ctc.paths import PathWord
from speechapp.recognition.ctc.spotting import Spot

ONSET = 10  # a word's sound starts before its first letter is scored, so a cut stays 0.2 s ahead where it can
LONGEST_STEP_BACK = 45  # 0.9 s: the next window's context must hold what is left for it
DRIFT = 4  # the same gap may move this far between two windows


def gaps(words: Sequence[PathWord], frames: int) -> list[tuple[int, int]]:
    """The first and last place to cut before each word, and after the last one."""
    stops, firsts = [0, *(word.stop for word in words)], [*(word.first for word in words), frames + ONSET]
    return [(stop, first) for stop, first in zip(stops, firsts, strict=True) if stop <= first]


def last_gap(words: Sequence[PathWord], frames: int, limit: int) -> int:
    """The latest good place to cut at or before `limit`, or 0."""
    places = [0]
    for stop, first in gaps(words, frames):
        middle = min((stop + first) // 2, stop + ONSET)
        if middle <= limit:
            places.append(min(limit, max(middle, first - ONSET)))
    return max(places)


def same_gap(words: Sequence[PathWord], frames: int, cut: int) -> int:
    """Where the last window's cut falls among this window's words."""
    nearest = min((min(max(cut, stop), first) for stop, first in gaps(words, frames)), key=lambda at: abs(at - cut))
    return nearest if abs(nearest - cut) <= DRIFT else cut


def word_boundaries(words: Sequence[PathWord], frames: int, first: int, stop: int) -> list[int]:
    """From `first` to `stop`, by way of the middle of each gap between words."""
    between = [(after + before) // 2 for after, before in gaps(words, frames)[1:-1]]
    return [first, *(edge for edge in between if edge > first), stop]


def choose_cut(words: Sequence[PathWord], spots: Sequence[Spot], frames: int, limit: int) -> int:
    """The last gap before the limit that is not inside a hint. It is never far back, or the stream would stall."""
    cut = last_gap(words, frames, limit)
    for spot in spots:
        if limit - LONGEST_STEP_BACK <= spot.first < cut and not (spot.phrase and lies_before(spot, words, cut)):
            return spot.first
    return cut if cut >= limit - LONGEST_STEP_BACK else limit


def lies_before(spot: Spot, words: Sequence[PathWord], cut: int) -> bool:
    inside = [word for word in words if word.first < spot.stop and spot.first < word.stop]
    return bool(inside) and inside[-1].stop <= cut
