"""Made-up sounds that are not speech. Each takes a number of samples and gives that many, at any level."""

import numpy as np
from numpy.random import Generator
from scipy import fft, signal

from speechapp.audio import SAMPLE_RATE


def log_uniform(low: float, high: float, rng: Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def wander(count: int, knots: int, rng: Generator) -> np.ndarray:
    """A curve through random points between -1 and 1."""
    return np.interp(np.linspace(0, knots - 1, count), np.arange(knots), rng.uniform(-1, 1, knots)).astype(np.float32)


def colour(samples: np.ndarray, decibels: float, rng: Generator) -> np.ndarray:
    """Boost and cut random bands by up to `decibels`."""
    size = fft.next_fast_len(len(samples), real=True)
    spectrum = fft.rfft(samples, size)
    knots = np.geomspace(0.01, 1, rng.integers(2, 12)) * len(spectrum)
    gains = np.interp(np.arange(len(spectrum)), knots, 10 ** (rng.uniform(-1, 1, len(knots)) * decibels / 20))
    return fft.irfft(spectrum * gains.astype(np.float32), size)[: len(samples)]


def oscillate(pitch: np.ndarray, rng: Generator) -> np.ndarray:
    """A random waveform, from a sine to a buzz, that follows `pitch` in hertz."""
    count = max(1, int(min(SAMPLE_RATE / 2 / pitch.max(), rng.choice([1, 3, 10, 100]))))
    harmonics = rng.uniform(0.1, 1, count) / np.arange(1, count + 1) ** rng.uniform(0, 2)
    cycle = fft.irfft(np.r_[0, harmonics * np.exp(2j * np.pi * rng.random(count))], 4096)
    phase = np.cumsum(pitch, dtype=np.float64) * (len(cycle) / SAMPLE_RATE)
    return cycle[phase.astype(int) % len(cycle)] * len(cycle)


def decay(count: int, seconds: float) -> np.ndarray:
    return np.exp(-np.minimum(np.arange(count, dtype=np.float32) / (seconds * SAMPLE_RATE), 30))


def repeat(event: np.ndarray, count: int, period: float, rng: Generator) -> np.ndarray:
    """Play an event about every `period` seconds, like a machine or like a hand."""
    samples, unsteadiness = np.zeros(count + len(event), np.float32), rng.choice([0, 0.2, 0.9])
    start = rng.uniform(0, min(count, period * SAMPLE_RATE))
    while start < count:
        samples[int(start) : int(start) + len(event)] += event * (1 + unsteadiness * rng.uniform(-1, 1))
        start += period * SAMPLE_RATE * (1 + unsteadiness * rng.uniform(-1, 1))
    return samples[:count]


def hiss(count: int, rng: Generator) -> np.ndarray:
    """White, pink or brown noise, and the shades between."""
    pole = rng.choice([0, 0, 0.5, 0.9, 0.99, 0.999])
    samples = signal.lfilter([1], [1, -pole], rng.standard_normal(count, np.float32)).astype(np.float32)
    return colour(samples, 20, rng) if rng.random() < 0.5 else samples


def gusts(count: int, rng: Generator) -> np.ndarray:
    """Noise that swells and fades, as wind, breath, coughs and rustling do."""
    knots = 2 + int(count / SAMPLE_RATE * log_uniform(0.5, 30, rng))
    return colour(hiss(count, rng), 20, rng) * 10 ** (wander(count, knots, rng) * rng.uniform(0.3, 1.5))


def hum(count: int, rng: Generator) -> np.ndarray:
    """The mains, or a motor."""
    pitch = rng.choice([50, 60, 100, 120, log_uniform(25, 400, rng)])
    return oscillate(pitch * (1 + rng.choice([0, 0, 0.02]) * wander(count, 8, rng)), rng)


def tones(count: int, rng: Generator) -> np.ndarray:
    """One to four notes at once: held, throbbing or beeping."""
    time = np.arange(count, dtype=np.float32) / SAMPLE_RATE
    pitches = log_uniform(80, 3900, rng) * 2 ** (rng.integers(0, 13, rng.choice([1, 1, 2, 3, 4])) / 12)
    samples = np.sum([oscillate(np.full(count, pitch), rng) for pitch in pitches], axis=0)
    pulse = np.sin(2 * np.pi * (log_uniform(0.5, 12, rng) * time + rng.random()))
    return samples * (1, 1 + pulse, pulse > rng.uniform(-0.5, 0.7))[rng.integers(3)]


def chirps(count: int, rng: Generator) -> np.ndarray:
    """Sweeps, sirens, whistles and birds."""
    seconds = log_uniform(0.04, 5, rng)
    length = int(seconds * SAMPLE_RATE)
    if rng.random() < 0.5:
        pitch = np.geomspace(log_uniform(50, 7500, rng), log_uniform(50, 7500, rng), length)
    else:
        pitch = log_uniform(500, 4500, rng) * 2 ** (rng.uniform(0.05, 0.8) * wander(length, rng.integers(2, 12), rng))
    event = oscillate(pitch, rng) * signal.windows.tukey(length, rng.random())
    return np.resize(event, count) if rng.random() < 0.4 else repeat(event, count, seconds * rng.uniform(1, 3), rng)


def clicks(count: int, rng: Generator) -> np.ndarray:
    """From single samples to keys, steps and knocks."""
    seconds = log_uniform(0.00003, 0.08, rng)
    length = 64 + int(6 * seconds * SAMPLE_RATE)
    return repeat(hiss(length, rng) * decay(length, seconds), count, log_uniform(0.02, 2, rng), rng)


def strikes(count: int, rng: Generator) -> np.ndarray:
    """Things that ring when hit: drums, doors, cups and bells."""
    seconds, lowest = log_uniform(0.01, 0.5, rng), log_uniform(50, 2000, rng)
    length = int(4 * seconds * SAMPLE_RATE)
    phase = 2 * np.pi * lowest / SAMPLE_RATE * np.arange(length, dtype=np.float32)
    modes = [np.sin(phase * ratio) * decay(length, seconds / ratio) for ratio in rng.uniform(1, 4, rng.integers(1, 7))]
    return repeat(np.sum(modes, axis=0), count, log_uniform(0.1, 3, rng), rng)


def melody(count: int, rng: Generator) -> np.ndarray:
    """A ringtone."""
    length = int(log_uniform(0.08, 0.6, rng) * SAMPLE_RATE)
    notes = log_uniform(110, 1200, rng) * 2 ** (rng.integers(0, 15, count // length + 1) / 12)
    envelope = np.resize(decay(length, log_uniform(0.04, 3, rng)), count)
    return oscillate(np.repeat(notes, length)[:count], rng) * envelope


SOUNDS = (hiss, gusts, hum, tones, chirps, clicks, strikes, melody)
