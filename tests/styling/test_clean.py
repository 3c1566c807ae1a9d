import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp import Segment, Word
from speechapp.text.clean import clean

WORDS = "I the The the, m my wh- had very 7 two it's a. - um"


def segment(text):
    return Segment(tuple(Word(f" {word}", i, i + 0.9, 1) for i, word in enumerate(text.split())))


def cleaned(text, language=None):
    return " ".join(each.text for each in clean([segment(text)], language))


@pytest.mark.parametrize(
    ("said", "written"),
    [
        ("It is in the the kitchen.", "It is in the kitchen."),
        ("The the the cat, m my cat, left.", "The cat, my cat, left."),
        ("M my knee hurts.", "My knee hurts."),
        ("I, I, I think so.", "I think so."),
        ("It it's in my st stomach.", "It's in my stomach."),
        ("So I I'm not sure the, uh, the key fits.", "So I'm not sure the key fits."),
        ("I wen- I went to th-the shop.", "I went to the shop."),
        ("W-w-what did you wa- want?", "What did you want?"),
        ("I think I think it was in the, in the car.", "I think it was in the car."),
        ("It's a, it's the best.", "It's the best."),
        ("I was— I went home.", "I went home."),
        ("I know what to to do in the last few few days.", "I know what to do in the last few days."),
        ("I was, was going if the, if the bus came.", "I was going if the bus came."),
        ("We went to um London. Um no.", "We went to London. No."),
        ("We we had had twenty twenty.", "We had had twenty twenty."),
    ],
)
def test_stutters_false_starts_and_repeats_go(said, written):
    assert cleaned(said) == written


@pytest.mark.parametrize(
    "text",
    [
        "She had had a very very long day.",
        "It was really, really far far away.",
        "Call 5 5 5, one one two two, or the 2 the 2.",
        "No, no, bye bye, we flew to Bora Bora.",
        "If I touch it it hurts.",
        "I know that that is true.",
        "What it is is a lie.",
        "He came in in a hurry and gave her her book.",
        "It went on and on and on and on.",
        "I know, I know.",
        "Who did you talk to to get that?",
        "If you go, you go alone.",
        "That's what it is, it is true.",
        "You did, did you?",
        "So am I, I think.",
        "And more and more say that what I have done I have done well.",
        "The food was so so.",
        "That is it. It is over.",
        "I was, I think, so-so.",
        "Take vitamin d daily, or plan b because it works.",
        "It is spelled b a a r, and my ex explained it.",
        "The pre- and post-war years, 5 m more.",
        "Plan A a day later got a A.",
    ],
)
def test_what_was_meant_stays(text):
    assert cleaned(text) == text


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("de", "Die Frau, die die Katze hat, kommt um acht."),
        ("fr", "On a a."),
        ("en", "Es geht um Geld und um Macht."),
        ("en", "Comprei um livro ontem."),
        ("en", "Er bat um Hilfe."),
        ("en", "Er hat Hunger."),
    ],
)
def test_a_language_with_no_rules_is_left_alone(language, text):
    assert cleaned(text, language) == text


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=12))
def test_it_only_removes_and_keeps_every_number(words):
    kept = [word for each in clean([segment(" ".join(words))]) for word in each.words]
    assert all(word.word.strip(" ,.").lower() == words[int(word.start)].strip(",.").lower() for word in kept)
    assert [word.start for word in kept] == sorted({word.start for word in kept})
    assert {i for i, word in enumerate(words) if word in ("7", "two")} <= {word.start for word in kept}
