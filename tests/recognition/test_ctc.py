"""The CTC algorithms against a count of every path."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speechapp.recognition.ctc.paths import Alphabet, PathWord, beam_search, best_path, greedy_words, log_softmax
from speechapp.recognition.ctc.seams import last_gap, same_gap

ALPHABET = Alphabet(("", " ", "a", "b"), blank=0)

random_scores = st.builds(
    lambda seed, frames: log_softmax(2 * np.random.default_rng(seed).standard_normal((frames, 4))),
    st.integers(0, 2**32 - 1),
    st.integers(1, 5),
)


def every_path(scores):
    for path in itertools.product(range(4), repeat=len(scores)):
        yield (
            path,
            ALPHABET.spell([letter for letter, _ in itertools.groupby(path)]),
            scores[range(len(scores)), path].sum(),
        )


@given(random_scores)
def test_a_wide_beam_sums_every_path(scores):
    expected = defaultdict(float)
    for _, text, score in every_path(scores):
        expected[" ".join(text.split())] += np.exp(score)
    found = beam_search(scores, ALPHABET, width=1000, threshold=200)
    assert {ALPHABET.spell(letters): np.exp(score) for letters, score in found.items()} == pytest.approx(expected)


@given(random_scores, st.sampled_from(["", "a", "aa", "ab", "a b"]))
def test_the_best_path_is_the_best_of_all_that_spell_the_text(scores, text):
    paths = {path: score for path, spelled, score in every_path(scores) if spelled == text}
    if paths:
        assert tuple(best_path(scores, [ALPHABET.ids[letter] for letter in text], 0)) == max(paths, key=paths.get)


def test_repeats_merge_unless_a_blank_parts_them():
    scores = log_softmax(9 * np.eye(4)[[0, 2, 2, 0, 2, 1, 1, 3, 0]])
    assert [(word.text, word.first, word.stop) for word in greedy_words(scores, ALPHABET)] == [
        ("aa", 1, 5),
        ("b", 7, 8),
    ]


def test_a_vocabulary_may_be_in_any_order():
    alphabet = Alphabet.from_vocabulary({"B": 0, "|": 1, "[UNK]": 2, "[PAD]": 3}, size=5, blank=3)
    assert alphabet.letters == ("b", " ", "", "", "")


@given(st.lists(st.integers(1, 30), min_size=2, max_size=20), st.integers(0, 600))
def test_a_cut_is_never_inside_a_word_nor_past_its_limit(lengths, limit):
    edges = np.cumsum(lengths).tolist()
    words = [PathWord("a", first, stop, (1.0,)) for first, stop in zip(edges[::2], edges[1::2], strict=False)]
    frames = max(limit, edges[-1])
    cut = last_gap(words, frames, limit)
    assert cut <= limit
    assert not any(word.first < cut < word.stop for word in words)
    assert same_gap(words, frames, cut) == cut
