"""Steers the transducer towards the user's hints.

Greedy decoding cannot take a token back, so a bonus for a hint's first token would spoil every word that merely starts
like it. Instead, wherever the words resemble a hint, the transducer is made to spell the hint over the same frames. The
hint wins if that is not much less likely than what it wrote.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np
from tokenizers import Tokenizer

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.transducer import Transducer
from speechapp.recognition.transducer.search import Token, log_likelihood
from speechapp.recognition.transducer.vocabulary import Vocabulary
from speechapp.text.hints import sounded
from speechapp.text.words import HeardWord

LEAST_SIMILARITY = 0.6  # of the letters
SHORTLIST = 2  # hints that are tried at one place
EXTRA_WORDS = 2  # a strange word may be written as several
# How much less likely a hint may be, in nats. The model has never seen most names, so each letter costs it something.
# A long name may be heard far from its spelling and still be unlike anything else; a short one may not.
SLACK_PER_LETTER = 2.5
FREE_LETTERS = 3
MOST_SLACK = 24.0
SURE = 0.9  # words with this probability were heard clearly, and leave a hint only SURE_SHARE of its slack
SURE_SHARE = 0.5


@dataclass(frozen=True)
class Match:
    phrase: str
    first: int  # words
    stop: int
    similarity: float


class HintBiaser:
    def __init__(
        self, phrases: Sequence[str], transducer: Transducer, vocabulary: Vocabulary, tokenizer: Tokenizer | None
    ) -> None:
        """With no tokenizer there is no steering: a hint is only spelled the user's way where it was heard exactly."""
        self._transducer, self._vocabulary, self._tokenizer = transducer, vocabulary, tokenizer
        self._phrases: dict[str, str] = {}  # by their letters
        for phrase in (*phrases, *(f"{phrase}'s" for phrase in phrases if phrase[-1].isalpha())):
            self._phrases.setdefault(letters_of(phrase), phrase)
        self._phrases.pop("", None)
        self._letters = list(self._phrases)
        self._lengths = np.array([len(letters) for letters in self._letters])
        self._most_words = max(len(phrase.split()) for phrase in phrases) + EXTRA_WORDS
        holders = defaultdict(list)
        for index, letters in enumerate(self._letters):
            for pair in set(pairwise(letters)):
                holders[pair].append(index)
        self._holders = {pair: np.array(indices) for pair, indices in holders.items()}

    def apply(
        self, words: list[HeardWord], groups: Sequence[Sequence[Token]], frames: Frames, work: Workspace, exact: bool
    ) -> list[HeardWord]:
        """`groups` are the words' tokens."""
        matches = self._matches(words, exact or not self._tokenizer)
        chosen: list[Match] = []
        for match in sorted(matches, key=lambda match: (-match.similarity, -len(match.phrase))):
            free = all(match.stop <= other.first or other.stop <= match.first for other in chosen)
            if free and (match.similarity == 1 or self._is_likely(match, words, groups, frames, work)):
                chosen.append(match)
        for match in sorted(chosen, key=lambda match: -match.first):
            words[match.first : match.stop] = respelled(words[match.first : match.stop], match.phrase)
        return words

    def _matches(self, words: Sequence[HeardWord], exact: bool) -> Iterator[Match]:
        spoken = [letters_of(word.text) for word in words]
        for first in range(len(words)):
            for stop, heard in enumerate(accumulate(spoken[first : first + self._most_words]), first + 1):
                if heard in self._phrases:
                    yield Match(self._phrases[heard], first, stop, 1.0)
                elif not exact:
                    for letters in self._resembling(heard):
                        if (similarity := shared_letters(heard, letters)) >= LEAST_SIMILARITY:
                            yield Match(self._phrases[letters], first, stop, similarity)

    def _resembling(self, heard: str) -> list[str]:
        """The hints that share the most pairs of letters with it."""
        holders = [self._holders[pair] for pair in set(pairwise(heard)) if pair in self._holders]
        if not holders:
            return []
        shares = 2 * np.bincount(np.concatenate(holders), minlength=len(self._letters)) / (self._lengths + len(heard))
        best = np.argsort(-shares, kind="stable")[:SHORTLIST]
        return [self._letters[index] for index in best if shares[index] >= LEAST_SIMILARITY / 3]

    def _is_likely(
        self,
        match: Match,
        words: Sequence[HeardWord],
        groups: Sequence[Sequence[Token]],
        frames: Frames,
        work: Workspace,
    ) -> bool:
        assert self._tokenizer
        slack = min(MOST_SLACK, SLACK_PER_LETTER * (len(letters_of(match.phrase.removesuffix("'s"))) - FREE_LETTERS))
        if min(word.probability for word in words[match.first : match.stop]) >= SURE:
            slack *= SURE_SHARE
        if slack <= 0:
            return False
        written = [token for group in groups[match.first : match.stop] for token in group]
        while self._vocabulary.is_mark(written[-1]):
            written.pop()
        span = frames[written[0].frame : written[-1].frame + max(1, written[-1].duration)]

        def likelihood(spelling: Sequence[int]) -> float:
            return log_likelihood(self._transducer, span, written[0].prediction, spelling, work)

        hinted = self._tokenizer.encode(match.phrase, add_special_tokens=False).ids
        return likelihood([token.id for token in written]) - likelihood(hinted) <= slack


def letters_of(text: str) -> str:
    """How it sounds, with no accents: "Zoë" and "Zoe" are the same."""
    return "".join(
        letter for letter in unicodedata.normalize("NFD", sounded(text)) if letter.isalpha() or letter == "'"
    )


def shared_letters(heard: str, hinted: str) -> float:
    """Their longest common subsequence, over their mean length. difflib is greedy, and misses much of it in names."""
    longest = [0] * (len(hinted) + 1)  # in common with each beginning of the hint
    for letter in heard:
        before = longest.copy()
        for index, other in enumerate(hinted):
            longest[index + 1] = before[index] + 1 if letter == other else max(longest[index], before[index + 1])
    return 2 * longest[-1] / (len(heard) + len(hinted))


def respelled(words: Sequence[HeardWord], phrase: str) -> list[HeardWord]:
    """The phrase in their place. Where it has another number of words, they share the time by their lengths."""
    parts, start, length = phrase.split(), words[0].start, words[-1].end - words[0].start
    edges = [start + length * done // len("".join(parts)) for done in (0, *accumulate(map(len, parts)))]
    times = [(word.start, word.end) for word in words] if len(parts) == len(words) else pairwise(edges)
    sureness = min(word.probability for word in words)
    hinted = [HeardWord(part, *span, (sureness,) * len(part), part) for part, span in zip(parts, times, strict=True)]
    last = hinted[-1].text.removesuffix(words[-1].mark) or hinted[-1].text  # "Inc." at the end of a sentence
    return [*hinted[:-1], replace(hinted[-1], text=last, mark=words[-1].mark)]
