"""What a live run listens to."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from speechapp.audio.pcm import Samples
from speechapp.errors import SetupError

NO_SAMPLES: Samples = np.zeros(0, np.float32)
BLOCK_SECONDS = 0.05  # adds little to a word's latency, and wakes the program only 20 times a second
READ_TIMEOUT = 0.1  # how long a pause or a stop can go unnoticed


class DeviceError(SetupError):
    """The source gives no audio now. Opening it again may help."""


@dataclass(frozen=True)
class Dropout:
    """Audio that never reached the program."""

    cause: str
    seconds: float | None = None  # None where the system does not say
    warning: str = ""  # to be shown until there is sound again


class AudioSource(Protocol):
    """Gives mono at 16 kHz. It may be opened and closed many times. No method blocks for long."""

    name: str
    role: str  # "default" or "system" if it was asked for as that, and else "microphone" or "loopback"
    silence_hint: str  # what to tell the user when it gives nothing but zeros
    recorded: bool  # a recording can wait for the engine, which a person talking cannot

    def open(self) -> None:
        """Begin to capture, or raise `DeviceError`."""

    def read(self) -> Samples | Dropout:
        """What came next, or no samples after `READ_TIMEOUT`. Raises `DeviceError`, or `EOFError` at the end."""

    def close(self) -> Samples:
        """Capture no more, and return what was captured but not yet read."""
