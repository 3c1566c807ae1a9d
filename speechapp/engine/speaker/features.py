"""From 16 kHz samples to the speaker network's log-mel features, one frame every 10 ms."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

RATE = 16_000
HOP = 160
FFT_SIZE = 512
BANDS = 64
LOWEST, HIGHEST = 60, 6500  # Hz. What lies above depends more on the codec than on the voice
FLOOR = 3e-4  # of the mean power in a band. It hides faint noise, which tells of the room and not of the speaker
TAPER = np.hanning(FFT_SIZE).astype(np.float32)


def band_edges() -> np.ndarray:
    """In Hz, evenly spaced in HTK's mels. Band `b` rises from edge `b`, peaks at the next, and ends at the third."""
    return np.geomspace(700 + LOWEST, 700 + HIGHEST, BANDS + 2) - 700


def mel_filters(warp: float = 1.0) -> np.ndarray:
    """[bands, bins]. They hear every frequency `warp` times as high as it is."""
    edges, hertz = band_edges()[:, None], np.fft.rfftfreq(FFT_SIZE, 1 / RATE) * warp
    low, centre, high = edges[:-2], edges[1:-1], edges[2:]
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(0)
    return (triangles / triangles.sum(axis=1, keepdims=True)).astype(np.float32)


def power_spectra(samples: np.ndarray) -> np.ndarray:
    """[len(samples) // HOP, bins], with the high frequencies lifted by pre-emphasis."""
    emphasised = np.pad(samples[1:] - np.float32(0.97) * samples[:-1], (FFT_SIZE - HOP) // 2 + 1)
    spectra = np.fft.rfft(sliding_window_view(emphasised, FFT_SIZE)[::HOP][: len(samples) // HOP] * TAPER)
    return (np.square(spectra.real) + np.square(spectra.imag)).astype(np.float32, copy=False)


def compress(power: np.ndarray) -> np.ndarray:
    """The same features for a faint recording as for a loud one. The last two axes are frames and bands."""
    return np.log(power / (power.mean(axis=(-2, -1), keepdims=True) + np.float32(1e-30)) + np.float32(FLOOR)) / 3 + 1
