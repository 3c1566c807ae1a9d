"""An input device as a source: opened at its own rate, mixed down and resampled."""

import math
import os
import queue
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import soxr

from speechapp.audio import SAMPLE_RATE, portaudio, sound_server
from speechapp.audio.devices import DEFAULT, SYSTEM, Device, find_device, has_gone, input_devices, server_source
from speechapp.audio.loopback import LoopbackWatch
from speechapp.audio.mixing import ChannelMixer
from speechapp.audio.pcm import Samples
from speechapp.audio.sources import BLOCK_SECONDS, NO_SAMPLES, READ_TIMEOUT, DeviceError, Dropout

FIRST_CALLBACK_SECONDS = 2.8  # an idle PulseAudio device takes up to 2 s to start
STALL_SECONDS = 2.0  # with no callback for this long, the device has gone or the computer was asleep
BUFFER_SECONDS = 0.3  # the callback needs the GIL, which importing and compiling can hold for a while
SUBSCRIBING_SECONDS = 1.0  # the sound server is asked once after this, for changes made before we had subscribed
REAL_CHANNELS = 8  # a device that offers more is a sound server, which would only repeat the first two

_USERS_PULSE_SOURCE = os.environ.get("PULSE_SOURCE")
_opening = threading.Lock()  # PULSE_SOURCE is one variable for the whole process, and is read as a stream opens


