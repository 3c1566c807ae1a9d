"""The mel filter bank, which Parakeet and Whisper share."""

import numpy as np


def mel_filters(bands: int, fft_size: int, rate: int) -> np.ndarray:
    """[bands, bins]: Slaney's triangles of equal area, evenly spaced up to 1 kHz and logarithmically above it."""
    knee, log_step = 15, np.log(6.4) / 27  # 1 kHz is 15 mels
    mels = np.linspace(0, knee + np.log(rate / 2 / 1000) / log_step, bands + 2)
    edges = np.where(mels < knee, mels * 1000 / knee, 1000 * np.exp((mels - knee) * log_step))[:, None]
    low, centre, high, hertz = edges[:-2], edges[1:-1], edges[2:], np.fft.rfftfreq(fft_size, 1 / rate)
    triangles = np.minimum((hertz - low) / (centre - low), (high - hertz) / (high - centre)).clip(0)
    return triangles * 2 / (high - low)
