"""Several devices at once: their labels, their one clock, and the echo between them."""

import itertools
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from speechapp import Segment, SpeechappError, Word
from speechapp.audio.microphone import find_microphones
from speechapp.audio.sources import DeviceError
from speechapp.formats.migrations import with_speakers
from speechapp.formats.runs import Header, Party, Speaker
from speechapp.jobs.live.backlog import Break
from speechapp.jobs.live.conversation import Conversation, Input
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.live.parties import name_parties
from speechapp.jobs.live.recovery import finish_killed_runs
from speechapp.jobs.live.shared_clock import ClockFollower
from tests.clips import samples_of, wrong_words
from tests.live.driving import Talker, finish, gaps, plain_words, texts, wait_until
from tests.live.fake_sounddevice import Hardware
from tests.live.scripted import RATE, ScriptedStream, speak

CALL = (Party("Me"), Party("Them", is_playback=True))


def turns(entries):
    return [(entry.speaker, entry.text) for entry in entries if isinstance(entry, Segment)]


def converse(recognizer, *audio, parties=CALL, block=800, saved=(), **options):
    conversation, outputs = Conversation(recognizer, LiveOptions(**options), parties, saved), []
    for position in range(0, max(map(len, audio)), block):
        for party, samples in enumerate(audio):
            if position < len(samples):
                outputs += conversation.take(Input(position, party, samples[position : position + block]))
    for party in range(len(audio)):
        outputs += conversation.take(Input(len(audio[party]), party, Break()))
    return [output for output in outputs if isinstance(output, Segment)]


def at(seconds, samples, length):
    return np.pad(samples, (start := round(seconds * RATE), length * RATE - start - len(samples)))


@pytest.mark.parametrize(
    ("roles", "labels"),
    [
        ("default", [None]),
        ("default system", ["Me", "Them"]),
        ("system microphone", ["Them", "Me"]),
        ("default microphone system", ["Me", "USB", "Them"]),
        ("microphone microphone microphone", ["USB", "USB (2)", "USB (3)"]),
    ],
)
def test_devices_are_labelled_by_their_roles(roles, labels):
    parties = name_parties([SimpleNamespace(role=role, name="USB") for role in roles.split()])
    assert [party.label for party in parties] == labels


def test_a_device_given_twice_is_refused(plug_in):
    plug_in(Hardware("Desk"), Hardware("Headset"))
    assert [each.name for each in find_microphones(["default", "head"])] == ["Desk", "Headset"]
    with pytest.raises(DeviceError, match="'Desk' is given twice"):
        find_microphones(["default", "desk"])


@pytest.mark.parametrize("block", [800, 8000])
def test_finals_come_in_the_order_in_which_they_began(engine, block):
    long, short = speak("we walked down to the river and watched the boats"), speak("one | two")
    finals = converse(engine, at(1, short, 8), at(0, long, 8), parties=(Party("A"), Party("B")), block=block)
    assert turns(finals) == [("B", "we walked down to the river and watched the boats"), ("A", "one"), ("A", "two")]


def test_only_this_end_of_a_call_dictates(engine):
    finals = converse(engine, at(0, speak("one comma"), 6), at(3, speak("two comma"), 6), dictation=True)
    assert turns(finals) == [("Me", "one,"), ("Them", "two comma")]


@pytest.mark.parametrize("speed", [0.999, 1, 1.001])
def test_a_device_that_runs_fast_or_slow_stays_on_the_clock_for_an_hour(speed):
    random, now, end, dropped = np.random.default_rng(0), 0.0, None, 0
    follower, block = ClockFollower(lambda: now), np.ones(4000, np.float32)
    for count in range(1, 4 * 3600):
        due = 1.5 + count / 4 / speed
        now = max(now, due + random.exponential(0.02) + 5 * (count == 999))  # one long stall of the capture thread
        position, samples = follower.place(block)
        if len(samples):
            dropped += end is not None and position != end
            end = position + len(samples)
            assert end / RATE == pytest.approx(due, abs=0.1)
    assert not dropped


def test_audio_that_a_device_drops_silently_leaves_a_hole():
    now = 0.0
    follower = ClockFollower(lambda: now)
    for now in itertools.chain(np.arange(1, 50) / 10, np.arange(80, 150) / 10):  # noqa: B007
        position, samples = follower.place(np.ones(1600, np.float32))
    assert (position + len(samples)) / RATE == pytest.approx(now, abs=0.03)


@pytest.fixture
def call(plug_in, begin):
    plug_in(desk := Hardware("Desk", 16_000, 1), phone := Hardware("Phone", 16_000, 1), speed=1)
    run = begin(find_microphones(["default", "phone"]), keep_audio=True)

    def say(hardware, text):
        hardware.say(speak(text))
        wait_until(lambda: text in texts(run.entries))

    return SimpleNamespace(run=run, desk=desk, phone=phone, say=say)


