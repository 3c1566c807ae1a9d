import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Segment, Word
from speechapp.formats import markup
from speechapp.formats.retiming import with_text
from tests.formats.speech import said

WORDS = st.lists(st.sampled_from(["a", "cat", "Cat,", "sat", "on", "—", "élan"]), min_size=1, max_size=8).map(" ".join)


def spans(segment):
    return [(round(word.start, 2), round(word.end, 2)) for word in segment.words]


@given(old=WORDS, new=WORDS)
def test_any_correction_spells_the_text_in_order_between_its_neighbours(old, new):
    segments = [said("Before.", 0.6), said(old, 1), said("After.", 1 + 0.3 * len(old.split()))]
    segment = with_text(segments, 1, new)
    times = [segments[0].end, *(time for word in segment.words for time in (word.start, word.end)), segments[2].start]
    assert segment.text == new
    assert all(one <= other + 1e-9 for one, other in itertools.pairwise(times))


def test_capitals_and_marks_change_no_time():
    segment = said("well i think so")
    assert spans(with_text([segment], 0, "Well, I think so!")) == spans(segment)


def test_an_inserted_word_takes_part_of_the_pause():
    segment = Segment((Word(" I", 1, 1.2, 0.5), Word(" go", 3, 3.4, 0.5)))
    corrected = with_text([segment], 0, "So I will go now")
    assert spans(corrected) == [(0.7, 1), (1, 1.2), (1.2, 1.5), (3, 3.4), (3.4, 3.7)]
    assert [word.probability for word in corrected.words] == [1, 0.5, 1, 0.5, 1]


@pytest.mark.parametrize("text", ["A well-known\n\nfact", "A well-known lie.\n"])
def test_line_breaks_and_words_in_pieces_survive(text):
    words = Word(" A", 0, 1, 1), Word(" well", 1, 2, 1), Word("-known", 2, 3, 1), Word(" fact", 3, 4, 1)
    corrected = with_text([Segment(words)], 0, text)
    assert (corrected.text, spans(corrected)[-1]) == (text, (3, 4))


WORDS = ["one", "two,", "R&amp;D", "天気", "です。"]


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([*WORDS, " ", " ", "\n", "<i>", "</i>", r"{\fnArial Black}"]), max_size=8).map("".join),
    st.lists(st.sampled_from([*WORDS, " ", " "]), min_size=1, max_size=6).map("".join).map(markup.plain_text),
)
def test_a_corrected_cue_has_the_new_words_and_all_its_tags(old, text):
    new = markup.with_words(old, text)
    assert "".join(markup.plain_text(new).split()) == "".join(text.split())
    assert "\n" in new or markup.plain_text(new).split() == text.split()
    assert [new.count(tag) for tag in ("<i>", "</i>", "Arial")] == [old.count(tag) for tag in ("<i>", "</i>", "Arial")]
