"""Pairs a script's words with those that were recognised, by how alike their letters are."""

import itertools
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from num2words import num2words
from rapidfuzz.distance import Indel

from speechapp.languages.codes import ENGLISH
from speechapp.recognition.alignment.anchors import find_anchors
from speechapp.text.readings import readings

MAX_PIECE_WORDS = 200
MAX_PIECE_CELLS = 40_000  # written words × heard words
MOST_PARTS = 16  # the words in which one may be said, as a telephone number is

# A pair gains one for each letter of its two sides, less these.
MISMATCH_COST = 2.5  # of a letter that the other side lacks, so that words which are 60% alike break even
MISHEARD_COST = 2.0  # the most that a pair can lose: two in a row are still cheaper than a gap, and three are not
GAP_COST = 5.0  # of passing over words on either side, however many
INNER_GAP_COST = 0.4  # for each end of a gap that is inside a sentence

ALIKE = 0.75  # the similarity from which a pair is evidence that the text is in the audio
CHANCE_LETTERS = 16  # a longer run of such pairs is no coincidence
LEAST_SHARE = 0.4  # of the letters between two such runs, for the pairs there to be believed
LEAST_DENSITY = 0.2  # and of the speech that those pairs span: any short sentence is there, a word at a time
LEAST_SHARE_OF_ALL = 0.2  # for the text to be this audio's at all
ENOUGH_LETTERS = 100  # or so many, where only a small part is shared

Spellings = tuple[str, ...]  # of one word: lower-case letters with no spaces, the likeliest first


class Pair(NamedTuple):
    """One of the two ranges has a single word."""

    written: range
    heard: range
    similarity: float


def spellings_of(word: str, language: str) -> Spellings:
    """Every script is put in Latin letters, and numbers in the language's words. Marks alone have none."""
    found = list(readings(word))
    if language != ENGLISH and re.search(r"\d", word):
        for kind in ("ordinal", "year", "cardinal"):
            with suppress(NotImplementedError, OverflowError):  # num2words lacks the language, or this form
                said = re.sub(r"\d{1,12}", lambda digits: num2words(int(digits[0]), lang=language, to=kind), word)  # noqa: B023
                found[:0] = readings(said)[:1]
    return tuple(dict.fromkeys(re.sub("[ ']", "", reading) for reading in found))


