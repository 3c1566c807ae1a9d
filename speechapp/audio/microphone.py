"""An input device as a source: opened at its own rate, mixed down and resampled."""

import os
import queue
import time
from contextlib import suppress
from typing import Any

import numpy as np
import soxr

from speechapp.audio import SAMPLE_RATE, portaudio
from speechapp.audio.devices import Device, find_device, input_devices
from speechapp.audio.mixing import ChannelMixer
from speechapp.audio.sources import BLOCK_SECONDS, NO_SAMPLES, READ_TIMEOUT, DeviceError, Dropout, Samples

FIRST_CALLBACK_SECONDS = 2.8  # an idle PulseAudio device takes up to 2 s to start
STALL_SECONDS = 2.0  # with no callback for this long, the device has gone or the computer was asleep
BUFFER_SECONDS = 0.3  # the callback needs the GIL, which importing and compiling can hold for a while
REAL_CHANNELS = 8  # a device that offers more is a sound server, which would only repeat the first two

_USERS_PULSE_SOURCE = os.environ.get("PULSE_SOURCE")


class Microphone:
    recorded = False

    def __init__(self, wanted: str | None = None) -> None:
        """`wanted` is as for `find_device`. Raises `DeviceError` if there is no such device."""
        self._device = find_device(wanted, input_devices())
        self._wanted = wanted and self._device.name  # a number may mean another device after a rescan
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
            devices = input_devices(rescan=self._failed)
            if self._device not in devices:
                self._device = find_device(self._wanted, devices)
                self.name = self._device.name
            self._start(self._device)
        except DeviceError as error:
            self._failed = True
            raise DeviceError(f"cannot open {self.name!r}: {error.problem}", error.cure) from error
        self._failed = False
        self._mixer = ChannelMixer()
        self._resampler = soxr.ResampleStream(self._device.sample_rate, SAMPLE_RATE, 1, dtype="float32")
        self._deadline = time.monotonic() + FIRST_CALLBACK_SECONDS

    def read(self) -> Samples | Dropout:
        try:
            block = self._blocks.get(timeout=READ_TIMEOUT)
        except queue.Empty:
            if time.monotonic() < self._deadline:
                return NO_SAMPLES
            self._failed = True
            raise DeviceError(f"{self.name!r} stopped sending audio") from None
        self._deadline = time.monotonic() + STALL_SECONDS
        return block if isinstance(block, Dropout) else self._convert(block)

    def close(self) -> Samples:
        if self._stream is None:
            return NO_SAMPLES
        stream, self._stream = self._stream, None
        with suppress(DeviceError):
            portaudio.close_stream(stream)
        unread = [self._blocks.get() for _ in range(self._blocks.qsize())]
        converted = [self._convert(block) for block in unread if not isinstance(block, Dropout)]
        return np.concatenate([*converted, self._resampler.resample_chunk(NO_SAMPLES, last=True)])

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


def _choose_pulse_source(name: str | None) -> None:
    if name is None:
        os.environ.pop("PULSE_SOURCE", None)
    else:
        os.environ["PULSE_SOURCE"] = name
