import json
import sys

import pyperclip
import pytest

from speechapp import Segment, Word
from speechapp.audio.microphone import Microphone
from speechapp.audio.sources import Dropout
from speechapp.models.catalogue import SPEECH_MODELS
from speechapp.models.choice import saved_choice
from speechapp.tui.app import COMMANDS
from tests.live.driving import Talker, saved_texts
from tests.live.fake_sounddevice import Hardware
from tests.live.scripted import speak
from tests.tui.driving import showing

pytestmark = pytest.mark.anyio


@pytest.fixture
async def screen(begin, talker):
    async with showing(begin(talker)) as screen:
        talker.say(speak("good morning all | the boats go under the bridge | we watched the boats", pause=2))
        await screen.shows("00:05  we watched the boats")
        await screen.until(lambda: talker.is_done() and not screen.app.live.status().lag)
        yield screen


async def test_pausing_closes_the_microphone_and_leaves_a_gap(begin, plug_in):
    plug_in(desk := Hardware("Desk"))
    async with showing(begin(Microphone())) as screen:
        await screen.press("p")
        await screen.until(lambda: not desk.open_streams)
        await screen.shows("‖ Paused")
        await screen.shows("p Resume c Copy a All e Export / Search d Device t Times ? Help q Quit ^p More")
        await screen.press("space")
        await screen.shows("── paused for")


async def test_copy_reaches_both_the_terminal_and_the_system_clipboard(screen, monkeypatch):
    copied = []
    monkeypatch.setattr(pyperclip, "copy", copied.append)
    await screen.press("c")
    await screen.shows("Copied the last segment")
    await screen.press("a")
    await screen.shows("Copied all")
    assert copied == ["we watched the boats", "good morning all the boats go under the bridge we watched the boats"]
    assert screen.app.clipboard == copied[-1]


async def test_a_selection_is_copied_without_its_times(screen, monkeypatch):
    monkeypatch.setattr(pyperclip, "copy", lambda text: None)
    await screen.pilot.mouse_down(offset=(14, 1))
    await screen.pilot.hover(offset=(17, 2))
    await screen.pilot.mouse_up(offset=(17, 2))
    await screen.press("c")
    await screen.shows("Copied the selection")
    assert screen.app.clipboard == "morning all the boats"


async def test_without_a_clipboard_program_it_says_what_to_install(screen, monkeypatch):
    monkeypatch.setattr(pyperclip, "copy", pyperclip.init_no_clipboard()[0])
    await screen.press("c")
    await screen.shows("xclip")


