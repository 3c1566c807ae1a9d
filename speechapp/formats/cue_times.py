"""When each cue comes and goes. Times are whole milliseconds."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# These two are multiples of 10, so that they hold in ASS's hundredths too.
SHORTEST_MS = 840  # 5/6 s
GAP_MS = 90  # two frames, at 23.976 a second or more
LONGEST_MS = 7000
COMFORTABLE_MS = 1000  # the shortest cue, where there is room
LINGER_MS = 300  # a cue outlasts its last word by this much, where there is room
MOST_EARLY_MS = 300  # a cue that would be too short may come so long before its first word
MOST_LATE_MS = 3000  # or keep the next waiting. Past this, as when many talk at once, being in step matters more


class CueContent(NamedTuple):
    """What a cue shows."""

    start: int
    end: int
    reading: int  # how long it takes to read


def reading_time(characters: int, cps: float) -> int:
    return 10 * math.ceil(min(LONGEST_MS / 10, 100 * characters / cps))


def cue_times(
    contents: Sequence[CueContent], most_late: int = MOST_LATE_MS, longest: float = LONGEST_MS
) -> Iterator[tuple[int, int]]:
    """Each cue starts with its first word, and stays into the silence after it until it can be read."""
    free = 0
    for index, content in enumerate(contents):
        is_last = index + 1 == len(contents)
        start = max(content.start, free)
        limit = content.end + start + LONGEST_MS if is_last else contents[index + 1].start - GAP_MS
        if most_late:
            start = min(start, max(free, content.start - MOST_EARLY_MS, limit - SHORTEST_MS))
        wanted = max(content.end + LINGER_MS, start + COMFORTABLE_MS, start + content.reading)
        needed = max(
            min(start + SHORTEST_MS, limit + most_late), start + min(content.end - content.start, SHORTEST_MS) // 2
        )
        end = max(int(min(wanted, limit, start + longest)), needed, start + 10)
        yield start, end
        free = end + GAP_MS
