"""Chooses the words of a window, weighing what the encoder heard against what people say.

A window's errors are mostly far apart, so a list of whole hypotheses would be spent on their combinations. Instead
the window is split into slots at the spaces that the encoder is sure of, and each slot's words are chosen in steps:

1. Prefix beam search, guided by the lexicon, lists the spellings that fit the letter scores.
2. Respelling adds what those may stand for: "okay" for "o ca", a filler for "am".
3. The lexicon's trigrams keep the few that fit between the neighbouring slots.
4. The language model scores them all in one batch: each after the text so far, and followed by the next word.

Both models step over fillers, which would only part words that belong together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import accumulate, pairwise

import numpy as np

from speechapp.engine.kernels.workspace import Workspace
from speechapp.languages.rules import is_filler
from speechapp.recognition.ctc.language_model import LanguageModel, Tokens
from speechapp.recognition.ctc.lexicon import load_lexicon
from speechapp.recognition.ctc.paths import Alphabet, PathWord, beam_search, best_path, greedy_words, words_on_path
from speechapp.recognition.ctc.respelling import Respeller, Respelling, respelled
from speechapp.recognition.ctc.spotting import Phrase, Spot, phrase_path

CONTEXT_TOKENS = 24
MIN_SPACE_PROBABILITY = 0.999

Words = tuple[str, ...]
Spellings = dict[tuple[int, ...], float]  # letters → the log-probability that the encoder gives them


@dataclass(frozen=True)
class Weights:
    """Scores are natural logarithms. training/tune_search.py picks these."""

    language: float = 0.5
    lexicon: float = 0.3
    word_bonus: float = 0.5  # or the two models, which charge for every word, would prefer fewer
    lexicon_alone: float = 0.7  # stands in for both models until the shortlist is made
    beam: int = 24
    beam_threshold: float = 10.0  # how far below the best a prefix is pruned
    shortlist: int = 5
    shortlist_threshold: float = 7.0
    hint_surprise: float = 5.0  # neither model may find a hint more surprising than this
    hint_bonus: float = 0.3  # for each of its letters


WEIGHTS = Weights()


@dataclass(frozen=True)
class Hypothesis:
    letters: tuple[int, ...]  # as heard
    score: float  # all but the two models' part
    words: Words  # as the models read them: respelled, and without fillers
    respellings: tuple[Respelling, ...] = ()
    hint: Phrase | None = None


@dataclass(frozen=True)
class Choice:
    word: PathWord
    spelling: str | None = None


class Search:
    def __init__(self, alphabet: Alphabet, language: LanguageModel) -> None:
        self._alphabet, self._language, self._lexicon = alphabet, language, load_lexicon()
        self._weights = WEIGHTS
        self.respeller = Respeller(self._lexicon)

    def choose(
        self,
        scores: np.ndarray,
        boundaries: Sequence[int],
        spots: Sequence[Spot],
        earlier: Sequence[str],
        later: Sequence[str],
        work: Workspace,
    ) -> list[Choice]:
        """The words from the first boundary to the last, which come after `earlier` and probably before `later`."""
        before, after = _without_fillers(earlier), _without_fillers(later[:1])
        fillers = list(self.respeller.fillers(greedy_words(scores, self._alphabet), len(scores)))
        spans = list(pairwise(self._slot_edges(scores, boundaries, spots)))
        slots: list[list[Hypothesis]] = []
        for first, stop in spans:
            context = ("", "", *before, *(word for slot in slots for word in slot[0].words))[-2:]
            spellings = self._spellings(scores[first:stop], context)
            slot = self._hypotheses(spellings, context, [filler for at, filler in fillers if first <= at < stop])
            for spot in spots:
                if spot.phrase and spot.first == first:
                    hinted = self._hinted(spot.phrase, max(spellings.values()) - spot.shortfall)
                    slot = [*slot, hinted] if spot.shortfall else [hinted]
            slots.append(slot)
        chosen = self._rescore(self._shortlists(slots, before, after), before, after, work)
        return [choice for best, span in zip(chosen, spans, strict=True) for choice in self._timed(best, scores, *span)]

    def _slot_edges(self, scores: np.ndarray, boundaries: Sequence[int], spots: Sequence[Spot]) -> list[int]:
        """A spot is a slot of its own. Elsewhere, two words share one if they may really be one word."""
        space = np.exp(scores[:, self._alphabet.space])
        edges = {boundaries[0], boundaries[-1], *(edge for spot in spots for edge in (spot.first, spot.stop))}
        words = self.respeller.grouped(greedy_words(scores, self._alphabet, boundaries[0], boundaries[-1]))
        for before, after in pairwise(words):
            if 1 - np.prod(1 - space[before.stop : after.first]) > MIN_SPACE_PROBABILITY:
                edges.update(edge for edge in boundaries if before.stop <= edge <= after.first)
        return sorted(edge for edge in edges if not any(spot.first < edge < spot.stop for spot in spots))

    def _spellings(self, scores: np.ndarray, context: Words) -> Spellings:
        weights, alphabet = self._weights, self._alphabet
        spellings = beam_search(scores, alphabet, weights.beam, weights.beam_threshold, self._prior(context))
        if " ".join(word.text for word in greedy_words(scores, alphabet)) in map(alphabet.spell, spellings):
            return spellings
        # What needs respelling is often no word, and the lexicon has steered the beam away from it.
        # Without this second beam, the interview that respelling.py is measured on has 150 errors for 146.
        return beam_search(scores, alphabet, width=3, threshold=3.0) | spellings

    def _hypotheses(self, spellings: Spellings, context: Words, fillers: Sequence[Respelling]) -> list[Hypothesis]:
        """Every reading of these spellings, the likeliest after `context` first."""
        weights, alphabet = self._weights, self._alphabet
        hypotheses = []
        for letters, heard in spellings.items():
            for reading in self.respeller.readings(alphabet.spell(letters).split(), fillers):
                words = _without_fillers([respelling.text for respelling in reading])
                score = heard + weights.word_bonus * len(words) - sum(respelling.cost for respelling in reading)
                hypotheses.append(Hypothesis(letters, score, words, reading))
        best = {hypothesis.words: hypothesis for hypothesis in sorted(hypotheses, key=lambda each: each.score)}
        return sorted(best.values(), key=lambda hypothesis: -self._guess(hypothesis, context, ()))

    def _prior(self, context: Words) -> Callable[[str], float]:
        """What the lexicon makes of a text after `context`. The text's last word may be unfinished."""
        weights, lexicon = self._weights, self._lexicon

        @cache
        def of_whole_words(text: str) -> float:
            words = text.split()
            return weights.lexicon_alone * sum(lexicon.score(context, words)) + weights.word_bonus * len(words)

        def prior(text: str) -> float:
            whole, _, unfinished = text.rpartition(" ")
            return of_whole_words(whole) + weights.lexicon_alone * lexicon.log_start(unfinished)

        return prior

    def _hinted(self, phrase: Phrase, heard: float) -> Hypothesis:
        letters = sum(phrase.letters, ())
        bonus = self._weights.word_bonus * len(phrase.letters) + self._weights.hint_bonus * len(letters)
        return Hypothesis(letters, heard + bonus, tuple(map(self._alphabet.spell, phrase.letters)), hint=phrase)

    def _shortlists(self, slots: list[list[Hypothesis]], before: Words, after: Words) -> list[list[Hypothesis]]:
        """Each slot's best few between the best of its neighbours, and its hint."""
        weights, slots = self._weights, list(slots)
        for index, slot in enumerate(slots):
            left, right = _neighbours(slots, index)
            guesses = {each: self._guess(each, before + left, right + after) for each in slot}
            ranked = sorted(slot, key=guesses.__getitem__, reverse=True)
            least = guesses[ranked[0]] - weights.shortlist_threshold
            slots[index] = [
                each
                for rank, each in enumerate(ranked)
                if each.hint or (rank < weights.shortlist and guesses[each] > least)
            ]
        return slots

    def _rescore(self, slots: list[list[Hypothesis]], before: Words, after: Words, work: Workspace) -> list[Hypothesis]:
        weights, chosen = self._weights, [slot[0] for slot in slots]
        guesses = [self._tokens_of(guess) for guess in chosen]
        contests = [(index, each) for index, slot in enumerate(slots) for each in slot if len(slot) > 1]
        if not contests:
            return chosen
        starts = [0, *accumulate(map(len, guesses))]
        text = (*sum(guesses, ()), *self._tokens(after))
        texts = [text[: starts[i]] + self._tokens_of(each) + text[starts[i + 1] :][:1] for i, each in contests]
        all_odds = self._language.score(self._tokens(before)[-CONTEXT_TOKENS:], texts, work)
        best: dict[int, float] = {}
        for (index, each), odds in zip(contests, all_odds, strict=True):
            left, right = _neighbours(slots, index)
            score = (
                each.score
                + weights.language * self._expected(each, odds[starts[index] :].tolist(), len(self._tokens_of(each)))
                + weights.lexicon * self._fit(each, before + left, right + after)
            )
            if index not in best or score > best[index]:
                best[index], chosen[index] = score, each
        return chosen

    def _guess(self, hypothesis: Hypothesis, before: Words, after: Words) -> float:
        return hypothesis.score + self._weights.lexicon_alone * self._fit(hypothesis, before, after)

    def _fit(self, hypothesis: Hypothesis, before: Words, after: Words) -> float:
        """The lexicon's score for a hypothesis and the two words after it, which are all that it can affect."""
        odds = self._lexicon.score(before, hypothesis.words + after[:2])
        return self._expected(hypothesis, odds, len(hypothesis.words))

    def _expected(self, hypothesis: Hypothesis, odds: Sequence[float], length: int) -> float:
        """The sum of a model's log-probabilities, of which the first `length` are the hypothesis's own."""
        own = sum(odds[:length])
        return (max(own, -self._weights.hint_surprise) if hypothesis.hint else own) + sum(odds[length:])

    def _timed(self, hypothesis: Hypothesis, scores: np.ndarray, first: int, stop: int) -> list[Choice]:
        alphabet = self._alphabet
        if hypothesis.hint:
            return hinted_words(scores, hypothesis.hint, first, stop, alphabet)
        words = greedy_words(scores, alphabet, first, stop)
        if [word.text for word in words] != alphabet.spell(hypothesis.letters).split():
            path = best_path(scores[first:stop], hypothesis.letters, alphabet.blank)
            words = words_on_path(path, scores, alphabet, first)
        return [Choice(word) for word in respelled(words, hypothesis.respellings)]

    def _tokens_of(self, hypothesis: Hypothesis) -> Tokens:
        if hypothesis.hint:
            return sum(map(self._language.tokenize, hypothesis.hint.spellings), ())
        return self._tokens(hypothesis.words)

    def _tokens(self, words: Words) -> Tokens:
        written = (word.upper() if word in self._lexicon.acronyms else word for word in words)
        return sum(map(self._language.usual_tokens, written), ())


