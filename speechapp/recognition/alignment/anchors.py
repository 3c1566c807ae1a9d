"""Places where the text and the audio plainly agree. They cut a long alignment into short ones."""

from collections.abc import Iterator

import numpy as np

RUN = 4  # words in a row: three, such as "one of the", often agree by chance


def find_anchors(written: list[str], heard: list[str]) -> Iterator[tuple[int, int]]:
    """The middle of each run of words that was heard exactly as the text has it, as an index in each, in order."""
    ids: dict[tuple[str, ...], int] = {}

    def runs(words: list[str]) -> np.ndarray:
        return np.array([ids.setdefault(tuple(words[i : i + RUN]), len(ids)) for i in range(len(words) - RUN + 1)])

    for in_audio, in_text in common_subsequence(runs(heard), runs(written)):
        yield in_text + RUN // 2, in_audio + RUN // 2


def common_subsequence(a: np.ndarray, b: np.ndarray, a_start: int = 0, b_start: int = 0) -> Iterator[tuple[int, int]]:
    """The index pairs of a longest common subsequence, by Hirschberg's method, in linear memory.

    Taking the longest matching stretch first, as difflib does, would pair a passage with the wrong repetition of it.
    """
    if len(a) == 1:
        yield from ((a_start, b_start + int(index)) for index in np.flatnonzero(b == a[0])[:1])
    elif len(a) and len(b):
        half = len(a) // 2
        cut = int(np.argmax(_common_lengths(a[:half], b) + _common_lengths(a[half:][::-1], b[::-1])[::-1]))
        yield from common_subsequence(a[:half], b[:cut], a_start, b_start)
        yield from common_subsequence(a[half:], b[cut:], a_start + half, b_start + cut)


def _common_lengths(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """How much `a` has in common with each prefix of `b`."""
    lengths = np.zeros(len(b) + 1, np.int32)
    for item in a:
        lengths[1:] = np.maximum.accumulate(np.maximum(lengths[1:], lengths[:-1] + (b == item)))
    return lengths
