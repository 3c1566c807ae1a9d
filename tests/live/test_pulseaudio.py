"""End to end: a clip played into a real sound server, heard through sounddevice, transcribed by a real model."""

import itertools
import signal
import time
from contextlib import suppress

import psutil
import pytest
import soundfile

from speechapp.jobs.live.backlog import leftover_end
from speechapp.jobs.live.recovery import finish_killed_runs
from speechapp.jobs.live.saved_runs import find_run
from tests.clips import text_of, wrong_words
from tests.live.driving import REAL, Command, plain_words, records, run_command, saved_texts, wait_until
from tests.live.terminal import Terminal


def test_plain_prints_the_words_of_a_clip(server, recognizer):
    with Command("live", "--plain", program=REAL) as live:
        wait_until(lambda: live.has_said("listening to"))
        server.play("clip", "room")
        wait_until(lambda: "bridge" in "".join(live.output))
        live.process.send_signal(signal.SIGINT)
        assert live.wait() == 130
    assert plain_words("".join(live.output)) == text_of("clip").split()


def test_the_screen_shows_and_saves_what_the_computer_plays(server, recognizer):
    with Terminal("--device", "system", program=REAL) as terminal:
        wait_until(lambda: terminal.has_shown("speakers.monitor"))
        server.play("clip", "speakers")  # most likely before the model has loaded
        wait_until(lambda: terminal.has_shown("bridge"))
        terminal.press("q")
        assert terminal.wait() == 0
    assert plain_words(" ".join(saved_texts())) == text_of("clip").split()


@pytest.mark.slow
def test_a_call_on_two_devices_is_labelled_has_no_echo_and_survives_kill_9(server, base_recognizer):
    server.let_the_room_hear_the_speakers()
    call = ("--device", "default", "--device", "system", "--model", "base", "--threads", "1", "--keep-audio")
    with Command("live", "--plain", *call, program=REAL) as live:
        wait_until(lambda: live.has_said("listening to"))
        server.play("hello", "room")
        server.play("clip", "speakers")
        wait_until(lambda: "bridge" in "".join(live.output))
        server.play("numbers", "room")
        played = time.time() - find_run("last").start_time()
        wait_until(lambda: leftover_end(find_run("last").waiting_audio / "1") > played - 0.3)
    assert live.output[0].startswith("Me: ") and live.output[1].startswith("Them: ")
    run = find_run("last")
    list(finish_killed_runs(base_recognizer))
    turns = itertools.groupby(run.text().transcript.segments, key=lambda segment: segment.speaker)
    speakers, said = zip(*((speaker, " ".join(each.text for each in turn)) for speaker, turn in turns), strict=True)
    assert speakers == ("Me", "Them", "Me")
    assert "good morning" in said[0].lower() and "students" in said[2]
    assert wrong_words(" ".join(plain_words(said[1])), "clip") <= 2
    assert soundfile.info(run.kept_audio).channels == 2


@pytest.mark.parametrize(("sink", "lost", "other"), [("speakers", "Them", "Me"), ("room", "Me", "Them")])
def test_a_source_that_is_removed_is_not_replaced_by_the_other_device(server, sink, lost, other):
    with Command("live", "--device", "default", "--device", "system") as live:
        wait_until(lambda: live.has_said("listening to"))
        server.remove(sink)
        wait_until(lambda: live.has_said(f"{lost}: No audio"))
        server.say("| | good morning")  # into the sink that is left
        wait_until(lambda: live.output)
        assert live.output == [f"{other}: good morning\n"]


@pytest.mark.parametrize(("others", "label"), [((), ""), (("--device", "default"), "Them: ")])
def test_system_follows_the_default_output_there_and_back(server, others, label):
    with Command("live", "--device", "system", *others) as live:
        wait_until(lambda: live.has_said("listening to"))
        with server.until_listened_to("headphones"):
            server.plug_in_headphones()
        server.say("| good morning")
        with server.until_listened_to("speakers"):
            server.remove("headphones")
            server.play_through("speakers")
        server.say("| one two")
        wait_until(lambda: len(live.output) == 2)
        helpers = psutil.Process(live.process.pid).children(recursive=True)
    assert live.output == [f"{label}good morning\n", f"{label}one two\n"]
    assert helpers
    wait_until(lambda: not any(map(is_alive, helpers)))  # though it was killed


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_an_output_that_cannot_be_followed_gives_a_warning_and_a_gap(server):
    with Command("live", "--jsonl", "--device", "default", "--device", "system") as live:
        wait_until(lambda: live.has_said("listening to"))
        server.play_through("room")  # which `Me` hears
        wait_until(lambda: live.has_said("Them: No audio"))
        server.play_through("speakers")
        wait_until(lambda: any('"gap"' in line for line in live.output))
    [gap] = [record for record in records("".join(live.output)) if record["type"] == "gap"]
    assert (gap["cause"], gap["speaker"]) == ("device", "Them")


def test_a_server_that_dies_is_reported_cleanly_and_heard_again_when_it_returns(server):
    with Command("live", "--jsonl") as live:
        wait_until(lambda: live.has_said("only silence"))
        server.stop()
        wait_until(lambda: live.has_said("stopped sending audio"))
        server.start()
        wait_until(lambda: '"cause": "device"' in live.output[-1])
        live.process.terminate()
        assert live.wait() == 130
    assert all(line.startswith(("speechapp: ", "Loading")) for line in live.errors)


def test_quitting_does_not_hang_on_a_frozen_server(server):
    with Command("live") as live:
        wait_until(lambda: live.has_said("listening to"))
        server.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: live.has_said("stopped sending audio"))
        live.process.terminate()
        assert wait_until(lambda: live.process.poll() == 130) < 8


def test_devices_lists_the_servers_sources(server):
    listing = run_command("devices", text=True).stdout
    assert "room.monitor" in listing and "speakers.monitor" in listing
