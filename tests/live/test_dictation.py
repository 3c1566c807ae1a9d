import itertools
from dataclasses import replace

import pytest

from speechapp import Segment, Word
from speechapp.jobs.live.saved_runs import find_run
from speechapp.recognition.options import DecodingOptions
from speechapp.text import dictation
from speechapp.text.dictation import COMMANDS
from tests.live.driving import ROOT, as_text, records, run_command, saved_texts, wait_until
from tests.live.scripted import as_bytes, speak


def segments_of(text):
    """A `|` ends a segment, and a `~` is a pause within one."""
    clock = itertools.count()
    for part in text.split("|"):
        timed = [(word, next(clock)) for word in part.split()]
        yield Segment(tuple(Word(f" {word}", at / 2, at / 2 + 0.4, 1) for word, at in timed if word != "~"))


def dictate(text, **options):
    return as_text(dictation.dictate(segments_of(text), **options)).removesuffix("\n")


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("Hello comma how are you question mark.", "Hello, how are you?"),
        ("Hello, comma, Anna. Full stop. it works, exclamation point", "Hello, Anna. It works!"),
        ("Dear Anna comma new line thank you.", "Dear Anna,\nThank you."),
        ("The end. New paragraph. | next one", "The end.\n\nNext one"),
        ("Are you there. | Question mark. | good", "Are you there? Good"),
        ("One. | New line, two.", "One.\nTwo."),
        ("A new question, in line with the mark.", "A new question, in line with the mark."),
        ("Comma.", ","),
    ],
)
def test_commands_become_marks_in_place_of_the_guessed_ones(heard, written):
    assert dictate(heard) == written


@pytest.mark.parametrize(
    "text",
    [
        "The trial period ends on Friday.",
        "We offer a free trial period.",
        "It was a very long period.",
        "You have a 30-day period to reply.",
        "You have a two week period to reply.",
        "Sales fell during that period.",
        "Their blue period lasted four years.",
        "It was one more period of calm.",
        "The car came to a full stop.",
        "He was screened for colon cancer.",
        "We are starting a new line of shoes.",
        "She likes the Oxford comma.",
        "There is a big question mark over it.",
        "Try not to scratch that.",
        "It has a literal meaning.",
        "The Renaissance period was long.",
        "The Renaissance period, I think, was long.",
        "They say the Meiji period changed everything.",
        "It was built during the Edo period.",
        "Our onboarding period takes a month.",
    ],
)
def test_a_command_that_is_part_of_the_sentence_keeps_its_word(text):
    assert dictate(text) == text


@pytest.mark.parametrize(
    ("heard", "written"),
    [
        ("This is the trial period period thanks", "This is the trial period. Thanks"),
        ("They won the trial ~ period", "They won the trial."),
        ("Thanks for your time period", "Thanks for your time."),
        ("See you next week period is that fine question mark", "See you next week. Is that fine?"),
        ("It took too long period of course", "It took too long. Of course"),
        ("A price commer two dates", "A price, two dates"),
        ("We crossed the Atlantic period then we slept", "We crossed the Atlantic. Then we slept"),
        ("I went to the store period", "I went to the store."),
        ("I like that period", "I like that."),
        ("Type literal comma here period", "Type comma here."),
        ("Literal new line is a command.", "New line is a command."),
        ("Hello. Comma. How are you? Question mark. New-line. Bye, full-stop.", "Hello, how are you?\nBye."),
        ("Hello. | Comma. | Anna is here.", "Hello, Anna is here."),
        ("Come on Monday. | Scratch that. | come on Friday.", "Come on Friday."),
        ("Hello period come on Monday scratch that come on Friday", "Hello. Come on Friday"),
        ("Hello period come on Monday period | Scratch that. | Bye.", "Hello. Bye."),
        ("One. | Two. | Three. | Scratch that. Scratch that.", "One."),
        ("Let us meet | on Monday. | Scratch that. | On Friday.", "Let us meet on Friday."),
        ("Scratch that.", ""),
    ],
)
def test_commands_are_obeyed_where_they_are_meant(heard, written):
    assert dictate(heard) == written


@pytest.mark.parametrize(
    ("heard", "printed"),
    [
        ("Good morning. | Period.", ["Good morning."]),
        ("Good morning. | Period. how are you? | Question mark. New line.", ["Good morning.", "How are you?", "\n"]),
    ],
)
def test_a_mark_that_the_model_guessed_is_not_printed_twice(heard, printed):
    dictating = dictation.Dictation()
    assert [step.text for segment in segments_of(heard) for step in dictating.final(segment)] == printed


def test_a_word_of_another_language_is_no_command():
    [segment] = segments_of("Vamos a comer algo ~ comma ~ sí new line")
    [written] = dictation.dictate([replace(segment, language="es")])
    assert written.text == "Vamos a comer algo, sí\n"


def test_a_partial_changes_nothing():
    first, guess, second = segments_of("One. | scratch that two comma | Three.")
    dictating = dictation.Dictation()
    dictating.final(first)
    assert dictating.partial(guess).text == "Two,"
    dictating.final(second)
    assert dictating.written == [first, second]


def test_scratch_that_is_appended_and_printed_finals_stand():
    audio = as_bytes(speak("good morning period | the boats | scratch that | we walked"))
    printed = records(run_command("--stdin", "--dictation", "--jsonl", input=audio).stdout)
    assert [each.get("text", each["type"]) for each in printed if each["type"] in ("final", "scratch")] == [
        "good morning.",
        "The boats",
        "scratch",
        "We walked",
    ]
    assert "The boats" in find_run("last").path.read_text()
    assert saved_texts() == ["good morning.", "We walked"]


def test_the_commands_are_hinted_but_not_saved_as_the_users_hints(begin, engine, talker):
    run = begin(talker, dictation=True, decoding=DecodingOptions(hints=("Anna",)))
    wait_until(lambda: engine.opened)
    assert {"Anna", "comma", "scratch that"} <= set(engine.opened[0].hints)
    assert run.saved.read()[0].options["hints"] == ["Anna"]


def test_verbatim_dictation_adds_no_capitals():
    assert dictate("yes period no", capitals=False) == "yes. no"


def test_it_is_off_by_default():
    audio = as_bytes(speak("good morning comma all new line one"))
    assert run_command("--stdin", input=audio).stdout == b"good morning comma all new line one\n"
    assert run_command("--stdin", "--dictation", input=audio).stdout == b"good morning, all\nOne\n"


def test_every_command_is_documented():
    manual = (ROOT / "docs" / "dictate.md").read_text(encoding="utf-8")
    assert [command for command in COMMANDS if f'"{command}"' not in manual] == []
