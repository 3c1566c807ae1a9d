"""Have Parakeet hear short stretches of many voices, and keep its states for `training.speakers.head`.

python -m training.speakers.head_features VOICES DATA CACHE GROUPS    # a second run adds to the first
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
import soxr
from numpy.random import Generator

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.workspace import Workspace
from speechapp.models.catalogue import find_source
from speechapp.models.loading import load_network
from speechapp.recognition.speakers.embedding import HEAD_LAYERS, at_usual_level
from speechapp.storage import replacing
from training.speakers.channels import through_a_channel
from training.speakers.voices import Voice, common_voice, read_noises, read_sound, without_pauses

GROUP_SIZE = 100  # stretches in a file
SECONDS = (0.5, 3.5)  # of one voice in a stretch
MIXED_SHARE = 0.15  # stretches in which a second voice follows the first with no pause
MOST_CLIPS = 4  # of one speaker in a round
# Each speed makes another voice, on the same microphone. So a head cannot get by with telling microphones apart.
SPEEDS = (0.9, 1.0, 1.1)


def rounds(voices: Sequence[Voice]) -> Iterator[tuple[int, Path]]:
    """Speakers' numbers with their clips, without end. A round has each speaker at least once, in a random order."""
    for turn in count():
        clips = [
            (number, voice.clips[(turn * MOST_CLIPS + index) % len(voice.clips)])
            for number, voice in enumerate(voices)
            for index in range(min(len(voice.clips), MOST_CLIPS))
        ]
        yield from (clips[index] for index in np.random.default_rng([1, turn]).permutation(len(clips)))


def excerpt(clip: Path, speed: float, rng: Generator) -> np.ndarray:
    speech = without_pauses(soxr.resample(read_sound(clip), speed * SAMPLE_RATE, SAMPLE_RATE))
    length = min(len(speech), round(rng.uniform(*SECONDS) * SAMPLE_RATE))
    return speech[rng.integers(len(speech) - length + 1) :][:length] * np.float32(10 ** rng.uniform(-0.25, 0.25))


def write_group(
    index: int,
    voices: Sequence[Voice],
    noises: Sequence[np.ndarray],
    hear: Callable[[np.ndarray], np.ndarray],
    path: Path,
) -> None:
    """One array of states for each excerpt, and its voice's number: one for each speaker at each speed."""
    rng = np.random.default_rng([2, index])
    clips = islice(rounds(voices), index * GROUP_SIZE, (index + 1) * GROUP_SIZE)
    drawn = [
        (who * len(SPEEDS) + speed, excerpt(clip, SPEEDS[speed], rng))
        for (who, clip), speed in zip(clips, rng.integers(len(SPEEDS), size=GROUP_SIZE), strict=True)
    ]
    waiting = [(who, samples) for who, samples in drawn if len(samples) >= SECONDS[0] * SAMPLE_RATE]
    speakers, arrays = [], []
    while waiting:
        size = 2 if rng.random() < MIXED_SHARE else 1
        together, waiting = waiting[:size], waiting[size:]
        stretch = np.concatenate([samples for _, samples in together])
        states = hear(through_a_channel(stretch, noises, rng)).astype(np.float16)
        arrays += np.array_split(states, [round(len(states) * len(together[0][1]) / len(stretch))])[: len(together)]
        speakers += [who for who, _ in together]
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, *arrays, speakers=speakers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voices", type=Path, help="Common Voice, as LANGUAGE/validated.tsv and LANGUAGE/clips/")
    parser.add_argument("data", type=Path, help="a folder with noise/*.opus")
    parser.add_argument("cache", type=Path)
    parser.add_argument("groups", type=int, help=f"of {GROUP_SIZE} stretches")
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    network, work = load_network(find_source("parakeet")), Workspace()
    voices, noises = common_voice(arguments.voices), read_noises(arguments.data)

    def hear(samples: np.ndarray) -> np.ndarray:
        return network.voice_states(at_usual_level(samples), work, HEAD_LAYERS)

    for index in range(arguments.groups):
        if not (path := arguments.cache / f"{index:05}.npz").exists():
            write_group(index, voices, noises, hear, path)


if __name__ == "__main__":
    main()
