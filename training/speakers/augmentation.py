"""Random channels, applied to mel spectra: that costs a twentieth of what it does to samples."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import fft, interpolate

from speechapp.engine.speaker.features import BANDS, band_edges, compress, mel_filters, power_spectra

CENTRES = band_edges()[1:-1]
RIPPLES = np.cos(np.pi * np.arange(1, 13)[:, None] * np.linspace(0, 1, BANDS)) / np.arange(1, 13)[:, None] ** 0.7
ENVELOPE = 14  # cepstral coefficients that hold the formants. The rest hold the pitch


def pitch_shift(factor: float) -> np.ndarray:
    """The matrix that moves the harmonics of a log spectrum, and leaves its formants."""
    cosines = fft.dct(np.eye(BANDS), norm="ortho")[:, :ENVELOPE]
    envelope = cosines @ cosines.T
    moved = interpolate.CubicSpline(CENTRES, np.eye(BANDS))((CENTRES / factor).clip(CENTRES[0], CENTRES[-1])).T
    return (envelope + (np.eye(BANDS) - envelope) @ moved).astype(np.float32)


PITCH_SHIFTS = np.array([pitch_shift(factor) for factor in (0.92, 0.96, 1, 1, 1, 1, 1.04, 1.09)])


class Channels:
    def __init__(self, noises: Sequence[np.ndarray], rng: Generator) -> None:
        self._rng = rng
        hiss = rng.standard_normal(sum(map(len, noises)), np.float32)
        self._noise = np.vstack([power_spectra(sound) @ mel_filters().T for sound in (*noises, hiss)])

    def __call__(self, log_power: np.ndarray) -> np.ndarray:
        """The network's features for [batch, frames, bands], each through a channel of its own."""
        rng, (count, frames, _) = self._rng, log_power.shape
        power = np.exp(log_power @ rng.choice(PITCH_SHIFTS, count))
        noise = self._noise[rng.integers(len(self._noise) - frames, size=(count, 1)) + np.arange(frames)]
        power = self._mix(power, noise * self._colours(count, 8), 0.4, (10, 30))
        power = self._mix(power, np.roll(power, 7, axis=0), 0.06, (10, 22))  # someone else talks
        power *= self._colours(count, 3.2) * self._lines(count)
        # A codec or a noise suppressor blurs some levels and drops the weakest.
        power *= np.exp(rng.standard_normal(power.shape, np.float32) * self._sometimes(count, 0.3, 0, 0.5))
        weak = power < power.mean(axis=2, keepdims=True) * self._sometimes(count, 0.15, 0, 0.03)
        return compress(np.where(weak, power / 30, power))

    def _sometimes(self, count: int, chance: float, low: float, high: float) -> np.ndarray:
        values = self._rng.uniform(low, high, count) * (self._rng.random(count) < chance)
        return values.astype(np.float32)[:, None, None]

    def _mix(self, power: np.ndarray, other: np.ndarray, chance: float, snr: tuple[float, float]) -> np.ndarray:
        decibels = self._sometimes(len(power), chance, *snr)
        ratio = power.mean(axis=(1, 2), keepdims=True) / (other.mean(axis=(1, 2), keepdims=True) + 1e-12)
        return power + other * (ratio * 10 ** (-decibels / 10) * (decibels > 0))

    def _colours(self, count: int, decibels: float) -> np.ndarray:
        """Gains, as microphones have them."""
        curves = self._rng.standard_normal((count, 1, len(RIPPLES))) @ RIPPLES
        return (10 ** (curves * decibels * self._sometimes(count, 0.85, 0.4, 1.4) / 10)).astype(np.float32)

    def _lines(self, count: int) -> np.ndarray:
        """Gains of a telephone line for some, and of a filter against rumble for others."""
        high = self._sometimes(count, 0.28, 3300, 3950)
        low = np.where(high > 0, self._sometimes(count, 1, 50, 320), self._sometimes(count, 0.3, 50, 200))
        gains = 1 / (1 + (low / CENTRES) ** 4) / (1 + (CENTRES / np.where(high > 0, high, 1e6)) ** 60)
        return gains.astype(np.float32)