class Microphone:
    recorded = False

    def __init__(self, wanted: str | None = None, one_of_several: bool = False) -> None:
        """`wanted` is as for `find_device`. Raises `DeviceError` if there is no such device.

        `one_of_several` keeps the sound server from putting another source in its place, which may be another party's.
        """
        self._device = find_device(wanted, input_devices())
        wanted = wanted or DEFAULT
        is_role = wanted in (DEFAULT, SYSTEM)
        self.role = wanted if is_role else "loopback" if self._device.is_loopback else "microphone"
        self._wanted = wanted if is_role else self._device.name  # a number may mean another device after a rescan
        self._taken: set[str] = set()  # the sound server's sources that the other parties listen to
        self._one_of_several = one_of_several
        self._changes: sound_server.Subscription | None = None
        self._loopback: LoopbackWatch | None = None
        self._failed = False
        self._stream: Any = None
        self.name = self._device.name
        self.silence_hint = (
            "Nothing is playing on this device."
            if self._device.is_loopback
            else "The microphone gives only silence. Is it muted, or is permission missing?"
        )

    def open(self) -> None:
        try:
            needs_server = self.role == SYSTEM or self._device.through_pulse is not None
            devices = input_devices(self._failed, needs_server)  # a dictated first word waits for this
            is_same = self._device in devices and self.role != SYSTEM
            device = self._device if is_same else find_device(self._wanted, devices)
            if self._is_taken(device):
                raise DeviceError(f"{self._wanted!r} now means an input that is being heard already")
            if self.role == SYSTEM and device.through_pulse is None:
                self._loopback = self._loopback or LoopbackWatch()
            self._device, self.name = device, device.name
            with _opening:
                self._start(self._device)
        except DeviceError as error:
            self._failed = True
            raise DeviceError(f"cannot open {self.name!r}: {error.problem}", error.cure) from error
        self._failed = False
        self._mixer = ChannelMixer()
        self._resampler = soxr.ResampleStream(self._device.sample_rate, SAMPLE_RATE, 1, dtype="float32")
        self._deadline = time.monotonic() + FIRST_CALLBACK_SECONDS
        if (self._one_of_several or self.role == SYSTEM) and server_source(device):
            self._changes, self._first_check = sound_server.Subscription(), time.monotonic() + SUBSCRIBING_SECONDS

    def read(self) -> Samples | Dropout:
        if self._stream is None:  # it has left the old default output for the new one
            self.open()
        if self._changes and (self._changes.has_changed() or time.monotonic() > self._first_check):
            self._first_check = self._first_check if time.monotonic() < self._first_check else math.inf
            if self.role == SYSTEM and sound_server.default_monitor() not in (None, self.name):
                return self.close()
            if has_gone(self._device) or self._is_taken(self._device):
                self._failed = True
                raise DeviceError(f"{self.name!r} has gone")
        try:
            block = self._blocks.get(timeout=READ_TIMEOUT)
        except queue.Empty:
            if time.monotonic() < self._deadline:
                return NO_SAMPLES
            self._failed = True
            raise DeviceError(f"{self.name!r} stopped sending audio") from None
        self._deadline = time.monotonic() + STALL_SECONDS
        if isinstance(block, Dropout):
            return block
        samples = self._convert(block)
        if self._loopback and (output := self._loopback.lost_to(samples)):
            warning = f"The sound now goes to {output!r}, which {self.name!r} does not hear. Change the output back."
            self._blocks.put(Dropout("device", warning=warning))
        return samples

    def close(self) -> Samples:
        if self._stream is None:
            return NO_SAMPLES
        stream, self._stream = self._stream, None
        if self._changes:
            self._changes.close()
            self._changes = None
        with suppress(DeviceError):
            portaudio.close_stream(stream)
        unread = [self._blocks.get() for _ in range(self._blocks.qsize())]
        converted = [self._convert(block) for block in unread if not isinstance(block, Dropout)]
        converted.append(self._resampler.resample_chunk(NO_SAMPLES, last=True))
        del self._resampler  # soxr complains at exit of any that a thread still holds
        return np.concatenate(converted)

    def _is_taken(self, device: Device) -> bool:
        """When a source goes, `default` or `system` may come to mean another party's."""
        return bool(self._taken) and server_source(device) in self._taken

    def _convert(self, block: Samples) -> Samples:
        return self._resampler.resample_chunk(self._mixer.mix(np.nan_to_num(block, posinf=1, neginf=-1)))

    def _start(self, device: Device) -> None:
        _choose_pulse_source(_USERS_PULSE_SOURCE if device.through_pulse is None else device.name)
        if device.channels > REAL_CHANNELS:
            with suppress(DeviceError):
                return self._start_with(device, channels=2)
        return self._start_with(device, device.channels)

    def _start_with(self, device: Device, channels: int) -> None:
        blocks: queue.SimpleQueue[Samples | Dropout] = queue.SimpleQueue()
        previous: float | None = None

        def copy_block(block: Samples, frames: int, timing: Any, status: Any) -> None:
            nonlocal previous
            now = time.time()  # unlike the monotonic clock, it runs during sleep
            if previous is not None and now - previous > STALL_SECONDS:
                blocks.put(Dropout("sleep", now - previous))
            elif status and status.input_overflow:
                blocks.put(Dropout("overflow"))
            previous = now
            blocks.put(block.copy())

        self._blocks = blocks
        self._stream = portaudio.start_stream(
            device=device.number if device.through_pulse is None else device.through_pulse,
            samplerate=device.sample_rate,
            channels=channels,
            dtype="float32",
            blocksize=round(device.sample_rate * BLOCK_SECONDS),
            latency=BUFFER_SECONDS,
            callback=copy_block,
        )


def find_microphones(wanted: Sequence[str]) -> list[Microphone]:
    """One for each, or else the default input."""
    microphones = [Microphone(each, one_of_several=len(wanted) > 1) for each in wanted] or [Microphone()]
    sources = [server_source(each._device) if len(wanted) > 1 else None for each in microphones]
    for index, microphone in enumerate(microphones):
        microphone._taken = {source for source in sources if source and source != sources[index]}
        if any(microphone._device == other._device for other in microphones[:index]):
            raise DeviceError(f"{microphone.name!r} is given twice", "`speechapp devices` lists the others.")
    return microphones


def _choose_pulse_source(name: str | None) -> None:
    if name is None:
        os.environ.pop("PULSE_SOURCE", None)
    else:
        os.environ["PULSE_SOURCE"] = name
