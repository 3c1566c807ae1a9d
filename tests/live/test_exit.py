"""No command hangs at its exit, whatever PortAudio is doing then."""

import subprocess
import sys

import pytest

from tests.live.driving import PATIENCE, ROOT

PROGRAM = """
import atexit, sys, threading
from speechapp.audio import portaudio
from speechapp.audio.sources import DeviceError
from speechapp.cli.main import main
from tests.live.fake_sounddevice import FakeSounddevice, Hardware

desk, for_ever = Hardware("Desk"), threading.Event().wait
sys.modules["sounddevice"] = library = FakeSounddevice(desk)

def open_stream():
    portaudio.start_stream(device=0, samplerate=48_000, channels=2, blocksize=480, callback=lambda *_: None)

def open_late():
    try:
        open_stream()
    except DeviceError as error:
        print(error)

def jam():
    portaudio.PATIENCE, library.query_devices, desk.jammed = 0.1, for_ever, True

@atexit.register
def terminate():  # as the real one does, at its worst
    if desk.open_streams or desk.jammed:
        for_ever()
    print("a normal exit")

{}
main()
"""


@pytest.mark.parametrize(
    ("before", "status", "ending"),
    [
        ("", 0, "a normal exit\n"),
        ("open_stream()", 0, "(the default)\n"),
        ("atexit.register(open_late)", 0, "the program is ending\na normal exit\n"),
        ("jam()", 1, "speechapp: the sound system does not answer\n"),
    ],
)
def test_a_command_ends_with_its_own_status_and_output(before, status, ending):
    command = [sys.executable, "-c", PROGRAM.format(before), "devices"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=PATIENCE)
    assert result.returncode == status
    assert (result.stdout + result.stderr).endswith(ending)
