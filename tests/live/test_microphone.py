import ctypes
import sys
import threading
import time
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from speechapp.audio import devices, loopback, microphone, portaudio, sound_server
from speechapp.audio.devices import Device, find_device
from speechapp.audio.microphone import Microphone
from speechapp.audio.sources import READ_TIMEOUT, DeviceError
from speechapp.cli.main import speechapp
from tests.clips import RECORDINGS
from tests.live.driving import REAL, finish, gaps, run_command, saved_texts, texts, wait_until
from tests.live.fake_sounddevice import FakeStream, Hardware
from tests.live.scripted import speak


def say_and_wait(hardware, run, text):
    hardware.say(speak(text))
    wait_until(lambda: text in texts(run.entries))


@pytest.mark.parametrize(("rate", "channels"), [(48_000, 2), (96_000, 4), (32_000, 18), (16_000, 1)])
def test_a_microphone_that_refuses_16_khz_or_mono_works(plug_in, begin, rate, channels):
    plug_in(desk := Hardware("Desk", rate, channels))
    run = begin(Microphone())
    say_and_wait(desk, run, "the boats go under the bridge")
    finish(run)
    assert saved_texts() == ["the boats go under the bridge"]


def test_without_portaudio_live_says_what_to_install_and_files_still_work(tmp_path, monkeypatch, base_recognizer):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    for command in ("live", "devices"):
        result = run_command(command)
        assert (result.returncode, result.stderr.count(b"\n")) == (1, 1)
        assert b"PortAudio" in result.stderr and b"install" in result.stderr.lower()
    assert (
        b"good morning"
        in run_command("transcribe", "--model=base", RECORDINGS / "hello.flac", program=REAL).stdout.lower()
    )


def test_with_no_input_device_it_says_what_to_do(plug_in):
    plug_in(Hardware("Speakers", channels=0))
    with pytest.raises(DeviceError, match=r"no input device.*Plug in a microphone"):
        Microphone()


def test_a_muted_microphone_gives_a_hint_within_5_seconds_until_there_is_sound(plug_in, begin):
    plug_in(desk := Hardware("Desk"), speed=2)
    run = begin(Microphone())
    wait_until(lambda: run.status().warnings)
    assert run.status().seconds < 5
    assert "muted" in run.status().warnings[0]
    desk.say(speak("good morning all"))
    wait_until(lambda: not run.status().warnings)


@pytest.mark.parametrize("fault", [{"plugged_in": False}, {"jammed": True}])
def test_a_device_that_stops_is_given_up_within_3_seconds(plug_in, monkeypatch, fault):
    """On a clock that moves only with each wait for the device, so a busy machine changes nothing."""
    plug_in(desk := Hardware("Desk", 16_000, 1))
    clock = SimpleNamespace(time=lambda: 0, monotonic=lambda: waits * READ_TIMEOUT)
    monkeypatch.setattr(microphone, "time", clock)
    monkeypatch.setattr(microphone, "READ_TIMEOUT", 0)
    source, waits = Microphone(), 0
    source.open()
    wait_until(lambda: len(source.read()))
    vars(desk).update(fault)
    source._stream._thread.join()
    with pytest.raises(DeviceError, match="stopped sending audio"):
        while clock.monotonic() < 3:
            waits += not len(source.read())
    desk.jammed = False
    source.close()


def test_a_device_that_goes_away_is_reported_and_reopened(plug_in, begin):
    plug_in(desk := Hardware("Desk"))
    run = begin(Microphone())
    desk.say(speak("good morning all the boats go under the bridge", pause=0))
    wait_until(lambda: len(desk.unheard) < 80_000)
    desk.plugged_in = False
    wait_until(lambda: run.status().device_lost)
    assert "Desk" in run.status().warnings[0]
    wait_until(lambda: run.entries)
    assert saved_texts()[0].startswith("good morning all")
    desk.plugged_in = True
    wait_until(lambda: not run.status().device_lost)
    wait_until(lambda: gaps(run.entries))
    [gap] = gaps(run.entries)
    assert gap.cause == "device" and gap.seconds > 2
    wait_until(lambda: not len(desk.unheard) and not run.status().hearing_speech)
    desk.say(speak("| one two"))
    wait_until(lambda: "one two" in texts(run.entries))


def test_when_a_device_jams_another_can_be_chosen_and_quitting_does_not_hang(plug_in, begin):
    plug_in(desk := Hardware("Desk"), headset := Hardware("Headset", 16_000, 1))
    run = begin(Microphone())
    say_and_wait(desk, run, "good morning")
    desk.jammed = True
    wait_until(lambda: run.status().device_lost)
    run.switch(Microphone("headset"))
    say_and_wait(headset, run, "one two")
    headset.jammed = True
    run.stop()
    assert wait_until(run.finished.is_set) < 3
    assert portaudio.is_in_use()
    assert saved_texts() == ["good morning", "one two"]


def test_a_paused_run_closes_the_device_and_keeps_the_words_before(plug_in, begin):
    plug_in(desk := Hardware("Desk"))
    run = begin(Microphone())
    desk.say(speak("good morning " * 30))
    said = len(desk.unheard)
    wait_until(lambda: len(desk.unheard) < said - desk.rate)
    run.pause(True)
    wait_until(lambda: run.entries and not desk.open_streams)
    desk.say(speak("one two"))
    run.pause(False)
    wait_until(lambda: len(run.entries) == 3)
    before, gap, after = run.entries
    assert (before.text[:12], gap.cause, after.text) == ("good morning", "paused", "one two")


