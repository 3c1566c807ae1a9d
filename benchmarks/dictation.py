"""How soon `speechapp dictate` has typed its text, and what it costs while idle.

    python -m benchmarks.dictation chapter.flac
    python -m benchmarks.dictation chapter.flac --presses 5:5 60:1 --desktop sway --output paste

It needs what tests/desktop needs. A sound server plays successive parts of the recording, and the key goes up at the
last sample, mostly in mid-speech, so the whole of the last window is still to do. The clock stops when a terminal has
the last character. On sway there is no key, and `start` and `stop` are sent to the socket.
"""

import argparse
import math
import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import numpy as np
import psutil
import soundfile

from benchmarks.machine import cpu_name
from speechapp.audio import SAMPLE_RATE
from speechapp.audio.files import read_blocks
from speechapp.desktop.control import ask
from tests.desktop.desktops import DESKTOP_VARIABLES, HOTKEY, READY, Server, Sway, Window, XServer
from tests.live.driving import REAL, Command, saved_texts, wait_until
from tests.live.sound_server import SoundServer

POLL_SECONDS = 0.005


def one_press(screen: Server, window: Window, dictate: Command, clip: Path, seconds: float) -> tuple[float, float]:
    """From the press to the start signal, and from the release to the last character."""
    signals, typed, pressed = len(dictate.errors), len(window.text), time.monotonic()
    screen.press(*HOTKEY) if isinstance(screen, XServer) else ask("start")
    wait_until(lambda: "speechapp: listening\n" in dictate.errors[signals:])
    listening = time.monotonic()
    with subprocess.Popen(["paplay", "--latency-msec=30", "-d", "room", clip]):
        time.sleep(seconds)
        screen.release(*reversed(HOTKEY)) if isinstance(screen, XServer) else ask("stop")
        released = last_change = last_busy = time.monotonic()
        while time.monotonic() - max(last_change, last_busy) < 0.5:
            if time.monotonic() - last_busy > 0.2 and ask("status") != (0, "ready"):
                last_busy = time.monotonic()
            if len(window.text) != typed:
                typed, last_change = len(window.text), time.monotonic()
            time.sleep(POLL_SECONDS)
    assert window.text.endswith(" ".join(saved_texts()))
    return listening - pressed, last_change - released if last_change > released else math.inf  # no word was heard


def command_seconds() -> float:
    began = time.monotonic()
    subprocess.run([*REAL, "dictate", "status"], check=True, capture_output=True)
    return time.monotonic() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("audio", type=Path)
    parser.add_argument("--presses", nargs="+", default=["5:9", "60:5"], metavar="SECONDS:COUNT")
    parser.add_argument("--desktop", choices=["x11", "sway"], default="x11")
    parser.add_argument("--idle", type=float, default=10, metavar="SECONDS")
    arguments, flags = parser.parse_known_args()
    speech = np.concatenate(list(read_blocks(arguments.audio)))
    print(cpu_name(), arguments.desktop, *flags)

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for name in DESKTOP_VARIABLES:
            os.environ.pop(name, None)
        screen = stack.enter_context(XServer() if arguments.desktop == "x11" else Sway())
        own = {"PULSE_SERVER": f"unix:{folder}/socket", "SPEECHAPP_DATA": str(folder), "XDG_RUNTIME_DIR": str(folder)}
        os.environ.update(own | screen.variables)
        (sound := SoundServer(folder)).start()
        stack.callback(sound.stop)
        window = stack.enter_context(screen.window())
        dictate = stack.enter_context(Command("dictate", *flags, program=REAL))
        wait_until(lambda: dictate.has_said(READY), 600)

        for seconds, count in (map(int, each.split(":")) for each in arguments.presses):
            delays = []
            for number in range(count):
                part = np.resize(np.roll(speech, -number * (seconds + 2) * SAMPLE_RATE), seconds * SAMPLE_RATE)
                soundfile.write(clip := folder / "part.wav", part, SAMPLE_RATE)
                delays.append(one_press(screen, window, dictate, clip, seconds))
            starts, ends = zip(*delays, strict=True)
            print(
                f"{count} presses of {seconds} s: the start signal after a median of {median(starts):.2f} s; from the "
                f"release to the last character, a median of {median(ends):.2f} s and at most {max(ends):.2f} s"
            )
        print(f"a control command, from start to exit: {1000 * median(command_seconds() for _ in range(11)):.0f} ms")
        process = psutil.Process(dictate.process.pid)
        print(f"idle: {process.cpu_percent(arguments.idle):.1f}% of a core, {process.memory_info().rss / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
