"""Steers the transducer towards the user's hints.

Greedy decoding cannot take a token back, so a bonus for a hint's first token would spoil every word that merely starts
like it. Instead, wherever the words resemble a hint, the transducer is made to spell the hint over the same frames. The
hint wins if that is not much less likely than what it wrote.
"""

from collections.abc import Sequence
from functools import partial

from tokenizers import Tokenizer

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.transducer import Transducer
from speechapp.recognition.transducer.search import Token, log_likelihood
from speechapp.recognition.transducer.vocabulary import Vocabulary
from speechapp.text.hints import CLEARLY_HEARD, HintMatcher, Match
from speechapp.text.words import HeardWord

FREE_LETTERS = 3  # a hint no longer than this must be heard exactly


class HintBiaser:
    def __init__(
        self, phrases: Sequence[str], transducer: Transducer, vocabulary: Vocabulary, tokenizer: Tokenizer | None
    ) -> None:
        """With no tokenizer there is no steering: a hint is only spelled the user's way where it was heard exactly."""
        self._transducer, self._vocabulary, self._tokenizer = transducer, vocabulary, tokenizer
        self._matcher = HintMatcher(phrases)

    def apply(
        self, words: list[HeardWord], groups: Sequence[Sequence[Token]], frames: Frames, work: Workspace, exact: bool
    ) -> list[HeardWord]:
        """`groups` are the words' tokens."""
        is_likely = partial(self._is_likely, words, groups, frames, work)
        return self._matcher.apply(words, None if exact or not self._tokenizer else is_likely)

    def _is_likely(
        self,
        words: Sequence[HeardWord],
        groups: Sequence[Sequence[Token]],
        frames: Frames,
        work: Workspace,
        match: Match,
    ) -> bool:
        assert self._tokenizer
        is_clear = min(word.probability for word in words[match.first : match.stop]) >= CLEARLY_HEARD
        slack = match.slack(FREE_LETTERS) / (2 if is_clear else 1)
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
