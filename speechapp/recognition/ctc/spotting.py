"""Keyword spotting: finds the user's hints among the encoder's letter scores."""

import heapq
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from speechapp.recognition.ctc.paths import NEVER, Alphabet
from speechapp.text.hints import as_spoken, sounded

# A phrase is a candidate while its path scores no further below the best path than this. A long name may be heard
# far from its spelling and still be unlike anything else; a short one may not.
SLACK_PER_LETTER = 2.5
FREE_LETTERS = 2
MOST_SLACK = 26.0
SLACK_ON_THE_WAY = 9.0  # on top of that, so that a phrase can start badly
STRAY_SPACE = 1.5  # the cost of a space inside a word, as when "speechapp" is heard as "speech app"
BEAM = 64


@dataclass(frozen=True)
class Phrase:
    spellings: tuple[str, ...]  # a word each, as the user wrote them
    letters: tuple[tuple[int, ...], ...]  # what the encoder would hear for each


@dataclass(frozen=True)
class Spot:
    """A phrase that may have been said between two frames."""

    phrase: Phrase | None  # None: the window ended while one was under way
    first: int
    stop: int
    shortfall: float  # how far its best path scores below the best path of all
    spare: float  # the slack that it did not need


@dataclass(eq=False)
class Node:
    letter: int
    depth: int = 0
    children: dict[int, "Node"] = field(default_factory=dict)
    ends_word: bool = False
    past_first_word: bool = False
    phrase: Phrase | None = None

    @property
    def slack(self) -> float:
        return min(MOST_SLACK, SLACK_PER_LETTER * max(0, self.depth - FREE_LETTERS))


class HintSpotter:
    """The phrases, as a tree of letters. Spaces are not in it: the encoder splits and joins strange words at will."""

    def __init__(self, phrases: Sequence[str], alphabet: Alphabet, verbatim: bool = False) -> None:
        self._alphabet = alphabet
        self._root = Node(alphabet.blank)
        for phrase in (*phrases, *(f"{phrase}'s" for phrase in phrases if phrase[-1].isalpha())):
            self._add(as_spoken(phrase) if verbatim else phrase)

    def __bool__(self) -> bool:
        return bool(self._root.children)

    def _add(self, phrase: str) -> None:
        ids = self._alphabet.ids
        spellings: list[str] = []
        letters: list[tuple[int, ...]] = []
        for word in phrase.split():
            plain = "".join(c if c in ids else unicodedata.normalize("NFKD", c) for c in sounded(word))
            if any(c in ids and c != "'" for c in plain):
                spellings.append(word)
                letters.append(tuple(ids[c] for c in plain if c in ids))
            elif spellings:  # a dash between two words is written but not said
                spellings[-1] += f" {word}"
        node = self._root
        for count, word_letters in enumerate(letters, 1):
            for letter in word_letters:
                node = node.children.setdefault(letter, Node(letter, node.depth + 1))
                node.past_first_word |= count > 1
            node.ends_word = True
            node.past_first_word |= count < len(letters)
        if letters and node.phrase is None:
            node.phrase = Phrase(tuple(spellings), tuple(letters))

    def spot(self, scores: np.ndarray, boundaries: Sequence[int], exact: bool) -> list[Spot]:
        """The best spots that do not overlap, in order. Each starts and stops at a boundary between words."""
        blank, space = self._alphabet.blank, self._alphabet.space
        shortfalls = (scores.max(axis=1, keepdims=True) - scores).tolist()
        edges, spots = set(boundaries), []
        alive: dict[tuple[Node, bool], tuple[float, int]] = {}  # (node, in a blank) → (shortfall, first frame)
        for frame in range(boundaries[0], boundaries[-1] + 1):
            if frame in edges:
                spots += [
                    Spot(node.phrase, first, frame, shortfall, node.slack - shortfall)
                    for (node, _), (shortfall, first) in alive.items()
                    if node.phrase and shortfall <= (STRAY_SPACE * node.depth if exact else node.slack)
                ]
                alive[self._root, True] = (0.0, frame)
            if frame == boundaries[-1]:
                break
            cost = shortfalls[frame]
            if exact:
                cost = [-NEVER if value else 0.0 for value in cost]
            grown: dict[tuple[Node, bool], tuple[float, int]] = {}
            for (node, in_blank), (shortfall, first) in alive.items():
                stray = 0 if node.ends_word or not node.depth else STRAY_SPACE
                moves = [(node, True, min(cost[blank], cost[space] + stray))]
                moves += [(child, False, cost[i]) for i, child in node.children.items() if in_blank or i != node.letter]
                if not in_blank:
                    moves.append((node, False, cost[node.letter]))
                for there, blank_now, step in moves:
                    total = shortfall + step
                    if total <= there.slack + SLACK_ON_THE_WAY and total < grown.get((there, blank_now), (-NEVER,))[0]:
                        grown[there, blank_now] = (total, first)
            alive = dict(heapq.nsmallest(BEAM, grown.items(), key=lambda item: item[1][0] - item[0][0].slack))
        spots += [
            Spot(None, first, boundaries[-1], shortfall, NEVER)
            for (node, _), (shortfall, first) in alive.items()
            if node.past_first_word and node.children and shortfall <= node.slack
        ]
        chosen: list[Spot] = []
        for spot in sorted(spots, key=lambda spot: -spot.spare):
            if all(spot.stop <= other.first or other.stop <= spot.first for other in chosen):
                chosen.append(spot)
        return sorted(chosen, key=lambda spot: spot.first)
