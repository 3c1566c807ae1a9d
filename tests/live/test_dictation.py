import pytest

from speechapp import Segment, Word
from speechapp.jobs.live.dictation import COMMANDS, Dictation, add_entry
from speechapp.jobs.live.history import as_text
from tests.live.driving import ROOT, run_command
from tests.live.scripted import as_bytes, speak


def dictate(text, **options):
    dictation, entries = Dictation(**options), []
    for part in text.split("|"):
        segment = Segment(tuple(Word(f" {word}", 0, 0, 1) for word in part.split()))
        dictation.partial(segment)
        add_entry(entries, dictation.final(segment))
    return as_text(entries).removesuffix("\n")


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


def test_verbatim_dictation_adds_no_capitals():
    assert dictate("yes period no", capitals=False) == "yes. no"


def test_it_is_off_by_default():
    audio = as_bytes(speak("good morning comma all new line one"))
    assert run_command("--stdin", input=audio).stdout == b"good morning comma all new line one\n"
    assert run_command("--stdin", "--dictation", input=audio).stdout == b"good morning, all\nOne\n"


def test_every_command_is_documented():
    manual = (ROOT / "docs" / "live.md").read_text(encoding="utf-8")
    assert [command for command in COMMANDS if f'"{command}"' not in manual] == []
