"""Draw windows with and without speech, of the shapes in which the stream hands them to the gate."""

import numpy as np
import soxr
from numpy.random import Generator

from speechapp.audio import SAMPLE_RATE
from training.gate.corpus import STEP, Corpus, Recording
from training.gate.effects import degrade
from training.gate.sounds import SOUNDS, colour, hiss, log_uniform

SPEECH_KINDS = ("running speech", "phrase", "word")
VOWEL_DECIBELS = -12  # a step this near to a speaker's loudest is surely speech
VOWEL_STEPS = 8  # the vowel of a short word
LEAD = int(0.3 * SAMPLE_RATE)  # the stream opens a window about this long before a sound

# Drawn more often: cries, barks and sneezes are the most like speech, and the renderings hold a hundred instruments.
NOISE_WEIGHTS = {"baby-cry": 3, "dog-bark": 3, "person-sneeze": 3, "rooster": 2, "whale": 1.5, "solos": 4, "bands": 2}


def at_level(samples: np.ndarray, decibels: float) -> np.ndarray:
    """Scale so that the louder half, or the loudest 0.3 s of a short sound, has this level."""
    power = samples[: len(samples) // STEP * STEP].reshape(-1, STEP).var(axis=1)
    loudest = np.sort(power)[-max(30, len(power) // 2) :].mean()
    return samples * np.float32(10 ** (decibels / 20) / np.sqrt(loudest + 1e-20))


def faded(samples: np.ndarray, rng: Generator) -> np.ndarray:
    edge = np.minimum(np.arange(1, len(samples) + 1), np.arange(len(samples), 0, -1))
    return samples * np.minimum(edge / log_uniform(1, 600, rng), 1).astype(np.float32)


def placed(event: np.ndarray, count: int, rng: Generator) -> np.ndarray:
    """The event in silence: where the stream would put it, at either edge, or anywhere."""
    event = faded(event[:count], rng)
    room = count - len(event)
    start = rng.choice([min(room, int(LEAD * rng.uniform(0.6, 1.2))), 0, room, *rng.integers(room + 1, size=2)])
    return np.pad(event, (start, room - start))


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return samples if speed == 1 else soxr.resample(samples, speed, 1, quality="LQ")


def spoken(recordings: list[Recording], steps: int, between_sounds: bool, rng: Generator) -> np.ndarray:
    """At most so many steps of speech, with a vowel in them. `between_sounds` moves the ends to dips in loudness."""
    while True:
        recording = recordings[rng.integers(len(recordings))]
        start = rng.integers(max(1, len(recording.decibels) - steps))
        end = min(start + steps, len(recording.decibels))
        if between_sounds:
            reach = min(steps // 4, 15)
            start += recording.decibels[start : start + reach].argmin()
            end -= recording.decibels[end - reach : end][::-1].argmin()
        if np.sum(recording.decibels[start:end] > VOWEL_DECIBELS) >= VOWEL_STEPS:
            return recording.samples[start * STEP : end * STEP]


def draw_speech(corpus: Corpus, count: int, rng: Generator) -> tuple[np.ndarray, str]:
    kind = SPEECH_KINDS[rng.choice(3, p=[0.35, 0.2, 0.45])]
    speed = 1 if rng.random() < 0.4 else log_uniform(0.8, 1.4, rng)  # the fastest sound like children
    steps = int(count * speed) // STEP
    if kind == "running speech":
        samples = spoken(corpus.speech, steps, False, rng)
    elif kind == "phrase":
        samples = spoken(corpus.speech, min(steps, rng.integers(60, 250)), True, rng)
    elif corpus.words and rng.random() < 0.15:
        samples = spoken(corpus.words, steps, False, rng)
    else:
        samples = spoken(corpus.speech, min(steps, rng.integers(28, 70)), True, rng)
    return placed(at_level(at_speed(samples, speed), 0), count, rng), kind


def recorded_noise(recording: Recording, count: int, rng: Generator) -> np.ndarray:
    """A stretch around some audible moment, often faster or slower, and sometimes backwards."""
    speed = 1 if rng.random() < 0.3 else log_uniform(0.65, 1.5, rng)
    length = int(count * speed) + STEP
    moment = rng.choice(np.flatnonzero(recording.decibels > -20)) * STEP
    start = np.clip(moment - rng.integers(length), 0, len(recording.samples) - length)
    samples = at_speed(recording.samples[start : start + length], speed)[:count]
    return samples[::-1] if rng.random() < 0.1 else samples


def draw_noise(corpus: Corpus, count: int, rng: Generator) -> tuple[np.ndarray, str]:
    length = count if rng.random() < 0.7 else min(count, int(log_uniform(0.1, 2, rng) * SAMPLE_RATE))
    if rng.random() < 0.3:
        sound = SOUNDS[rng.integers(len(SOUNDS))]
        samples, kind = sound(length, rng).astype(np.float32), sound.__name__
    else:
        weights = np.array([NOISE_WEIGHTS.get(kind, 1) for kind in corpus.noises])
        kind = str(rng.choice(list(corpus.noises), p=weights / weights.sum()))
        samples = recorded_noise(corpus.noises[kind], length, rng)
    if rng.random() < 0.3:
        samples = colour(samples, 15, rng)
    return placed(at_level(samples, 0), count, rng), kind


def draw_window(corpus: Corpus, count: int, rng: Generator) -> tuple[np.ndarray, str]:
    """A window as the frontend wants it, and the kind of its main sound."""
    samples, kind = (draw_speech if rng.random() < 0.45 else draw_noise)(corpus, count, rng)
    if rng.random() < 0.45:
        samples = samples + draw_noise(corpus, count, rng)[0] * 10 ** (-rng.triangular(-4, 3, 30) / 20)
    if rng.random() < 0.6:  # otherwise what is quiet is digital silence
        samples = samples + at_level(hiss(count, rng), -rng.uniform(15, 65))
    if rng.random() < 0.85:
        samples = degrade(samples, rng)
    samples = samples / (np.abs(samples).max() + 1e-12) * log_uniform(0.003, 1, rng)
    return ((samples - samples.mean()) / np.sqrt(samples.var() + 1e-7)).astype(np.float32), kind
