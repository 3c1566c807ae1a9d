"""A PulseAudio server of the tests' own."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
import soundfile

from tests.clips import RECORDINGS
from tests.live.driving import wait_until
from tests.live.scripted import RATE, speak_aloud


class SoundServer:
    """Its default input hears `room`, and its default output is `speakers`."""

    def __init__(self, folder):
        self.folder = folder

    def start(self):
        modules = [
            f"module-native-protocol-unix socket={self.folder}/socket auth-anonymous=1",
            "module-null-sink sink_name=room rate=48000 channels=2 norewinds=1",
            "module-null-sink sink_name=speakers rate=44100 channels=2 norewinds=1",
        ]
        command = ["pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", *(f"--load={each}" for each in modules)]
        private = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR"], str(self.folder))
        self.process = subprocess.Popen(command, env=os.environ | private, stderr=subprocess.DEVNULL)
        wait_until(lambda: self._pactl("set-default-source", "room.monitor"))
        wait_until(lambda: self._pactl("set-default-sink", "speakers"))

    def stop(self):
        self.process.kill()
        self.process.wait()

    def play(self, recording, sink):
        soundfile.write(wav := self.folder / "clip.wav", *soundfile.read(RECORDINGS / f"{recording}.flac"))
        subprocess.run(["paplay", "-d", sink, wav], check=True)

    def let_the_room_hear_the_speakers(self):
        assert self._pactl("load-module", "module-loopback", "source=speakers.monitor", "sink=room", "adjust_time=0")

    def say(self, text, sink="@DEFAULT_SINK@", pause=1.0):
        """In the scripted recogniser's words."""
        soundfile.write(wav := self.folder / "said.wav", speak_aloud(text, pause), RATE)
        subprocess.run(["paplay", "-d", sink, wav], check=True)

    def plug_in_headphones(self):
        assert self._pactl("load-module", "module-null-sink", "sink_name=headphones", "rate=48000", "norewinds=1")
        self.play_through("headphones")

    def play_through(self, sink):
        assert self._pactl("set-default-sink", sink)

    def remove(self, sink):
        assert self._pactl("unload-module", str(1 + ["room", "speakers", "headphones"].index(sink)))

    @contextmanager
    def until_listened_to(self, sink):
        """Afterwards, wait for a new stream on its monitor. An old one that the server has moved there is not it."""

        def listed(kind):  # the second column by the first
            rows = subprocess.check_output(["pactl", "list", "short", kind], text=True).splitlines()
            return dict(row.split()[:2] for row in rows)

        def newly_heard():
            return [listed("sources").get(source) for key, source in listed("source-outputs").items() if key not in old]

        old = listed("source-outputs")
        yield
        wait_until(lambda: f"{sink}.monitor" in newly_heard())

    def _pactl(self, *arguments):
        return subprocess.run(["pactl", *arguments], capture_output=True).returncode == 0


@pytest.fixture
def server(monkeypatch):
    if not all(map(shutil.which, ["pulseaudio", "pactl", "paplay"])):
        pytest.skip("needs pulseaudio, pulseaudio-utils, libasound2-plugins and libportaudio2")
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        monkeypatch.setenv("PULSE_SERVER", f"unix:{folder}/socket")
        server = SoundServer(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()
