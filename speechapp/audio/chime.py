"""A short, soft tone on the default output."""

import threading
from contextlib import suppress

import numpy as np

from speechapp.audio import portaudio
from speechapp.audio.sources import DeviceError

RATE = 48_000
SECONDS = 0.07
LEVEL = 0.05  # the microphone may hear it, over the first word


def chime(hertz: float) -> None:
    """Returns at once. With no output it is silent."""
    threading.Thread(target=_play, args=(hertz,), name="chime", daemon=True).start()


def _play(hertz: float) -> None:
    times = np.arange(round(SECONDS * RATE)) / RATE
    tone = LEVEL * np.hanning(len(times)) * np.sin(2 * np.pi * hertz * times)
    played = threading.Event()

    def fill(output: np.ndarray, frames: int, *_: object) -> None:
        nonlocal tone
        block, tone = tone[:frames], tone[frames:]
        output[:, 0] = np.pad(block, (0, frames - len(block)))
        if not len(block):
            raise portaudio.library().CallbackStop

    with suppress(DeviceError):
        stream = portaudio.start_stream(
            output=True, samplerate=RATE, channels=1, latency=0.05, callback=fill, finished_callback=played.set
        )
        played.wait(3)
        portaudio.close_stream(stream)
