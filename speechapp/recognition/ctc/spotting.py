"""Finds the user's hints among the encoder's letter scores: where the words resemble one, it scores its best path."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechapp.recognition.ctc.paths import Alphabet, best_path, greedy_words
from speechapp.text.hints import HintMatcher, as_spoken, letters_of

FREE_LETTERS = 2  # a hint no longer than this must be heard exactly
MIN_SIMILARITY = 0.5  # less than for a model that writes whole words: this one spells a strange name by ear
STRAY_SPACE = 1.5  # the cost of each word too many, as when "speechapp" is heard as "speech app"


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


class HintSpotter:
    def __init__(self, phrases: Sequence[str], alphabet: Alphabet) -> None:
        self._alphabet, self._matcher = alphabet, HintMatcher(phrases)
        self._openings = {
            letters_of("".join(words[:count])) for words in map(str.split, phrases) for count in range(1, len(words))
        }
        self._has_phrases = bool(phrases)

    def __bool__(self) -> bool:
        return self._has_phrases

    def spot(self, scores: np.ndarray, boundaries: Sequence[int], exact: bool) -> list[Spot]:
        """The best spots that do not overlap, in order. Each starts and stops at a boundary between words."""
        words = greedy_words(scores, self._alphabet, boundaries[0], boundaries[-1])
        firsts = [boundaries[bisect_right(boundaries, word.first) - 1] for word in words]
        stops = [boundaries[bisect_left(boundaries, word.stop)] for word in words]
        texts, ranked = [word.text for word in words], []
        for match in self._matcher.matches(texts, 1.0 if exact else MIN_SIMILARITY):
            phrase, first, stop = self._phrase(match.phrase), firsts[match.first], stops[match.stop - 1]
            if phrase.letters and stop - first >= frames_needed(phrase):
                shortfall = STRAY_SPACE * max(0, match.stop - match.first - len(phrase.letters))
                shortfall += phrase_path(scores[first:stop], phrase, self._alphabet)[1] if match.similarity < 1 else 0
                if (spare := match.slack(FREE_LETTERS) - shortfall) >= 0 or match.similarity == 1:
                    ranked.append((spare, Spot(phrase, first, stop, shortfall)))
        spots = [spot for _, spot in sorted(ranked, key=lambda each: -each[0])]
        under_way = (i for i in range(len(words)) if letters_of("".join(texts[i:])) in self._openings)
        chosen: list[Spot] = []
        for spot in (*spots, *(Spot(None, firsts[i], boundaries[-1], 0.0) for i in under_way)):
            if all(spot.stop <= other.first or other.stop <= spot.first for other in chosen):
                chosen.append(spot)
        return sorted(chosen, key=lambda spot: spot.first)

    def _phrase(self, text: str) -> Phrase:
        ids = self._alphabet.ids
        spellings: list[str] = []
        letters: list[tuple[int, ...]] = []
        for word in text.split():
            plain = "".join(c if c in ids else letters_of(c) for c in as_spoken(word))
            if any(c in ids and c not in " '" for c in plain):
                spellings.append(word)
                letters.append(tuple(ids[c] for c in plain if c in ids and c != " "))
            elif spellings:  # a dash between two words is written but not said
                spellings[-1] += f" {word}"
        return Phrase(tuple(spellings), tuple(letters))


def frames_needed(phrase: Phrase) -> int:
    """One for each letter, and a blank within each double letter."""
    letters = np.concatenate(phrase.letters)
    return len(letters) + int((letters[1:] == letters[:-1]).sum())


def phrase_path(scores: np.ndarray, phrase: Phrase, alphabet: Alphabet) -> tuple[np.ndarray, float]:
    """Its best path and that path's shortfall. A space counts as a blank: strange words are split at will."""
    heard = scores.copy()
    heard[:, alphabet.blank] = heard[:, [alphabet.blank, alphabet.space]].max(axis=1)
    path = np.array(best_path(heard, sum(phrase.letters, ()), alphabet.blank))
    return path, float((heard.max(axis=1) - heard[np.arange(len(path)), path]).sum())
