"""What the bridge is told about each word of a passage. Training makes its inputs with the same functions."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from speechapp.text.words import SENTENCE_ENDS

Tokenize = Callable[[str], Sequence[int]]

START_TOKEN = 50256  # GPT-2's <|endoftext|>, which comes before a text
MOST_TOKENS = 128
STATE_DEPTH = 4  # layers of the language model that the bridge reads through
# A pause fills these steps one after another. Its length tells little once it would close a segment anyway.
PAUSE_STEPS = np.array([0.0, 0.04, 0.08, 0.12, 0.2, 0.3, 0.45, 0.6, 0.8, 1.0, 1.2], np.float32)


@dataclass(frozen=True)
class WordFeatures:
    """A word as the language model reads it."""

    tokens: tuple[int, ...]
    cues: tuple[float, ...]


def read_word(text: str, tokenize: Tokenize) -> WordFeatures:
    """The tokenizer's vocabulary doubles as a dictionary of names.

    It was built by merging the most frequent pieces first, so a common spelling has few tokens, and low ones:
    " London" is one token and " london" is two. The language model reads the spelling that it knows best.
    """
    spellings = [tuple(tokenize(spelling)) for spelling in (text, text.capitalize(), text.upper())]
    rarities = [len(tokens) + math.log(max(max(tokens), 256) / START_TOKEN) / 6 for tokens in spellings]
    lower, capital, upper = rarities
    # A capital must win by a margin, because every word has one at the start of a sentence.
    best = int(np.argmin([lower, capital + 0.08, upper + 0.3]))
    differences = [math.tanh(gain * (lower - other)) for other in (capital, upper) for gain in (1, 8)]
    cues = (*(min(rarity, 4) - 1 for rarity in rarities), *differences, float(best == 1), float(best == 2))
    return WordFeatures(spellings[best], cues)


def join_tokens(words: Sequence[Sequence[int]]) -> tuple[list[int], list[int]]:
    """The language model's input for fewer than MOST_TOKENS words, and the index of each word's last token.

    If the words do not fit, the longest lose their first tokens.
    """
    longest = min(max(map(len, words)), MOST_TOKENS)
    while sum(min(len(word), longest) for word in words) >= MOST_TOKENS:
        longest -= 1
    tokens, ends = [START_TOKEN], []
    for word in words:
        tokens += word[-longest:]
        ends.append(len(tokens) - 1)
    return tokens, ends


def passage_cues(
    word_cues: ArrayLike, probabilities: ArrayLike, pauses: ArrayLike, marks_before: Sequence[str], flushed: bool
) -> NDArray[np.float32]:
    """One row for each word. `pauses` are the seconds after each; the last is only a lower bound.

    `marks_before` are the marks before the first few words, as far as they have been decided.
    """
    steps = np.clip((np.asarray(pauses)[:, None] - PAUSE_STEPS[:-1]) / np.diff(PAUSE_STEPS), 0, 1)
    ending = np.zeros((len(steps), steps.shape[1] + 2))
    ending[-1] = (*(steps[-1] * (not flushed)), not flushed, flushed)
    steps[-1] = 0
    decided = np.zeros((len(steps), 3))
    for i, mark in enumerate(marks_before):
        decided[i, 2 if mark in SENTENCE_ENDS else int(mark == ",")] = 1
    doubt = 1 - np.asarray(probabilities)[:, None]
    return np.hstack([np.asarray(word_cues), doubt, steps, ending, decided], dtype=np.float32)
