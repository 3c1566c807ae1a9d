"""Joins the words of neighbouring windows, so that none is lost or doubled.

Both windows hear the words near a cut, at slightly different times and sometimes with different spellings. The first
window gives those before the cut. The second is searched for the place where they end.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from speechapp.recognition.windows import Window
from speechapp.text.words import HeardWord


@dataclass(frozen=True)
class Seam:
    """How the last window ended. Times are positions in the stream."""

    last: HeardWord | None = None  # the last word that was given
    beyond: tuple[HeardWord, ...] = ()  # those that it heard after the cut

    def join(self, window: Window, words: Sequence[HeardWord], time_error: int) -> tuple[list[HeardWord], "Seam"]:
        """The window's own words, at their places in the stream, and the next seam."""
        count = self._count_given(window, words, time_error)
        new = list(words[count:])
        if new and count and self.last and words[count - 1].end > window.offset(self.last.start):
            new[0] = replace(new[0], mark_before=words[count - 1].mark)  # it now knows what follows
        own = sum(_middle(word) < window.stop for word in new) if window.stop < len(window.samples) else len(new)
        placed, earliest = [], max(window.earliest, self.last.end if self.last else 0)
        for word in new:
            start, end = window.span(word.start, word.end)
            start = max(start, earliest)
            placed.append(replace(word, start=start, end=(earliest := max(end, start + 1))))
        return placed[:own], Seam(placed[own - 1] if own else self.last, tuple(placed[own:]))

    def _count_given(self, window: Window, words: Sequence[HeardWord], time_error: int) -> int:
        """How many of the words the last window gave. Times say roughly, and spellings settle it."""
        last, divide = self.last, min(window.first - time_error, window.offset(window.earliest))
        if last:
            edge = (last.end + self.beyond[0].start) // 2 if self.beyond else last.end
            divide = max(divide, window.offset(edge))

        def is_again(word: HeardWord, earlier: HeardWord | None) -> bool:
            if earlier is None or word.text.casefold() != earlier.text.casefold():
                return False
            return abs(word.start - window.offset(earlier.start)) <= 2 * time_error

        def misfit(count: int) -> float:
            cost = -time_error / 2 * sum(map(is_again, words[count:], self.beyond[:2]))
            if count:
                cost += max(0, _middle(words[count - 1]) - divide) - time_error * is_again(words[count - 1], last)
            return cost + (max(0, divide - _middle(words[count])) if count < len(words) else 0)

        return min(range(len(words) + 1), key=misfit)


def _middle(word: HeardWord) -> int:
    return (word.start + word.end) // 2
