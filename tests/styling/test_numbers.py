import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from whisper_normalizer.english import EnglishTextNormalizer

from speechapp.audio import SAMPLE_RATE
from speechapp.text.numbers import write_numbers
from speechapp.text.words import StyledWord
from tests.styling.speaking import say, segments, written
from training.styling.corpus import label
from training.styling.spelling_out import cardinal

normalise = EnglishTextNormalizer()

WRITTEN = {
    "twenty twenty one": "2021",
    "nineteen eighty four": "1984",
    "two hundred and five": "205",
    "three point five percent": "3.5%",
    "twelve dollars and fifty cents": "$12.50",
    "March twenty third": "March 23rd",
}
ALSO_WRITTEN = {
    "eighteen oh three": "1803",
    "the nineteen sixties": "the 1960s",
    "two thousand and five": "2005",
    "forty thousand, two hundred": "40,200",
    "fifteen hundred men": "1500 men",
    "two point five million dollars": "$2.5 million",
    "zero point oh five": "0.05",
    "five per cent": "5%",
    "nine euros five cents": "€9.05",
    "ten dollars and a coffee": "$10 and a coffee",
    "twelve dollars, and fifty cents": "$12.50",
    "twenty one and thirty": "21 and 30",
    "twelve months": "12 months",
    "May first, twenty twenty.": "May 1st, 2020.",
    "the twenty first century": "the 21st century",
    "between ten and twenty": "between 10 and 20",
}
KEPT = ["no one", "one of them", "wait a second", "one two three", "three thirty", "oh seven nine"]
ALSO_KEPT = [
    "eleven thirty",
    "nineteen eighty four five",
    "ten o'clock",
    "a hundred and five",
    "a thousand times",
    "a thirty second delay",
    "you may first ask",
    "twelve and a half",
    "eleven twelfths",
    "fifty fifty",
    "fifteen twenty minutes",
    "twenty thirty people",
    "meet at fifteen thirty",
    "forty, fifty thousand",
    "two and twenty",
    "all three, seventeen",
    "her twenties",
    "between two hundred and three hundred",
    "at that point five left",
    "point five percent",
    "half past ten",
    "quarter to twelve",
    "three point twelve",
]


def with_digits(text):
    labelled = label(text)
    heard = say(" ".join(word.text.lower() for word in labelled))
    words = write_numbers([StyledWord(word, *style) for word, style in zip(heard, labelled, strict=True)])
    return " ".join(word.text + word.mark for word in words)


@pytest.mark.parametrize(("spoken", "digits"), (WRITTEN | ALSO_WRITTEN).items())
def test_numbers_are_written_as_digits_that_score_the_same(spoken, digits):
    assert with_digits(spoken) == digits
    assert normalise(digits) == normalise(spoken)


@pytest.mark.parametrize("spoken", KEPT + ALSO_KEPT)
def test_what_is_in_doubt_stays_in_words(spoken):
    assert with_digits(spoken) == spoken


def test_a_mark_parts_two_numbers():
    assert with_digits("He was twenty. One day he left.") == "He was 20. One day he left."


@settings(max_examples=300, derandomize=True)
@given(st.integers(10, 10**4) | st.integers(10, 10**13).filter(lambda value: value % 10**6))
def test_a_spelled_out_number_reads_back(value):
    assert with_digits(cardinal(value)).replace(",", "") == str(value)


@pytest.mark.parametrize(("spoken", "digits"), WRITTEN.items())
@pytest.mark.parametrize("sentence", ["{}", "the answer was {} in the end"])
def test_a_styled_number_has_the_times_of_its_spoken_words(punctuator, sentence, spoken, digits):
    words = say(sentence.format(spoken.lower()))
    [segment] = segments(punctuator, words)
    assert digits in segment.text
    [number] = (word for word in segment.words if any(map(str.isdigit, word.word)))
    said = [word for word in words if word.text in spoken.split()]
    assert (number.start, number.end) == (said[0].start / SAMPLE_RATE, said[-1].end / SAMPLE_RATE)


@pytest.mark.parametrize("spoken", KEPT)
def test_styling_leaves_doubtful_numbers_in_words(punctuator, spoken):
    assert not any(map(str.isdigit, written(punctuator, spoken)))


@pytest.mark.parametrize("window", range(1, 8))
def test_a_number_across_a_windows_edge_is_one_number(punctuator, window):
    assert written(punctuator, "there were two hundred and five people", window=window) == "There were 205 people."


@pytest.mark.parametrize("script", ["two hundred 0.6 and five", "two hundred and 0.6 five", "two 0.6 hundred and five"])
def test_a_breath_does_not_split_a_number(punctuator, script):
    assert written(punctuator, f"the room number is {script}") == "The room number is 205."


def test_a_hinted_name_is_no_number(punctuator):
    assert "Forty Two" in written(punctuator, "we met at cafe=Cafe forty=Forty two=Two today")
