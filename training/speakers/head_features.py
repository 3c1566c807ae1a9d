"""Have Parakeet hear windows of short stretches by many voices, and keep their means for `head` and `nuisance`.

python -m training.speakers.head_features VOICES READERS DATA CACHE GROUPS    # a second run adds to the first
"""

import argparse
from collections.abc import Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.workspace import Workspace
from speechapp.models.catalogue import find_source
from speechapp.models.loading import load_network
from speechapp.recognition.speakers import embedding
from speechapp.recognition.stretches import FRAME_SAMPLES
from speechapp.recognition.transducer.model import TransducerModel
from speechapp.recognition.windows import Window
from speechapp.storage import replacing
from training.speakers.channels import through_a_channel
from training.speakers.voices import Voice, everyone, read_noises, read_sound, without_pauses

GROUP_SIZE = 100  # stretches in a file
SECONDS = (0.5, 3.5)  # of a stretch
WINDOW_SIZES = (1, 2, 3, 4, 7)  # in stretches, each by another voice
MOST_PAUSE = 5  # frames after a stretch
HISS = 3e-3  # so that no pause is digital silence
MOST_CLIPS = 4  # of one speaker in a round. A reader's one long clip is taken so many times
# Each speed makes another voice, on the same microphone. So a head cannot get by with telling microphones apart.
SPEEDS = (0.9, 1.0, 1.1)


def rounds(voices: Sequence[Voice]) -> Iterator[tuple[int, Path]]:
    """Speakers' numbers with their clips, without end. A round has each speaker at least once, in a random order."""
    for turn in count():
        clips = [
            (number, voice.clips[(turn * MOST_CLIPS + index) % len(voice.clips)])
            for number, voice in enumerate(voices)
            for index in range(MOST_CLIPS if voice.language == "en" else min(len(voice.clips), MOST_CLIPS))
        ]
        yield from (clips[index] for index in np.random.default_rng([1, turn]).permutation(len(clips)))


def excerpt(clip: Path, speed: float, rng: Generator) -> np.ndarray:
    speech = without_pauses(soxr.resample(read_sound(clip), speed * SAMPLE_RATE, SAMPLE_RATE))
    length = min(len(speech), round(rng.uniform(*SECONDS) * SAMPLE_RATE)) // FRAME_SAMPLES * FRAME_SAMPLES
    return speech[rng.integers(len(speech) - length + 1) :][:length] * np.float32(10 ** rng.uniform(-0.25, 0.25))


def window_of(stretches: Sequence[np.ndarray], noises: Sequence[np.ndarray], rng: Generator) -> np.ndarray:
    """Half of the time they share a channel, as in one room, and otherwise each has its own."""
    parts = stretches if rng.random() < 0.5 else [np.concatenate(stretches)]
    heard = (through_a_channel(part + HISS * rng.standard_normal(len(part), np.float32), noises, rng) for part in parts)
    return np.concatenate([part / part.std() * np.float32(0.05 * 10 ** rng.uniform(-0.25, 0.25)) for part in heard])


def write_group(
    index: int,
    voices: Sequence[Voice],
    noises: Sequence[np.ndarray],
    model: TransducerModel,
    path: Path,
) -> None:
    """Each excerpt's mean state, network embedding, frames and voice number: one for each speaker at each speed."""
    rng = np.random.default_rng([2, index])
    clips = islice(rounds(voices), index * GROUP_SIZE, (index + 1) * GROUP_SIZE)
    drawn = [
        (who * len(SPEEDS) + speed, excerpt(clip, SPEEDS[speed], rng))
        for (who, clip), speed in zip(clips, rng.integers(len(SPEEDS), size=GROUP_SIZE), strict=True)
    ]
    waiting = [(who, samples) for who, samples in drawn if len(samples) >= SECONDS[0] * SAMPLE_RATE]
    rows, work = [], Workspace()
    while waiting:
        size = rng.choice(WINDOW_SIZES)
        together, waiting = waiting[:size], waiting[size:]
        padded = [np.pad(samples, (0, FRAME_SAMPLES * rng.integers(MOST_PAUSE + 1))) for _, samples in together]
        window, first = window_of(padded, noises, rng), 0
        states = model.voice_states(Window.of(window), work).copy()
        for (who, samples), with_pause in zip(together, padded, strict=True):
            own = states[first:][: len(samples) // FRAME_SAMPLES]
            alone = embedding.load_network()(window[first * FRAME_SAMPLES :][: len(samples)], work)
            rows.append((own.mean(axis=0), alone.mean(axis=0), len(own), who))
            first += len(with_pause) // FRAME_SAMPLES
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, *map(np.array, zip(*rows, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voices", type=Path, help="Common Voice, as LANGUAGE/validated.tsv and LANGUAGE/clips/")
    parser.add_argument("readers", type=Path, help="LibriSpeech utterances, as SPEAKER-CHAPTER-NUMBER.flac")
    parser.add_argument("data", type=Path, help="a folder with noise/*.opus")
    parser.add_argument("cache", type=Path)
    parser.add_argument("groups", type=int, help=f"of {GROUP_SIZE} stretches")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    model = TransducerModel(load_network(find_source("parakeet")))
    voices, noises = everyone(arguments.voices, arguments.readers, arguments.data), read_noises(arguments.data)

    for index in range(arguments.groups):
        if not (path := arguments.cache / f"{index:05}.npz").exists():
            write_group(index, voices, noises, model, path)


if __name__ == "__main__":
    main()
