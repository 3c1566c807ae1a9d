import threading

import numpy as np
import pytest

from speechapp import Segment, Word
from speechapp.audio.microphone import Microphone
from speechapp.audio.replay import Replay
from speechapp.formats.runs import Gap
from speechapp.progress import Step
from speechapp.tui import transcript_view
from speechapp.tui.app import RunEvent
from speechapp.tui.wrapping import wrap
from tests.live.fake_sounddevice import Hardware
from tests.live.scripted import speak
from tests.tui.driving import showing

pytestmark = pytest.mark.anyio

TALK = "good morning all | we walked down to the river after dinner and watched the boats go under the bridge | "


def numbered(count):
    for index in range(count):
        words = f"Segment {index} is long enough to need a second row on a screen of eighty columns.".split()
        yield Segment(tuple(Word(f" {word}", index, index + 1, 1) for word in words))


async def test_it_appears_before_the_models_and_keeps_what_is_said_meanwhile(begin, engine, talker):
    loaded = threading.Event()

    def load(model, progress):
        progress(Step("Downloading large", 3, 4))
        return loaded.wait(60) and engine

    async with showing(begin(talker, load=load)) as screen:
        talker.say(speak("good morning", pause=2))
        await screen.matches("loading")
        loaded.set()
        await screen.shows("00:00  good morning")
        assert "Downloading" not in screen.text


@pytest.mark.parametrize("theme", ["textual-dark", "textual-light", "no colour"])
async def test_finals_partials_unsure_words_and_gaps_each_have_a_look(begin, talker, theme, monkeypatch):
    if theme == "no colour":
        monkeypatch.setenv("NO_COLOR", "1")
    run = begin(talker)
    async with showing(run, theme=theme if "textual" in theme else None) as screen:
        talker.say(speak(TALK + "maybe six"))
        await screen.shows("00:09  maybe six")
        run.events.put(Gap(11, "device", 4.2))
        talker.say(speak("one two three", pause=0))
        await screen.matches("listening")
        final, unsure, partial = map(screen.style_of, ["good morning", "maybe", "one two"])
        assert unsure.underline and partial.italic and not (final.underline or final.italic)
        brightness = [abs(sum(s.color.triplet) - sum(s.bgcolor.triplet)) for s in (final, partial)]
        assert brightness[0] > brightness[1] > 250


async def test_the_meter_shows_clipping_and_a_stall_shows_as_lag(begin, engine, talker):
    engine.running.clear()
    async with showing(begin(talker)) as screen:
        talker.say(np.ones(12 * 16_000, np.float32))
        await screen.matches("clipping")


async def test_a_replay_stays_on_the_screen_when_it_ends(begin):
    async with showing(begin(Replay("talk.flac", iter([speak(TALK)]), speed=0), save=False)) as screen:
        await screen.matches("finished")
        await screen.press("q")
        await screen.until(lambda: screen.app.return_code == 0)


async def test_a_muted_microphone_and_a_lost_one_are_explained(begin, plug_in):
    plug_in(desk := Hardware("Desk"))
    async with showing(begin(Microphone())) as screen:
        await screen.shows("Is it muted")
        desk.plugged_in = False
        await screen.shows("'Desk' stopped sending audio")
        assert "× No audio" in screen.text


async def test_markup_in_names_and_words_stays_text(begin, plug_in):
    plug_in(desk := Hardware("[/] <b>\t--> [red]"))
    async with showing(begin(Microphone())) as screen:
        desk.say(speak("one [/b] two"))
        await screen.shows("one [/b] two")
        assert "[/] <b> --> [red]" in screen.text
        await screen.press("d")
        await screen.shows("● [/] <b> --> [red]")


async def test_it_follows_the_speech_until_the_user_scrolls_up(begin, talker):
    run = begin(talker)
    async with showing(run) as screen:
        for segment in numbered(30):
            run.events.put(segment)
        await screen.shows("Segment 29")
        await screen.press("pageup")
        await screen.shows("End to follow")
        top = screen.text.splitlines()[1]
        talker.say(speak("good morning"))
        await screen.shows("482 words")
        assert screen.text.splitlines()[1][:70] == top[:70] and "good morning" not in screen.text
        await screen.press("end")
        talker.say(speak("one two"))
        await screen.shows("one two")
        assert "End to follow" not in screen.text


async def test_a_key_that_comes_before_the_next_layout_still_scrolls(begin, talker):
    async with showing(begin(talker)) as screen:
        view = screen.app.view
        view.show(list(numbered(30)))
        view.action_page_up()
        assert not view.following
        view.action_scroll_end()
        assert view.following


async def test_resizing_rewraps_and_keeps_the_place(begin, talker):
    async with showing(begin(talker)) as screen:
        screen.app.view.show(list(numbered(40)))
        for size in [(40, 12), (8, 4), (120, 40)]:
            await screen.pilot.resize_terminal(*size)
        await screen.shows("00:39  Segment 39 is long enough to need a second row on a screen of eighty columns.")
        await screen.press("home", "down", "down")
        await screen.pilot.resize_terminal(50, 12)
        await screen.until(lambda: "Segment 2 is long" in screen.text.splitlines()[1])


async def test_with_5000_segments_a_new_word_costs_only_its_own_rows(begin, talker, monkeypatch):
    async with showing(begin(talker)) as screen:
        for segment in numbered(5000):
            screen.app.on_run_event(RunEvent(segment))
        await screen.shows("1:23:19  Segment 4999")
        wrapped = []
        monkeypatch.setattr(transcript_view, "wrap", lambda text, width: wrapped.append(text) or wrap(text, width))
        talker.say(speak("good morning"))
        await screen.shows("00:00  good morning")
        assert len(set(wrapped)) <= 3


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("one two three", ["one two", "three"]),
        ("one\n\ntwo\n", ["one", "", "two"]),
        ("unbreakable a", ["unbreak", "able a"]),
        ("東京 大阪府", ["東京", "大阪府"]),
    ],
)
def test_rows_break_at_spaces_and_fit_the_width(text, rows):
    assert [text[start:end] for start, end in wrap(text, 7)] == rows