def _without_fillers(words: Sequence[str]) -> Words:
    return tuple(word for word in words if not is_filler(word))


def _neighbours(slots: Sequence[Sequence[Hypothesis]], index: int) -> tuple[Words, Words]:
    """The best guess at the words before a slot, and at those after it."""
    guesses = [slot[0].words for slot in slots]
    return sum(guesses[:index], ()), sum(guesses[index + 1 :], ())


def choose_greedily(
    scores: np.ndarray, boundaries: Sequence[int], spots: Sequence[Spot], alphabet: Alphabet
) -> list[Choice]:
    """The best letter of each frame, but for the spots, which are taken as they are."""
    choices: list[Choice] = []
    frame = boundaries[0]
    for spot in spots:
        if spot.phrase:
            choices += map(Choice, greedy_words(scores, alphabet, frame, spot.first))
            choices += hinted_words(scores, spot.phrase, spot.first, spot.stop, alphabet)
            frame = spot.stop
    return choices + [Choice(word) for word in greedy_words(scores, alphabet, frame, boundaries[-1])]


def hinted_words(scores: np.ndarray, phrase: Phrase, first: int, stop: int, alphabet: Alphabet) -> list[Choice]:
    """Times a phrase's words by its best path."""
    path, _ = phrase_path(scores[first:stop], phrase, alphabet)
    onsets = np.flatnonzero((path != alphabet.blank) & (path != np.concatenate([[alphabet.blank], path[:-1]])))
    starts = onsets[np.cumsum([0, *map(len, phrase.letters[:-1])])].tolist()
    choices = []
    for spelling, (start, end) in zip(phrase.spellings, pairwise([*starts, len(path)]), strict=True):
        parts = words_on_path(path[start:end].tolist(), scores, alphabet, first + start)
        sure = tuple(probability for part in parts for probability in part.letter_probabilities)
        word = replace(
            parts[0], text="".join(part.text for part in parts), stop=parts[-1].stop, letter_probabilities=sure
        )
        choices.append(Choice(word, spelling))
    return choices
