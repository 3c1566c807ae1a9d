"""Stands in for the `sounddevice` module, with hardware that a test can mute, unplug or jam."""

import threading
import time
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np


class PortAudioError(Exception):
    pass


@dataclass
class Hardware:
    name: str
    rate: int = 48_000  # it refuses every other rate,
    channels: int = 2  # and any other number of channels
    plugged_in: bool = True
    jammed: bool = False  # no callback comes, and closing never returns
    overflowed: bool = False
    open_streams: int = 0
    unheard: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    def say(self, samples):
        self.unheard = np.repeat(samples, self.rate // 16_000)


class FakeSounddevice:
    PortAudioError = PortAudioError

    def __init__(self, *hardware, speed=10):
        self.hardware = hardware
        self.speed = speed
        self.default = SimpleNamespace(device=[0, 0])
        self.unjam = threading.Event()
        self._initialize()

    def _initialize(self):
        self._listed = [each for each in self.hardware if each.plugged_in]

    def _terminate(self):
        self._listed = []

    def get_portaudio_version(self):
        return 0, "PortAudio V19, revision 0"

    def query_devices(self):
        return [
            {"name": each.name, "default_samplerate": float(each.rate), "max_input_channels": each.channels}
            for each in self._listed
        ]

    def InputStream(self, device, samplerate, channels, blocksize, callback, **rest):
        hardware = self._listed[device]
        if not hardware.plugged_in or hardware.jammed:
            raise PortAudioError("Device unavailable")
        if (samplerate, channels) != (hardware.rate, hardware.channels):
            raise PortAudioError("Invalid sample rate or number of channels")
        return FakeStream(self, hardware, blocksize, callback)


class FakeStream:
    def __init__(self, library, hardware, blocksize, callback):
        self._library, self._hardware, self._blocksize, self._callback = library, hardware, blocksize, callback
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self):
        self._hardware.open_streams += 1
        self._thread.start()

    def close(self):
        if self._hardware.jammed:
            self._library.unjam.wait()
        self._closed.set()
        self._thread.join()
        self._hardware.open_streams -= 1

    def _run(self):
        hardware = self._hardware
        buffer = np.zeros((self._blocksize, hardware.channels), np.float32)  # reused, as PortAudio's is
        due = time.monotonic()  # a real device keeps its own pace, however busy the machine is
        while hardware.plugged_in and not hardware.jammed and not self._closed.is_set():
            due += self._blocksize / hardware.rate / self._library.speed
            time.sleep(max(0, due - time.monotonic()))
            block = hardware.unheard[: self._blocksize]
            if len(block):
                hardware.unheard = hardware.unheard[self._blocksize :]
            buffer[:] = np.pad(block, (0, self._blocksize - len(block)))[:, None]
            overflowed, hardware.overflowed = hardware.overflowed, False
            self._callback(buffer, self._blocksize, None, SimpleNamespace(input_overflow=overflowed))