def match_words(written: Sequence[Spellings], heard: Sequence[Spellings], opens: Sequence[bool]) -> list[Pair]:
    """The pairs, in order; none if the two are different texts. `opens` says which written words begin a sentence."""
    anchors = find_anchors([word[0] for word in written], [word[0] for word in heard])
    pairs: list[Pair] = []
    for start, end in itertools.pairwise([(0, 0), *anchors, (len(written), len(heard))]):
        rows = _ends(range(start[0], end[0]), MAX_PIECE_WORDS)
        columns = _ends(range(start[1], end[1]), MAX_PIECE_CELLS // max(1, len(rows)))
        pairs += _best_pairs(rows, columns, written, heard, [*(opens[at] for at in rows), opens[end[0] % len(opens)]])
    return _without_coincidences(pairs, written, heard)


def _ends(indices: range, limit: int) -> list[int]:
    """A long piece means that the text and the audio differ for long, so only the ends of each are searched."""
    return list(indices) if len(indices) <= limit else [*indices[: limit // 2], *indices[-limit // 2 :]]


def _best_pairs(
    rows: list[int], columns: list[int], written: Sequence[Spellings], heard: Sequence[Spellings], opens: list[bool]
) -> list[Pair]:
    """Gotoh's alignment. Each cell has the best score that may go on with a pair, and the best that is in a gap."""
    Path = tuple[float, tuple]  # a score, and its pairs as a linked list
    nothing: Path = (float("-inf"), ())
    paired = [[nothing] * (len(columns) + 1) for _ in range(len(rows) + 1)]
    paired[0][0] = (0.0, ())
    gaps = [nothing] * (len(columns) + 1)
    for i, j in itertools.product(range(len(rows) + 1), range(len(columns) + 1)):
        edge, here = 0.0 if opens[i] else INNER_GAP_COST, paired[i][j]
        gaps[j] = max(gaps[j], gaps[j - 1] if j else nothing, (here[0] - GAP_COST - edge, here[1]), key=_score)
        score, before = paired[i][j] = max(here, (gaps[j][0] - edge, gaps[j][1]), key=_score)
        if i < len(rows) and j < len(columns):
            options = [(1, *group) for group in _groups(written[rows[i]], heard, columns, j)]
            options += [(count, 1, *rest) for count, *rest in _groups(heard[columns[j]], written, rows, i) if count > 1]  # type: ignore[misc]
            for down, across, gain, similarity in options:
                if score + gain > paired[i + down][j + across][0]:
                    pair = Pair(range(rows[i], rows[i] + down), range(columns[j], columns[j] + across), similarity)
                    paired[i + down][j + across] = score + gain, (before, pair)
    pairs, link = [], paired[-1][-1][1]
    while link:
        link, pair = link
        pairs.append(pair)
    return pairs[::-1]


def _score(path: tuple[float, tuple]) -> float:
    return path[0]


def _groups(
    word: Spellings, others: Sequence[Spellings], indices: list[int], first: int
) -> Iterator[tuple[int, float, float]]:
    """How many of the other side's words this one may stand for, with the gain and the similarity of each choice."""
    opening = len(others[indices[first]][0])
    for spelling in word:
        letters, last_distance = "", None
        for count, index in enumerate(indices[first : first + MOST_PARTS], start=1):
            letters += others[index][0]
            distance, size = Indel.distance(spelling, letters), len(spelling) + len(letters)
            if last_distance is None:
                yield 1, max(-MISHEARD_COST, size - MISMATCH_COST * distance), 1 - distance / size
            elif distance >= last_distance or index != indices[first] + count - 1:
                break
            elif distance <= (1 - ALIKE) * size and distance < Indel.distance(spelling, letters[opening:]):
                yield count, size - MISMATCH_COST * distance, 1 - distance / size  # both its ends bring it closer
            last_distance = distance


def _without_coincidences(pairs: list[Pair], written: Sequence[Spellings], heard: Sequence[Spellings]) -> list[Pair]:
    """Amid text that is not in the audio and speech that is not in the text, a word or two will agree by chance."""

    def evidence(some: list[Pair]) -> int:
        return sum(len(written[at][0]) for pair in some if pair.similarity >= ALIKE for at in pair.written)

    def room(start: tuple[int, int], end: tuple[int, int]) -> int:
        sides = written[start[0] : end[0]], heard[start[1] : end[1]]
        return min(sum(len(word[0]) for word in side) for side in sides)

    kept: list[Pair] = []
    doubtful: list[Pair] = []
    start, last = (0, 0), (len(written), len(heard))
    for run in [*_unbroken(pairs), []]:
        if run and evidence(run) <= CHANCE_LETTERS:
            doubtful += run
            continue
        end = (run[0].written.start, run[0].heard.start) if run else last
        spanned = heard[doubtful[0].heard.start : doubtful[-1].heard.stop] if doubtful else ()
        least = max(LEAST_SHARE * room(start, end), LEAST_DENSITY * sum(len(word[0]) for word in spanned))
        kept += (doubtful if evidence(doubtful) >= least else []) + run
        doubtful, start = [], (run[-1].written.stop, run[-1].heard.stop) if run else last
    return kept if evidence(kept) >= min(ENOUGH_LETTERS, LEAST_SHARE_OF_ALL * room((0, 0), last)) else []


def _unbroken(pairs: list[Pair]) -> list[list[Pair]]:
    runs: list[list[Pair]] = []
    for pair in pairs:
        if not runs or (runs[-1][-1].written.stop, runs[-1][-1].heard.stop) != (pair.written.start, pair.heard.start):
            runs.append([])
        runs[-1].append(pair)
    return runs
