"""What rooms, microphones and codecs do to sound. Speech and noise get the same, so none of it tells them apart."""

import io

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import fft, ndimage, signal

from speechapp.audio import SAMPLE_RATE
from training.gate.sounds import colour, decay, log_uniform


def room(samples: np.ndarray, rng: Generator) -> np.ndarray:
    seconds = log_uniform(0.1, 1, rng)  # for the echoes to fall by 60 dB
    length = int(seconds * SAMPLE_RATE)
    response = rng.standard_normal(length, np.float32) * decay(length, seconds / 6.9)
    response[0] = np.sqrt(np.square(response).sum()) * log_uniform(0.5, 6, rng)  # the direct sound
    return signal.fftconvolve(samples, response)[: len(samples)]


def microphone(samples: np.ndarray, rng: Generator) -> np.ndarray:
    return colour(samples, 12, rng)


def narrow_band(samples: np.ndarray, rng: Generator) -> np.ndarray:
    band = log_uniform(60, 500, rng), log_uniform(2000, 7500, rng)
    return signal.sosfilt(signal.butter(rng.integers(1, 5), band, "bandpass", fs=SAMPLE_RATE, output="sos"), samples)


def telephone(samples: np.ndarray, rng: Generator) -> np.ndarray:
    return soxr.resample(soxr.resample(samples, 2, 1), 1, 2)[: len(samples)]


def automatic_gain(samples: np.ndarray, rng: Generator) -> np.ndarray:
    power = ndimage.uniform_filter1d(np.square(samples), rng.integers(800, 8000))
    return samples / (np.abs(power) + 0.003) ** rng.uniform(0.1, 0.4)


def clipping(samples: np.ndarray, rng: Generator) -> np.ndarray:
    limit = log_uniform(0.08, 0.8, rng)
    return samples.clip(-limit, limit)


def spectral_holes(samples: np.ndarray, rng: Generator) -> np.ndarray:
    """Drop the weakest parts of the spectrum, as a low bit rate or a noise suppressor does."""
    blocks = fft.dct(np.pad(samples, (0, -len(samples) % 512)).reshape(-1, 512))
    blocks[np.abs(blocks) < np.abs(blocks).max(axis=1, keepdims=True) * log_uniform(0.003, 0.06, rng)] = 0
    return fft.idct(blocks).ravel()[: len(samples)]


def opus(samples: np.ndarray, rng: Generator) -> np.ndarray:
    file = io.BytesIO()
    soundfile.write(file, samples, SAMPLE_RATE, "OPUS", format="OGG", compression_level=rng.uniform(0.9, 0.99))
    return soundfile.read(io.BytesIO(file.getvalue()), len(samples), dtype="float32", fill_value=0)[0]


def lost_packets(samples: np.ndarray, rng: Generator) -> np.ndarray:
    return samples * np.repeat(rng.random(len(samples) // 320 + 1) > 0.06, 320)[: len(samples)]


def few_bits(samples: np.ndarray, rng: Generator) -> np.ndarray:
    return np.round(samples * log_uniform(10, 300, rng))


# Each with its chance, in the order in which a sound meets them.
EFFECTS = (
    (room, 0.3),
    (microphone, 0.6),
    (narrow_band, 0.2),
    (telephone, 0.08),
    (automatic_gain, 0.1),
    (clipping, 0.1),
    (spectral_holes, 0.1),
    (opus, 0.03),
    (lost_packets, 0.03),
    (few_bits, 0.1),
)


def degrade(samples: np.ndarray, rng: Generator) -> np.ndarray:
    for effect, chance in EFFECTS:
        if rng.random() < chance:
            samples = effect((samples / (np.abs(samples).max() + 1e-12)).astype(np.float32), rng)
    return samples
