"""Notices when the sound leaves a loopback driver, which hears only the output that it was set up with."""

import threading

import numpy as np

from speechapp.audio import SAMPLE_RATE, portaudio
from speechapp.audio.pcm import Samples

SILENCE = 1e-3  # -60 dB: Stereo Mix has a little noise of its own
CHECK_SECONDS = 5  # of silence between checks, each of which starts a process


def is_silent(samples: Samples) -> bool:
    return np.abs(samples).max(initial=0) < SILENCE


class LoopbackWatch:
    def __init__(self) -> None:
        self._heard = self._output = portaudio.default_output()
        self._silent = 0  # samples since the last sound or check
        self._reported = False

    def lost_to(self, samples: Samples) -> str | None:
        """The name of the new default output, once, if there has been silence since it changed."""
        if not is_silent(samples):
            self._heard, self._silent, self._reported = self._output, 0, False
            return None
        self._silent += len(samples)
        if self._silent > CHECK_SECONDS * SAMPLE_RATE:
            self._silent = 0
            threading.Thread(target=self._check, name="default output", daemon=True).start()
        if self._reported or self._output == self._heard:
            return None
        self._reported = True
        return self._output

    def _check(self) -> None:
        self._output = portaudio.current_default_output() or self._output
