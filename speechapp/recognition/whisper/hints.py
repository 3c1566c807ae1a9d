"""Hints, for Whisper. In a prompt they would turn up unspoken, so each is only tried where words like it were heard."""

from collections.abc import Sequence

from speechapp.recognition.whisper.search import Batch, Hypothesis
from speechapp.recognition.whisper.vocabulary import TokenWord, Vocabulary
from speechapp.text.hints import MIN_SIMILARITY, HintMatcher, Match
from speechapp.text.words import HeardWord

FREE_LETTERS = 3  # of a hint, that earn it no slack
FOLLOWING_TOKENS = 2  # are scored too, so that a hint has to account for all of the sound


def with_hints(
    words: Sequence[HeardWord],
    spelt: Sequence[TokenWord],
    matcher: HintMatcher,
    hypothesis: Hypothesis,
    batch: Batch,
    vocabulary: Vocabulary,
) -> list[HeardWord]:
    """`spelt` says which of the hypothesis's tokens each word has."""

    def is_likely(match: Match) -> bool:
        first, stop = spelt[match.first].first, spelt[match.stop - 1].stop
        following = hypothesis.tokens[stop : stop + FOLLOWING_TOKENS]
        heard = sum(hypothesis.log_probabilities[first : stop + len(following)])
        tokens = vocabulary.spelling(" " * spelt[match.first].spaced + match.phrase) + following
        return batch.log_likelihood(hypothesis, first, tokens) >= heard - match.slack(FREE_LETTERS)

    matches = sorted(matcher.matches([word.text for word in words], MIN_SIMILARITY), key=lambda match: -match.first)
    likely = {match for match in matches if match.similarity < 1 and is_likely(match)}
    return matcher.apply(words, likely.__contains__)
