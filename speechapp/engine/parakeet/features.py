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


def mel_filters(bands: int, fft_size: int, rate: int) -> np.ndarray:
    """[bands, bins]: Slaney's triangles of equal area, evenly spaced up to 1 kHz and logarithmically above it."""
    knee, log_step = 15, np.log(6.4) / 27  # 1 kHz is 15 mels
    mels = np.linspace(0, knee + np.log(rate / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < knee, mels * 1000 / knee, 1000 * np.exp((mels - knee) * log_step))[:, None]
    low, centre, high, hertz = edges[:-2], edges[1:-1], edges[2:], np.fft.rfftfreq(fft_size, 1 / rate)
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(0)
    return triangles * 2 / (high - low)
