"""From samples to log-mel features, one frame every 10 ms."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project

LOG_GUARD = 2.0**-24


@dataclass(frozen=True)
class LogMel:
    hop: int
    preemphasis: float
    lead: int  # samples that a frame starts before its time
    fourier: Linear  # to the tapered spectrum's real and imaginary parts. At this size a product beats NumPy's FFT
    filters: Linear  # from their squares to the mel bands

    def __call__(self, samples: np.ndarray, work: Workspace) -> Frames:
        """[len(samples) // hop, bands], before they are normalised."""
        length = self.fourier.panels.shape[1]
        padded = np.zeros(self.lead + len(samples) + length, np.float32)
        emphasised = padded[self.lead : self.lead + len(samples)]
        np.multiply(samples[:-1], -self.preemphasis, out=emphasised[1:])
        emphasised += samples
        frames = sliding_window_view(padded, length)[:: self.hop][: len(samples) // self.hop]
        spectra = project(frames, self.fourier, work, "wide")
        bands = project(np.square(spectra, out=spectra), self.filters, work, "mixed") + LOG_GUARD
        return np.log(bands, out=bands)


def normalise(features: Frames) -> Frames:
    """Give each band a mean of 0 and a deviation of 1."""
    mean, deviation = features.mean(axis=0, dtype=np.float64), features.std(axis=0, ddof=1, dtype=np.float64)
    return (features - mean.astype(np.float32)) / (deviation + 1e-5).astype(np.float32)