async def test_export_writes_the_chosen_format_and_asks_before_replacing(screen, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    await screen.press("e", "down", "enter")
    await screen.shows("Exported to")
    assert "-->" in (tmp_path / f"{screen.app.live.saved.name}.srt").read_text()

    (mine := tmp_path / "a.json").write_text("mine")
    await screen.press("e", "ctrl+u", *"a.json", "enter")
    await screen.shows("That file exists")
    assert mine.read_text() == "mine"
    await screen.press("enter")
    await screen.until(lambda: mine.read_text() != "mine")
    assert len(json.loads(mine.read_text())["segments"]) == 3

    await screen.press("e", "ctrl+u", *"a.json/b", "enter")
    await screen.until(lambda: screen.app.screen.query("#note.problem"))


@pytest.mark.parametrize(
    ("keys", "name"),
    [([*"notes"], "notes.txt"), (["down", *"v1.2"], "v1.2.srt"), ([*"a", "down", "down"], "a.vtt")],
)
async def test_a_typed_name_replaces_the_offered_one_and_gets_its_extension(screen, tmp_path, monkeypatch, keys, name):
    (folder := tmp_path / "out").mkdir()
    monkeypatch.chdir(folder)
    await screen.press("e", *keys, "enter")
    await screen.shows("Exported to")
    assert [path.name for path in folder.iterdir()] == [name]


async def test_speakers_have_colours_and_a_new_name_is_saved(begin):
    me, them = Talker("default"), Talker("system")
    async with showing(begin([me, them])) as screen:
        me.say(speak("good morning"))
        them.say(speak("| | one two"))
        await screen.until(lambda: me.is_done() and them.is_done())
        screen.app.live.stop()
        await screen.shows("Them  one two")
        await screen.shows("Me    good morning")
        assert screen.style_of("Me").color != screen.style_of("Them").color
        await screen.until(screen.app.live.finished.is_set)
        await screen.press("n", *"[b]Al", "enter")
        await screen.shows("[b]Al  one two")
        assert {entry.speaker for entry in screen.app.live.saved.read()[1]} == {"Me", "[b]Al"}


async def test_a_title_is_shown_and_saved_while_the_run_goes_on(screen):
    await screen.press("T", *"[/x]", "enter")
    await screen.shows("╭─ [/x] · scripted · language: en ─")
    assert screen.app.live.saved.text().title == "[/x]"


async def test_scratch_that_takes_words_off_the_screen(begin, talker):
    async with showing(begin(talker, dictation=True)) as screen:
        talker.say(speak("good morning | the boats"))
        await screen.shows("4 words")
        talker.say(speak("scratch that"))
        await screen.shows("2 words")
        assert "boats" not in screen.text


async def test_control_characters_do_not_reach_the_clipboard(screen, monkeypatch):
    monkeypatch.setattr(pyperclip, "copy", (copied := []).append)
    screen.app.live.events.put(Segment((Word(" a\x1b[2J\x07b\nc", 9, 10, 1),)))
    await screen.shows("a [2J b")
    await screen.press("c")
    await screen.until(lambda: copied)
    assert copied == [screen.app.clipboard] == ["a [2J b\nc"]


async def test_search_steps_back_from_the_newest_match(screen):
    await screen.press("slash", *"The bo")
    await screen.shows("2 of 2")
    await screen.press("enter")
    await screen.matches("search")
    assert screen.style_of("the bo").reverse
    await screen.press("q")
    await screen.shows("no matches")
    await screen.press("escape", "t")
    await screen.shows("│   good morning all")


async def test_another_device_can_be_picked(begin, plug_in):
    plug_in(desk := Hardware("Desk"), headset := Hardware("Headset"))
    async with showing(begin(Microphone())) as screen:
        await screen.press("d")
        await screen.shows("● Desk")
        await screen.press("down", "enter")
        await screen.until(lambda: headset.open_streams and not desk.open_streams)
        headset.say(speak("good morning"))
        await screen.shows("good morning")
        await screen.shows("Headset")


async def test_the_models_are_offered_with_their_sizes_and_the_choice_is_saved(screen):
    await screen.press("m")
    for model in SPEECH_MODELS:
        await screen.shows(model.strengths)
        assert model.download in screen.text
    await screen.press("home", "enter")
    await screen.shows("The next start uses parakeet")
    assert saved_choice() == "parakeet"


async def test_help_fits_the_screen(screen):
    await screen.press("question_mark")
    await screen.matches("help")


async def test_the_palette_has_every_key_and_runs_them(begin, plug_in):
    plug_in(Hardware("Desk"))
    async with showing(begin(Microphone()), size=(80, 50)) as screen:
        await screen.press("ctrl+p")
        for name in (name for _, action, _, name in COMMANDS if action not in ("resume", "rename", "review")):
            await screen.shows(name)
        screen.app.screen.query_one("CommandInput").value = "pause"
        await screen.until(lambda: "Export to" not in screen.text and "capture nothing" in screen.text)
        await screen.press("enter")
        await screen.shows("‖ Paused")


async def test_quit_waits_for_the_backlog_and_says_so(screen, engine, talker):
    engine.running.clear()
    talker.say(speak("one two", pause=0))
    await screen.shows("lag 0.8 s")
    await screen.press("q")
    await screen.matches("finishing")
    engine.running.set()
    await screen.until(lambda: screen.app.return_code == 0)
    assert saved_texts()[-1] == "one two"


async def test_a_mark_dictated_after_a_gap_joins_its_word(begin, talker):
    async with showing(begin(talker, dictation=True)) as screen:
        talker.say(speak("the boats"))
        talker.drop(Dropout("overflow"))
        talker.say(speak("comma we walked"))
        await screen.shows("the boats,")
        assert saved_texts() == ["the boats,", "we walked"]


async def test_the_second_of_two_devices_with_one_name_can_be_picked(begin, plug_in):
    plug_in(first := Hardware("USB Mic"), second := Hardware("USB Mic"))
    async with showing(begin(Microphone())) as screen:
        await screen.press("d")
        await screen.shows("● USB Mic  (the default)")
        await screen.press("down", "enter")
        await screen.until(lambda: second.open_streams and not first.open_streams)
        await screen.press("d")
        await screen.shows("● USB Mic")
        assert "● USB Mic  (the default)" not in screen.text


async def test_escape_closes_the_search_wherever_the_focus_is(screen):
    await screen.press("slash", "b", "o", "tab", "question_mark", "escape")
    await screen.shows("2 of 2")
    await screen.press("escape")
    await screen.until(lambda: "2 of 2" not in screen.text)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not delete a working folder")
async def test_export_takes_a_full_path_when_the_working_folder_is_gone(screen, tmp_path, monkeypatch):
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    gone.rmdir()
    await screen.press("e")
    await screen.shows("Give a full path")
    screen.app.screen.query_one("Input").value = str(tmp_path / "a.txt")
    await screen.press("enter")
    await screen.shows("Exported to")
    assert (tmp_path / "a.txt").read_text().startswith("good morning all")
