"""Presses on their way to texts, with a scripted recogniser and a stand-in for the microphone."""

from types import SimpleNamespace

import numpy as np
import pytest

from speechapp.audio.microphone import Microphone
from speechapp.jobs.dictation import recording, session
from speechapp.jobs.dictation.session import Session
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.live.saved_runs import saved_runs
from tests.live.driving import Talker, saved_texts, wait_until
from tests.live.fake_sounddevice import Hardware
from tests.live.scripted import RATE, ScriptedStream, speak_aloud


class User:
    def __init__(self, desk, engine, limit=300, **options):
        self.desk, self.signals, self.texts, self.told = desk, [], [], []
        self.session = Session(Microphone(), LiveOptions(**options), limit, self)
        self.session.begin(engine)

    def listening(self, is_listening):
        self.signals.append(is_listening)

    def deliver(self, text, withheld):
        self.texts.append((text, withheld) if withheld else text)

    def tell(self, message):
        self.told.append(message)

    def press(self, text):
        """The first word starts as the key goes down, and this returns in the last."""
        self.desk.say(speak_aloud(text, pause=0))
        self.session.start()
        wait_until(lambda: len(self.desk.unheard) < 0.3 * self.desk.rate)

    def say(self, text):
        self.press(text)
        self.session.stop()
        self.settle()

    def settle(self):
        wait_until(lambda: (self.session.state == "ready" and not self.desk.open_streams) or self.session.error)
        assert self.session.error is None


@pytest.fixture
def desk(plug_in):
    plug_in(desk := Hardware("Desk", 16_000, 1))
    return desk


def test_one_press_is_one_whole_text_and_a_run_in_the_history(desk, engine):
    user = User(desk, engine)
    assert desk.open_streams == 0
    user.say("good morning | | all")
    assert (user.texts, user.told) == (["good morning all"], [])
    assert " ".join(saved_texts()) == "good morning all"
    wait_until(lambda: user.signals == [True, False])


@pytest.mark.parametrize(("released", "kept"), [(2.3, 2.4), (1.8, 2.1), (1.0, 1.5)])
def test_the_tail_is_longer_while_the_sound_goes_on(monkeypatch, released, kept):
    """The sound stops at 2 s."""
    swelling = np.sin(np.arange(2 * RATE) / 3) * np.geomspace(0.001, 0.5, 2 * RATE)
    (source := Talker()).say(np.pad(swelling, (0, RATE)).astype(np.float32))
    clock = SimpleNamespace(monotonic=lambda: 3 - source._blocks.qsize() / 20)
    monkeypatch.setattr(recording, "time", clock)
    (press := recording.Press(released=released - 0.001)).record(source, 300, lambda: None)
    assert sum(map(len, press.blocks())) / RATE == kept


def test_a_tap_with_no_speech_gives_nothing(desk, engine):
    user = User(desk, engine)
    desk.say(np.full(160_000, 1e-4, np.float32))
    user.session.start()
    user.session.stop()
    user.settle()
    assert user.texts == user.told == saved_runs() == []


def test_a_cancelled_press_and_no_save_leave_nothing(desk, engine, data):
    (user := User(desk, engine)).press("one two")
    user.session.cancel()
    user.settle()
    (private := User(desk, engine, save=False)).say("three")
    assert (user.texts, private.texts) == ([], ["three"])
    assert not data.exists()


def test_a_cancelled_press_costs_no_more_work(desk, engine, monkeypatch):
    monkeypatch.setattr(ScriptedStream, "finish", lambda stream: 1 / 0)
    (user := User(desk, engine)).press("one two")
    user.session.cancel()
    user.settle()


def test_a_press_after_the_signal_to_quit_does_not_hide_the_text_under_way(desk, engine):
    engine.running.clear()
    (user := User(desk, engine)).press("one two")
    user.session.quit()
    user.session.start()
    state = user.session.state
    engine.running.set()
    user.settle()
    assert (state, user.texts) == ("transcribing", [("one two", "dictation was interrupted")])


def test_a_text_that_comes_long_after_its_release_is_not_typed(desk, engine, monkeypatch):
    monkeypatch.setattr(session, "STALE_SECONDS", 0)
    (user := User(desk, engine)).say("one two")
    assert user.texts == [("one two", "dictation was held up for over a minute")]


def test_a_second_press_while_the_last_text_is_being_made_gives_both_in_order(desk, engine):
    user = User(desk, engine)
    engine.running.clear()
    for text in ("one two", "three four"):
        user.press(text)
        user.session.stop()
        wait_until(lambda: not desk.open_streams)
    engine.running.set()
    user.settle()
    assert user.texts == ["one two", "three four"]
    assert len(saved_runs()) == 2


def test_enter_is_sent_only_for_a_dictated_new_line(desk, engine):
    (user := User(desk, engine, dictation=True)).say("one comma two | new line three | | four")
    assert user.texts == ["one, two\nThree four"]


def test_an_unplugged_microphone_is_reported_with_no_start_signal_and_then_works_again(desk, engine):
    user = User(desk, engine)
    desk.plugged_in = False
    user.session.start()
    user.settle()
    assert user.signals == [] and "Plug in a microphone" in user.told[0]
    desk.plugged_in = True
    user.say("one two")
    assert user.texts == ["one two"]


def test_a_microphone_that_was_replugged_between_presses_works_at_once(plug_in, engine):
    plug_in(old := Hardware("Desk", 16_000, 1), new := Hardware("Desk", 48_000, 2))
    user = User(new, engine)
    old.plugged_in = False
    user.say("one two")
    assert (user.texts, user.told) == (["one two"], [])


def test_a_release_that_never_comes_ends_at_the_limit_with_the_text_kept_and_not_typed(desk, engine):
    (user := User(desk, engine, limit=2)).press("one two")
    user.settle()
    assert user.texts == [("one two", "dictation stopped at its limit of 2 s")]
    assert saved_texts() == ["one two"]


def test_a_muted_microphone_is_reported(desk, engine):
    (user := User(desk, engine)).say("| |")
    assert "muted" in user.told[0]


def test_a_history_that_cannot_be_written_costs_no_text(desk, engine, data):
    data.write_text("in the way")
    (user := User(desk, engine)).say("one two")
    assert user.texts == ["one two"] and "not in the history" in user.told[0]
