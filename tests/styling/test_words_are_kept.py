"""Styling never changes what was said, fillers aside."""

from itertools import accumulate

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.ctc.styling.spans import MARKS, Span, words_in_span
from speechapp.text.numbers import NUMBER_WORDS
from speechapp.text.words import HeardWord
from tests.styling.speaking import say, segments, written

TEXTS = st.one_of(
    st.sampled_from(["i", "the", "london", "and", "point", "oh", "dollars", "cents", "percent", "march", "what"]),
    st.sampled_from(["um", "uh", "bbc", "tvs", "fbi's"]),
    st.sampled_from(sorted(NUMBER_WORDS)),
    st.text("abcxyz'", min_size=1, max_size=150),
    st.text("aéß-.7я語", min_size=1, max_size=8),
)


@st.composite
def heard_words(draw):
    count = draw(st.sampled_from([1, 2, 9, 80]))
    texts = draw(st.lists(TEXTS, min_size=count, max_size=count))
    steps = draw(st.lists(st.sampled_from([1, 320, 3000, 9000, 30_000]), min_size=2 * count, max_size=2 * count))
    times = list(accumulate(steps))
    return [HeardWord(text, *times[2 * i : 2 * i + 2], (0.5,) * len(text)) for i, text in enumerate(texts)]


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(TEXTS, min_size=1), st.integers(0, 99), st.sampled_from([1.0, np.nan, np.inf]))
def test_the_mask_keeps_the_words_whatever_the_logits(texts, seed, scale):
    texts = texts[: words_in_span(texts)]
    span, rng = Span.of(texts, [[1.0] * len(text) for text in texts], "."), np.random.default_rng(seed)
    styled = span.read(span.decode(lambda tokens, _: scale * rng.standard_normal((len(tokens), 63))), texts)
    assert [text.lower() for text, _ in styled] == texts
    assert {mark for _, mark in styled} <= set(MARKS)


@pytest.mark.slow
@settings(max_examples=25, deadline=None, derandomize=True)
@given(heard_words(), st.sampled_from([3, 12, 1000]))
def test_taking_the_styling_off_gives_back_the_words_and_their_times(punctuator, words, window):
    left = [word for word in words if word.text not in ("um", "uh")]
    for word in (word for segment in segments(punctuator, words, window=window) for word in segment.words):
        spoken = [heard for heard in left if heard.end / SAMPLE_RATE <= word.end]
        del left[: len(spoken)]
        assert (word.start, word.end) == (spoken[0].start / SAMPLE_RATE, spoken[-1].end / SAMPLE_RATE)
        if word.word.lower() not in [f" {spoken[0].text}{mark}" for mark in MARKS] or len(spoken) > 1:
            assert spoken[0].text in NUMBER_WORDS and word.word.lstrip(" $€")[0].isdigit()
    assert not left


def test_a_word_that_the_tokens_cannot_spell_passes_through(punctuator):
    assert written(punctuator, f"éclairs are {'very' * 20} good").startswith(f"éclairs are {'very' * 20} good")


def test_hints_keep_their_spelling(punctuator):
    text = written(punctuator, "iphone=iPhone apps can't use numba=Numba or london=london")
    assert text == "iPhone apps can't use Numba or london."


def test_a_lower_case_hint_may_start_a_sentence(punctuator):
    assert written(punctuator, "tachycardia=tachycardia is common") == "Tachycardia is common."


def test_a_hint_that_ends_in_a_mark_gets_no_second_one(punctuator):
    assert written(punctuator, "she works for acme=Acme inc=Inc.") == "She works for Acme Inc."


def test_verbatim_has_no_capitals_marks_or_digits():
    [segment] = segments(None, say("i paid twelve dollars for numba=Numba"))
    assert segment.text == "i paid twelve dollars for numba"
