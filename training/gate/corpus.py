"""The recordings that the gate learns from, in two parts, so that a trial can be scored on what it has not heard."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import soundfile
from scipy import ndimage

STEP = 160  # samples: loudness is measured every 10 ms
HELD_OUT_KINDS = ("rooster", "chainsaw", "strings")  # an animal, a machine and music
HELD_OUT_SHARE = 6  # one in so many speakers, and that part of each other kind of noise


@dataclass(frozen=True)
class Recording:
    samples: np.ndarray
    decibels: np.ndarray  # for each step, against the recording's loud parts

    @classmethod
    def of(cls, samples: np.ndarray) -> "Recording":
        power = samples[: len(samples) // STEP * STEP].reshape(-1, STEP).var(axis=1)
        decibels = 10 * np.log10(ndimage.uniform_filter1d(power, 3).clip(1e-12))
        return cls(samples, decibels - np.percentile(decibels, 95))

    def pauses(self) -> np.ndarray:
        """The room and the breaths between a speaker's words, joined."""
        quiet = ndimage.binary_erosion(self.decibels < -28, iterations=12)
        return self.samples[: len(quiet) * STEP][np.repeat(quiet, STEP)]


@dataclass(frozen=True)
class Corpus:
    speech: list[Recording] = field(default_factory=list)
    words: list[Recording] = field(default_factory=list)  # each said on its own
    noises: dict[str, Recording] = field(default_factory=dict)


def read_all(paths: list[Path]) -> dict[str, np.ndarray]:
    with ThreadPoolExecutor() as threads:
        return dict(threads.map(lambda path: (path.stem, soundfile.read(path, dtype="float32")[0]), sorted(paths)))


def load_corpus(data: Path, renderings: Path) -> tuple[Corpus, Corpus]:
    """The main part and the held-out part."""
    main, held_out = Corpus(), Corpus()
    chapters = read_all([*data.glob("speech/*.opus")])  # named speaker-chapter
    held_out_speakers = sorted({name.split("-")[0] for name in chapters})[::HELD_OUT_SHARE]
    for name, samples in chapters.items():
        (held_out if name.split("-")[0] in held_out_speakers else main).speech.append(Recording.of(samples))
    main.words.extend(map(Recording.of, read_all([*renderings.glob("words/*.flac")]).values()))
    for kind, samples in read_all([*data.glob("noise/*.opus"), *renderings.glob("*.opus")]).items():
        cut = 0 if kind in HELD_OUT_KINDS else len(samples) - len(samples) // HELD_OUT_SHARE
        if cut:
            main.noises[kind] = Recording.of(samples[:cut])
        held_out.noises[kind] = Recording.of(samples[cut:])
    for part in (main, held_out):
        part.noises["pauses"] = Recording.of(np.concatenate([recording.pauses() for recording in part.speech]))
    return main, held_out
