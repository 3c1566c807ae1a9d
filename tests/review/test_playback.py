"""`speechapp open` on a terminal, playing into a real sound server whose output is recorded."""

import os
import subprocess

import numpy as np
import pytest
import soundfile

from speechapp import Transcript
from tests.clips import RATE
from tests.live.driving import REAL, wait_until
from tests.live.sound_server import server  # noqa: F401
from tests.live.terminal import Terminal
from tests.review.driving import reviewing

NOISE = np.random.default_rng(0).uniform(-0.5, 0.5, 12 * RATE)  # any 30 ms of it tell where they came from
PIECE = RATE * 30 // 1000
RIGHT, DOWN = "\x1b[C", "\x1b[B"


class Loudspeakers:
    def __init__(self, path):
        self._path, self._heard = path, 0

    def first_sound(self):
        """The time in the recording at which the next sound began."""
        wait_until(lambda: len(self._sounding()) > 2 * PIECE)
        first = self._sounding()[0]
        return np.correlate(NOISE, self._samples()[first : first + PIECE]).argmax() / RATE

    def fall_silent(self):
        """Wait for half a second of silence, and return for how long there was sound."""
        wait_until(lambda: len(self._samples()) - self._sounding()[-1] > RATE // 2)
        seconds = len(np.unique(self._sounding() // 16)) / 1000
        self._heard += len(self._samples())
        return seconds

    def _samples(self):
        return np.fromfile(self._path, np.int16)[self._heard :] / 32768

    def _sounding(self):
        return np.flatnonzero(np.abs(self._samples()) > 0.05)


@pytest.fixture
def noise(talk):
    soundfile.write(talk.with_suffix(".wav"), NOISE, RATE)
    return talk.with_suffix(".wav")


@pytest.fixture
def loudspeakers(server, tmp_path):  # noqa: F811
    command = [
        "parec",
        "-d",
        "speakers.monitor",
        "--format=s16ne",
        f"--rate={RATE}",
        "--channels=1",
        "--latency-msec=20",
    ]
    with (tmp_path / "heard.raw").open("wb") as file, subprocess.Popen(command, stdout=file) as recorder:
        wait_until(lambda: os.fstat(file.fileno()).st_size)
        yield Loudspeakers(tmp_path / "heard.raw")
        recorder.kill()


def test_playing_starts_at_the_chosen_word_and_a_kill_loses_no_edit(talk, noise, loudspeakers):
    with Terminal("open", talk, program=REAL) as terminal:
        wait_until(lambda: terminal.has_shown("talk.wav"))
        terminal.press(DOWN + RIGHT * 3 + " ")  # "cough?"
        assert loudspeakers.first_sound() == pytest.approx(4.9, abs=0.1)
        terminal.press(" ")
        assert loudspeakers.fall_silent() < 6

        terminal.press("G\x1b[D\t")  # the unsure "says.", from 9.5 s to 9.74 s
        assert loudspeakers.first_sound() == pytest.approx(9.5 - 1.5, abs=0.1)
        assert loudspeakers.fall_silent() == pytest.approx(1.5 + 0.24 + 1, abs=0.2)

        terminal.press("b")
        assert loudspeakers.first_sound() == pytest.approx(9.5 - 3, abs=0.1)

        terminal.press("g\r")
        wait_until(lambda: terminal.has_shown("Listen again"))
        terminal.press("Finest\r")
        wait_until(lambda: "Finest" in talk.read_text())
        terminal.process.kill()
    assert Transcript.load(talk).text.startswith("Finest morning")


def test_with_no_sound_device_a_line_says_so_and_the_rest_works(talk, noise):
    with Terminal("open", noise, program=REAL, env={"PULSE_SERVER": f"unix:{talk.parent}/no socket"}) as terminal:
        wait_until(lambda: terminal.has_shown("No sound: "))
        terminal.press(" J")
        wait_until(lambda: len(Transcript.load(talk).segments) == 2)
        terminal.press("q")
        assert terminal.wait() == 0
        assert terminal.has_shown("The original is") and terminal.is_restored()


@pytest.mark.anyio
async def test_audio_that_cannot_be_read_is_named(talk):
    async with reviewing(talk, audio=talk) as screen:
        await screen.shows("No audio:")
        await screen.press("space")
        await screen.shows("Paused")


def test_quitting_while_it_plays_prints_nothing(talk, noise, loudspeakers):
    with Terminal("open", talk, program=REAL) as terminal:
        wait_until(lambda: terminal.has_shown("talk.wav"))
        terminal.press(" ")
        loudspeakers.first_sound()
        terminal.press("q")
        assert terminal.wait() == 0
        assert not terminal.has_shown("nanobind") and not terminal.has_shown("leaked")
