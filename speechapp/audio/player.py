"""Plays a recording on the default output, from any point of the transcript's clock."""

import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr

from speechapp.audio import SAMPLE_RATE, portaudio
from speechapp.audio.files import read_blocks
from speechapp.audio.sources import DeviceError
from speechapp.errors import SpeechappError

LATENCY = 0.1  # seconds of sound that the device holds, enough to cover a redraw of the screen
READ_SAMPLES = 320
STALL_SECONDS = 3.0  # a device that has asked for no sound for this long has gone
FULL_SCALE = 32767


class DecodedAudio:
    """The samples that the model heard, in a temporary file: seeking in the recording itself is not exact."""

    def __init__(self, path: Path, track: int | None) -> None:
        self.samples = 0  # decoded so far
        self.complete = False
        self.problem = ""
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self._decoding = threading.Thread(target=self._decode, args=(path, track), name="decoding", daemon=True)
        self._decoding.start()

    def read(self, first: int, count: int) -> np.ndarray:
        with self._lock:
            self._file.seek(2 * first)
            return np.frombuffer(self._file.read(2 * count), np.int16) / np.float32(FULL_SCALE)

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self._file.close()
        self._decoding.join(STALL_SECONDS)  # soxr reports a resampler that is still alive at exit as a leak

    def _decode(self, path: Path, track: int | None) -> None:
        try:
            for block in read_blocks(path, track=track):
                pcm = (block.clip(-1, 1) * FULL_SCALE).astype(np.int16)
                with self._lock:
                    if self._file.closed:
                        return
                    self._file.seek(2 * self.samples)
                    self._file.write(pcm.tobytes())
                    self._file.flush()
                    self.samples += len(pcm)
        except SpeechappError as error:
            self.problem = str(error)
        except OSError as error:
            self.problem = f"{tempfile.gettempdir()}: {error.strerror}"
        finally:
            self.complete = True


class Tempo:
    """Makes speech faster or slower at the same pitch, with FFmpeg's `atempo`."""

    def __init__(self, speed: float) -> None:
        self._graph = graph = av.filter.Graph()
        source = graph.add_abuffer(format="flt", layout="mono", sample_rate=SAMPLE_RATE)
        graph.link_nodes(source, graph.add("atempo", str(speed)), graph.add("abuffersink")).configure()

    def stretch(self, samples: np.ndarray) -> np.ndarray:
        """No samples mean the end."""
        frame, pieces = None, [np.empty(0, np.float32)]
        if len(samples):
            frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
            frame.sample_rate = SAMPLE_RATE
        self._graph.push(frame)
        with suppress(BlockingIOError, EOFError):
            while True:
                pieces.append(self._graph.pull().to_ndarray()[0])
        return np.concatenate(pieces)


class _Playing:
    """One stretch of the audio on its way to the device."""

    def __init__(self, audio: DecodedAudio, start: float, end: float | None, speed: float) -> None:
        self.start, self.speed = start, speed
        self.sent = 0.0  # seconds that the device has been given, with the silence after the end
        self.length: float | None = None  # known once the end is reached
        self.waiting = False  # for the decoder to come this far
        self._audio = audio
        self._next = round(start * SAMPLE_RATE)
        self._stop = None if end is None else round(end * SAMPLE_RATE)
        self._resampler: soxr.ResampleStream | None = None
        self._tempo = None if speed == 1 else Tempo(speed)
        self._ready = np.empty(0, np.float32)

    def fill(self, output: np.ndarray, rate: float) -> None:
        self._resampler = self._resampler or soxr.ResampleStream(SAMPLE_RATE, rate, 1)
        self.waiting = False
        while len(self._ready) < len(output) and self.length is None:
            complete = self._audio.complete
            wanted = READ_SAMPLES if self._stop is None else max(0, min(READ_SAMPLES, self._stop - self._next))
            samples = self._audio.read(self._next, wanted)
            if wanted and not len(samples) and not complete:
                self.waiting = True
                return
            self._next += len(samples)
            paced = self._tempo.stretch(samples) if self._tempo else samples
            self._ready = np.concatenate([self._ready, self._resampler.resample_chunk(paced, last=not len(samples))])
            if not len(samples):
                self.length = self._next / SAMPLE_RATE - self.start
        block, self._ready = self._ready[: len(output)], self._ready[len(output) :]
        output[: len(block), 0] = block
        self.sent += len(output) / rate


class Player:
    """No call waits for the disk or the device, so a screen can make them."""

    def __init__(self, path: Path, track: int | None = None) -> None:
        self._audio = DecodedAudio(path, track)
        self._playing: _Playing | None = None
        self._stream: Any = None  # open from the first play on, since a device that has slept clips the first word
        self._device_problem = ""
        self._rate = self._latency = self._last_call = 0.0
        self._opening = threading.Lock()
        threading.Thread(target=self._look_for_device, name="sound device", daemon=True).start()

    @property
    def problem(self) -> str:
        """Why nothing can be heard, if that is so. `play` tries the device again."""
        return f"No audio: {self._audio.problem}" if self._audio.problem else self._device_problem

    @property
    def waiting(self) -> bool:
        return bool((playing := self._playing) and playing.waiting)

    def play(self, start: float, end: float | None = None, speed: float = 1.0) -> None:
        self._playing = _Playing(self._audio, max(start, 0), end, speed)
        if self._stream is None and self._opening.acquire(blocking=False):
            threading.Thread(target=self._open, name="sound device", daemon=True).start()

    def pause(self) -> None:
        self._playing = None

    def position(self) -> float | None:
        """The time that is being heard, or None once the playing has stopped."""
        playing, stream = self._playing, self._stream
        if playing is None or stream is None:
            return playing.start if playing else None
        heard = max(0, playing.sent - self._latency) * playing.speed
        if time.monotonic() - self._last_call > STALL_SECONDS:
            self._playing, self._stream, self._device_problem = None, None, "No sound: the device has stopped"
            threading.Thread(target=_close_stream, args=(stream,), name="sound device", daemon=True).start()
        elif playing.length is not None and heard >= playing.length:
            self.pause()
        return playing.start + heard if self._playing else None

    def close(self) -> None:
        self.pause()
        with self._opening:
            if self._stream is not None:
                _close_stream(self._stream)
        self._stream = None  # its callback refers to this player
        self._audio.close()

    def _look_for_device(self) -> None:
        try:
            _check_for_output(rescan=False)
        except DeviceError as error:
            self._device_problem = f"No sound: {error}"

    def _open(self) -> None:
        try:
            _check_for_output(rescan=bool(self._device_problem))
            stream = portaudio.start_stream(output=True, channels=1, latency=LATENCY, callback=self._fill)
            self._rate, self._latency, self._last_call = stream.samplerate, stream.latency, time.monotonic()
            self._stream, self._device_problem = stream, ""
        except DeviceError as error:
            self._playing, self._device_problem = None, f"No sound: {error}"
        finally:
            self._opening.release()

    def _fill(self, output: np.ndarray, *_: object) -> None:
        """PortAudio calls this, on its own thread, for each block."""
        self._last_call = time.monotonic()
        output.fill(0)
        if (playing := self._playing) and self._stream is not None:
            playing.fill(output, self._rate)


def _check_for_output(rescan: bool) -> None:
    if not any(device["max_output_channels"] for device in portaudio.list_devices(rescan)):
        raise DeviceError("there is no output device")


def _close_stream(stream: Any) -> None:
    with suppress(DeviceError):
        portaudio.close_stream(stream)