def test_an_overflow_and_sleep_are_shown_as_gaps(plug_in, begin, monkeypatch):
    plug_in(desk := Hardware("Desk"))
    run = begin(Microphone())
    desk.overflowed = True
    wait_until(lambda: gaps(run.entries))
    monkeypatch.setattr(microphone, "time", SimpleNamespace(time=lambda: time.time() + 600, monotonic=time.monotonic))
    wait_until(lambda: len(gaps(run.entries)) == 2)
    assert [gap.text for gap in run.entries] == ["some audio not captured (overflow)", "10 min not captured (sleep)"]


def test_a_loopback_driver_that_the_sound_has_left_gives_a_gap_and_a_warning(plug_in, begin, monkeypatch):
    plug_in(Hardware("Multi-Output", channels=0), driver := Hardware("BlackHole 2ch"))
    outputs = ["Multi-Output"]
    monkeypatch.setattr(loopback, "CHECK_SECONDS", 0.5)
    monkeypatch.setattr(portaudio, "current_default_output", lambda: outputs[-1])
    run = begin(Microphone("system"))
    say_and_wait(driver, run, "good morning")
    assert not gaps(run.entries)
    outputs.append("Headphones")
    wait_until(lambda: gaps(run.entries) and "goes to 'Headphones'" in "".join(run.status().warnings))
    say_and_wait(driver, run, "one two")
    assert "Headphones" not in "".join(run.status().warnings)
    assert [gap.cause for gap in gaps(run.entries)] == ["device"]


DEVICES = [
    Device(0, "USB Mic 2", 48_000, 1),
    Device(1, "USB Mic", 48_000, 1, is_default=True),
    Device(2, "hdmi.monitor", 48_000, 2),
    Device(4, "speakers.monitor", 48_000, 2),
]


@pytest.mark.parametrize(("wanted", "number"), [(None, 1), ("2", 2), ("USB Mic", 1), ("mic 2", 0), ("system", 4)])
def test_a_device_is_found_by_number_name_or_role(wanted, number, monkeypatch):
    monkeypatch.setattr(sound_server, "default_monitor", lambda: "speakers.monitor")
    assert find_device(wanted, DEVICES).number == number


@pytest.mark.parametrize(
    ("wanted", "message"), [("3", "speechapp devices"), ("usb", "several"), ("system", "BlackHole")]
)
def test_a_device_that_cannot_be_found_gets_its_cure(wanted, message, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(DeviceError, match=message):
        find_device(wanted, DEVICES[:2])


LONG_NAME = "Microphone Array (Realtek High Definition Audio)"


@pytest.mark.parametrize("wanted", [LONG_NAME, LONG_NAME.lower(), "realtek", LONG_NAME[:31]])
@pytest.mark.parametrize("listed", [[LONG_NAME[:31]], [LONG_NAME[:31], LONG_NAME]])
def test_a_name_that_mme_cut_short_is_the_same_device(wanted, listed):
    inputs = [Device(number, name, 48_000, 2) for number, name in enumerate(["Headset", *listed])]
    assert find_device(wanted, inputs).name in listed


def test_on_windows_a_stream_is_opened_on_a_thread_that_has_set_up_com(plug_in, monkeypatch):
    plug_in(Hardware("Desk"))
    source, with_com, starters, start = Microphone(), [], [], FakeStream.start
    ole32 = SimpleNamespace(CoInitializeEx=lambda *_: with_com.append(threading.current_thread()))
    monkeypatch.setattr(ctypes, "windll", SimpleNamespace(ole32=ole32), raising=False)
    monkeypatch.setattr(portaudio, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(
        FakeStream, "start", lambda s: starters.append(threading.current_thread() in with_com) or start(s)
    )
    source.open()
    source.close()
    assert starters == [True]


def test_devices_lists_inputs_with_their_names_as_text(plug_in):
    plug_in(Hardware("Desk [/b]\t<b>\x1b[2J"), Hardware("Speakers", channels=0), Hardware("Headset", 16_000, 1))
    rows = [line.split() for line in CliRunner().invoke(speechapp, ["devices"]).output.splitlines()]
    assert rows == [
        ["0", "Desk", "[/b]", "<b>", "[2J", "48", "kHz", "2", "ch", "(the", "default)"],
        ["2", "Headset", "16", "kHz", "1", "ch"],
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_the_sound_servers_sources_are_read_in_any_language(plug_in, tmp_path, monkeypatch):
    (pactl := tmp_path / "pactl").write_text(
        '#!/bin/sh\n[ "$LC_ALL" = C ] && format="2ch 44100Hz" || format="ch 2 44100 Hz"\n'
        'printf "0\\tcaffè\\tPipeWire\\ts16le $format\\tIDLE\\n"\n',
        encoding="utf-8",
    )
    pactl.chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("LC_ALL", "it_IT.UTF-8")
    plug_in(Hardware("pulse"))
    assert devices.input_devices()[1] == Device(1, "caffè", 44_100, 2, through_pulse=0)


def test_a_stream_that_starts_after_it_was_given_up_is_closed(plug_in, monkeypatch):
    plug_in(headset := Hardware("Headset"))
    source, awake, start = Microphone(), threading.Event(), FakeStream.start
    monkeypatch.setattr(FakeStream, "start", lambda stream: awake.wait() and start(stream))
    monkeypatch.setattr(portaudio, "PATIENCE", 0.5)
    with pytest.raises(DeviceError, match="does not answer"):
        source.open()
    awake.set()
    wait_until(lambda: not portaudio.is_in_use())
    assert headset.open_streams == 0
