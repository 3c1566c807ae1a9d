"""The search and the hints, on letter scores made to order."""

import numpy as np
import pytest

from speechapp import Recognizer, SpeechappError
from speechapp.models.catalogue import BUILT_IN
from speechapp.models.loading import load_network
from speechapp.recognition.ctc.model import CtcModel
from speechapp.text.hints import MOST_HINTS, read_hints
from tests.clips import RATE, samples_of


def letter_scores(recognizer, script):
    """Three frames a letter. "[ab]" is a doubt: a, or nearly as likely b; "_" in one stands for no letter.

    "~" is a quarter of a second with no letter.
    """
    frames = []
    for index, part in enumerate(script.replace("~", "____").replace("]", "[").split("[")):
        for choices in [part] if index % 2 else part:
            frames += [choices, "_", "_"]
    logits = np.full((len(frames) + 20, len(recognizer.letters)), -25, np.float32)
    for frame, choices in enumerate(["_"] * 10 + frames + ["_"] * 10):
        for rank, letter in enumerate(choices):
            logits[frame, recognizer.letters.index("") if letter == "_" else recognizer.letters.index(letter)] = -rank
    return logits


@pytest.fixture
def hear(base_recognizer, monkeypatch):
    model = CtcModel(load_network(BUILT_IN["base"]))
    scripted = Recognizer.around(model)

    def hear(script, **options):
        logits = letter_scores(base_recognizer, script)
        monkeypatch.setattr(model, "logits", lambda window, work, gate: logits)
        time = np.arange(320 * len(logits))
        return scripted.transcribe(np.sin(time / 5) * np.sin(time / 900) ** 4, **options).text

    return hear


@pytest.mark.parametrize(
    ("script", "greedy", "searched"),
    [
        ("he was very tir[ie]d that night", "he was very tirid that night", "he was very tired that night"),
        ("a cup of [st]ea and some milk", "a cup of sea and some milk", "a cup of tea and some milk"),
        ("we sailed across the [ts]ea", "we sailed across the tea", "we sailed across the sea"),
        ("they went home to[ _]gether", "they went home to gether", "they went home together"),
        ("she opened[_ ]the door", "she openedthe door", "she opened the door"),
    ],
)
def test_the_language_model_settles_doubts(hear, script, greedy, searched):
    assert hear(script, verbatim=True, greedy=True) == greedy
    assert hear(script, verbatim=True) == searched


@pytest.mark.parametrize(
    ("script", "meant"),
    [
        ("we can do it to day or to morrow", "we can do it today or tomorrow"),
        ("are you going out to night", "are you going out tonight"),
        ("o ca ~ what shall we do next", "okay what shall we do next"),
        ("does that sound oke", "does that sound okay"),
        ("that is o k with me", "that is okay with me"),
        ("we saw it on the b b c", "we saw it on the bbc"),
        ("we start at ten a m ~~", "we start at ten am"),
        ("so ~ am ~~ we should start", "so um we should start"),
        ("it is in the ~ a ~~ the kitchen", "it is in the uh the kitchen"),
    ],
)
def test_what_the_encoder_spells_by_ear_is_respelled(hear, script, meant):
    assert hear(script, verbatim=True) == meant
    assert hear(script, verbatim=True, greedy=True) == " ".join(script.replace("~", "").split())


@pytest.mark.parametrize(
    "script",
    [
        "it changes from day to day",
        "a man came to the door",
        "i have a ~ cat and a car",
        "yes here i am ~~",
        "what am i to do",
        "we start at ten am ~~",
        "let us go with plan a ~~",
        "it is spelled j ~ a ~ m ~ e ~ s",
        "oh can you come",
        "i know ~~",
    ],
)
def test_real_words_that_look_like_those_stay(hear, script):
    assert hear(script, verbatim=True) == " ".join(script.replace("~", "").split())


def test_conversation_is_written_without_its_fillers(hear):
    assert hear("am ~~ we saw it on t v to day") == "We saw it on TV today."


def test_the_language_model_never_overrules_what_was_clearly_said(hear):
    assert hear("a cup of sea and some zorbles", verbatim=True) == "a cup of sea and some zorbles"


@pytest.mark.parametrize(
    ("script", "hint", "written"),
    [
        ("we wrote it in numb[oa] last year", "Numba", "in Numba last"),
        ("we use speech app at work", "speechApp", "use speechApp at"),
        ("ask g p t four about it", "GPT-4", " GPT-4 about"),
        ("this is zoe's new book", "Zoë", " Zoë's new"),
        ("we met anna kare[mn]ina there", "Anna Karenina", "met Anna Karenina there"),
    ],
)
def test_a_hint_is_favoured_and_written_as_given(hear, script, hint, written):
    assert written in hear(script, hints=[hint, "Kubernetes"])


def test_a_hint_is_not_forced_on_other_words(hear):
    script = "the number of annual cars"
    assert hear(script, hints=["Numba", "Ann", "Anna Karenina", "car"], verbatim=True) == script


@pytest.mark.parametrize(
    ("script", "hint", "written"),
    [
        ("ask g p t four now", "GPT-4", "ask gpt four now"),
        ("we use c plus plus here", "C++", "we use c plus plus here"),
        ("this is zoe's book", "Zoë", "this is zoë's book"),
    ],
)
def test_verbatim_text_stays_plain_with_hints(hear, script, hint, written):
    assert hear(script, hints=[hint], verbatim=True) == written


@pytest.mark.parametrize("greedy", [False, True])
@pytest.mark.parametrize("lead", [0, 0.3, 0.6])
def test_a_phrase_is_found_across_a_windows_edge(base_recognizer, lead, greedy):
    samples = np.concatenate([np.zeros(round(lead * RATE)), samples_of("clip")])
    assert (
        "The Old STONE Bridge"
        in base_recognizer.transcribe(samples, hints=["The Old STONE Bridge"], greedy=greedy).text
    )


def test_a_hints_file_as_people_save_it_reads_like_a_clean_one(tmp_path):
    path = tmp_path / "hints.txt"
    path.write_bytes("\ufeffO’Brien \r\n\r\n  “New\u00a0York”\r\nZoe\u0308\t\r\nO'Brien".encode())
    assert read_hints(path) == ("O'Brien", "New York", "Zoë")


@pytest.mark.parametrize("text", ["x" * 101, "\n".join(map(str, range(MOST_HINTS + 1)))], ids=["long", "many"])
def test_hints_past_the_limits_are_refused(tmp_path, text):
    (tmp_path / "hints.txt").write_text(text)
    with pytest.raises(SpeechappError, match=r"hints\.txt"):
        read_hints(tmp_path / "hints.txt")
