"""The shipped weights, on everyday sentences that are not in their training text."""

import re

import pytest

from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.segments import Segmenter
from speechapp.text.words import StyledWord
from tests.styling.speaking import TURN, say, written
from training.styling.corpus import label

EVERYDAY = {
    "where can i find a good dentist": "Where can I find a good dentist?",
    "could you water the plants while i'm away": "Could you water the plants while I'm away?",
    "my sister jennifer flies to portugal in october": "My sister Jennifer flies to Portugal in October.",
    "if the printer jams again 0.3 just turn it off": "If the printer jams again, just turn it off.",
    "the server is down 0.7 is anyone looking at it": "The server is down. Is anyone looking at it?",
    "please put the 0.8 boxes in the 0.6 garage": "Please put the boxes in the garage.",
    "well 0.2 i'm not sure that he will agree": "Well, I'm not sure that he will agree.",
}


@pytest.mark.parametrize(("script", "expected"), EVERYDAY.items())
def test_everyday_speech_reads_as_it_would_be_written(punctuator, script, expected):
    assert written(punctuator, script) == expected


@pytest.mark.parametrize(
    "text",
    [
        "We heard it on the BBC last Friday.",
        "The FBI's report came as a PDF.",
        "They sold two TVs in the UK.",
        "She led us to the man who ate it.",
    ],
)
def test_an_acronym_is_in_capitals(punctuator, text):
    assert written(punctuator, text.lower().rstrip(".")) == text


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("um 0.4 we can meet on friday", "We can meet on Friday."),
        ("i put it in the 0.3 uh 0.3 garage", "I put it in the garage."),
        ("we need twenty uh five chairs", "We need 25 chairs."),
        ("um 2 uh", ""),
    ],
)
def test_fillers_are_left_out_unless_verbatim(punctuator, script, expected):
    assert written(punctuator, script) == expected
    assert written(None, script).split() == [word.text for word in say(script)]


def test_another_language_keeps_its_um(punctuator):
    german, words = Segmenter(DecodingOptions(), ["de"], punctuator), say("er kommt um acht")
    (segment,) = german.advance(words, words[-1].end, TURN) + german.flush(TURN)
    assert re.findall(r"\w+", segment.text.lower()) == ["er", "kommt", "um", "acht"]


@pytest.mark.parametrize(
    ("text", "complete"),
    [
        ("I left the report on your desk this morning", True),
        ("It was late. We all went home", True),
        ("I left the report on your", False),
        ("It was late. When we got home", False),
    ],
)
def test_the_head_knows_a_complete_sentence(punctuator, text, complete):
    words = [StyledWord(say(word.text.lower())[0], *word) for word in label(f"{text}.")]  # as the decoder would
    assert punctuator.is_complete(words, TURN) == complete
