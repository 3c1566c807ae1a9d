"""From samples to Whisper's log-mel features, one frame every 10 ms."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechapp.engine.checkpoint import SAMPLING_RATE
from speechapp.engine.kernels.packing import Linear, pack
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project
from speechapp.engine.mel import mel_filters

HOP, FFT_SIZE = 160, 400  # samples
LEAST_POWER = 1e-10
DYNAMIC_RANGE = 8  # powers of ten below the window's peak


@dataclass(frozen=True)
class LogMel:
    taper: np.ndarray  # a periodic Hann window
    filters: Linear  # from the power spectrum to the mel bands

    @classmethod
    def of(cls, bands: int) -> Self:
        taper = np.hanning(FFT_SIZE + 1)[:-1].astype(np.float32)
        return cls(taper, pack(mel_filters(bands, FFT_SIZE, SAMPLING_RATE)))

    def __call__(self, samples: np.ndarray, work: Workspace) -> Frames:
        """[len(samples) // HOP, bands]: log₁₀ of each band's power."""
        frames = sliding_window_view(np.pad(samples, FFT_SIZE // 2, "reflect"), FFT_SIZE)[::HOP]
        spectra = np.fft.rfft(frames[: len(samples) // HOP] * self.taper)
        power = np.square(spectra.real) + np.square(spectra.imag)
        return np.log10(np.maximum(project(power, self.filters, work, "wide"), LEAST_POWER))


def normalise(features: Frames) -> Frames:
    return (np.maximum(features, features.max() - DYNAMIC_RANGE) + 4) / 4