def test_when_one_device_goes_away_the_other_goes_on_and_the_turns_stay_in_order(call):
    call.say(call.phone, "one")
    call.phone.plugged_in = False
    wait_until(lambda: any(warning.startswith("Phone: No audio") for warning in call.run.status().warnings))
    call.say(call.desk, "two")
    call.phone.plugged_in = True
    call.say(call.phone, "three")
    finish(call.run)
    one, gap, two, three = entries = call.run.saved.read()[1]
    assert turns(entries) == [("Phone", "one"), ("Me", "two"), ("Phone", "three")]
    assert (gap.speaker, gap.cause) == ("Phone", "device") and one.end < gap.start < two.start < three.start
    kept = soundfile.read(call.run.saved.kept_audio)[0]
    heard = [(kept[round((each.start + 0.15) * RATE)] > 0.1).tolist() for each in (one, two, three)]
    assert heard == [[False, True], [True, False], [False, True]]


def test_the_clock_goes_on_in_a_pause_and_one_gap_marks_it(call):
    call.say(call.desk, "one")
    call.run.pause(True)
    wait_until(lambda: not call.desk.open_streams and not call.phone.open_streams)
    time.sleep(1)  # the length of the pause
    call.run.pause(False)
    call.say(call.phone, "two")
    [gap] = gaps(call.run.entries)
    assert gap.cause == "paused" and call.run.entries[-1].start > gap.start + 1


def test_a_killed_call_is_recovered_with_its_speakers_in_order(begin, engine):
    me, them = Talker("default"), Talker("system")

    def fail(model, progress):
        me.say(speak("one | | | | | | | | | | three"))
        them.say(speak("| | | | | two"))
        wait_until(lambda: me.is_done() and them.is_done())
        raise SpeechappError("no network")

    run = begin([me, them], load=fail)
    wait_until(run.finished.is_set)
    list(finish_killed_runs(engine))
    assert turns(run.saved.read()[1]) == [("Me", "one"), ("Them", "two"), ("Me", "three")]


@pytest.mark.parametrize("release", ["this", "2c69bf5"])
def test_a_recovery_knows_whose_each_saved_final_is(engine, release):
    parties = (Party("USB 2"), Party("USB"))
    first, second = at(3, speak("one"), 9), at(0, speak("two"), 9) + at(5, speak("three"), 9)
    words = (Word(" three", 5, 5.3, 1),)
    if release == "this":  # the second device's second voice has the first device's name
        saved = [Speaker("USB 2", 1), Segment(words, "USB 2")]
    else:
        saved = with_speakers(Header(None, "", "", {}, parties), [Segment(words, "USB 1")])
    assert turns(converse(engine, first, second, parties=parties, saved=saved)) == [("USB 2", "one")]


def test_a_voice_of_one_of_several_devices_is_saved_with_its_party(engine, monkeypatch):
    unlabelled = ScriptedStream._segment
    monkeypatch.setattr(ScriptedStream, "_segment", lambda it: (s := unlabelled(it)) and replace(s, speaker="any"))
    saved = [Speaker("Them 1", 1), Segment((Word(" one", 0, 0.1, 1),), "Them 1")]
    conversation = Conversation(engine, LiveOptions(), CALL, saved)
    outputs = conversation.take(Input(0, 0, Break())) + conversation.take(Input(RATE, 1, speak("two")))
    assert [each for each in outputs if isinstance(each, Speaker)] == [Speaker("Them 2", 1)]
    assert turns(outputs) == [("Them 2", "two")]


def through_a_room(samples):
    """From a small loudspeaker, 0.12 s later, with as much reverberation as direct sound."""
    times = np.arange(round(0.4 * RATE)) / RATE
    response = np.random.default_rng(0).normal(size=len(times)) * 10 ** (-3 * times / 0.4)
    response /= np.linalg.norm(response)
    response[0] = 1
    size = len(samples) + RATE
    heard = np.fft.irfft(np.fft.rfft(np.tanh(2 * samples), size) * np.fft.rfft(response, size))
    return (0.1 * np.roll(heard, round(0.12 * RATE))[: len(samples)]).astype(np.float32)


def test_what_the_microphone_hears_of_the_loudspeakers_is_written_once_but_a_repeat_is_kept(base_recognizer):
    hello, clip = samples_of("hello"), samples_of("clip")
    played = at(0.5, hello, 15) + at(7, clip, 15)
    microphone = through_a_room(played) + at(4, hello, 15) + at(9, hello, 15)
    said = {"Me": [], "Them": []}
    for speaker, text in turns(converse(base_recognizer, microphone, played, block=8000)):
        said[speaker] += plain_words(text)
    assert said["Them"][:2] == ["good", "morning"] and wrong_words(" ".join(said["Them"][6:]), "clip") <= 1
    assert said["Me"].count("morning") == 2 and len(said["Me"]) <= 14
    assert not {"children", "river", "boats", "bridge"} & set(said["Me"])
