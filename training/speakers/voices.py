"""The people that the speaker network and the head learn from, and those that they are tried on."""

import csv
import zlib
from collections import defaultdict
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import ndimage

from speechapp.audio import SAMPLE_RATE

STEP = 160  # samples: loudness is measured every 10 ms
TEST_LANGUAGES = ("ar", "de", "en", "es", "fr", "id", "ja", "ru", "tr", "vi", "zh-CN")  # those of the evaluation
HELD_OUT_SHARE = 10  # one in so many of the speakers with two clips or more


@dataclass(frozen=True)
class Voice:
    name: str
    language: str
    clips: tuple[Path, ...]

    @property
    def held_out(self) -> bool:
        return len(self.clips) > 1 and zlib.crc32(self.name.encode()) % HELD_OUT_SHARE == 0


def common_voice(folder: Path) -> list[Voice]:
    """`folder` holds `<language>/validated.tsv` and `<language>/clips/`."""
    clips, languages = defaultdict(list), {}
    for table in sorted(folder.glob("*/validated.tsv")):
        if table.parent.name not in TEST_LANGUAGES:
            for row in read_table(table):
                if (path := table.parent / "clips" / row["path"]).exists():
                    clips[row["client_id"]].append(path)
                    languages[row["client_id"]] = table.parent.name
    return [Voice(name, languages[name], tuple(paths)) for name, paths in clips.items()]


def librispeech(folder: Path) -> list[Voice]:
    """`folder` holds `<speaker>-<chapter>….opus`, or `.flac`."""
    clips = defaultdict(list)
    for path in sorted([*folder.glob("*.opus"), *folder.glob("*.flac")]):
        clips[path.name.split("-")[0]].append(path)
    return [Voice(name, "en", tuple(paths)) for name, paths in clips.items()]


def everyone(voices: Path, readers: Path, data: Path) -> list[Voice]:
    """Common Voice and the readers, without those in `data`, on whom the thresholds are set."""
    tried_on = {voice.name for voice in librispeech(data / "speech")}
    return common_voice(voices) + [voice for voice in librispeech(readers) if voice.name not in tried_on]


def read_table(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@lru_cache(maxsize=200)
def read_sound(path: Path, seconds: float = 200) -> np.ndarray:
    """The start of a recording, at 16 kHz."""
    with soundfile.SoundFile(path) as file:
        samples = file.read(round(seconds * file.samplerate), "float32", always_2d=True).mean(axis=1)
        return soxr.resample(samples, file.samplerate, SAMPLE_RATE)


def read_noises(data: Path) -> list[np.ndarray]:
    return [read_sound(path) for path in sorted(data.glob("noise/*.opus"))]


def levels(samples: np.ndarray) -> np.ndarray:
    """For each step, in dB against the recording's loud parts."""
    power = samples[: len(samples) // STEP * STEP].reshape(-1, STEP).var(axis=1)
    decibels = 10 * np.log10(ndimage.uniform_filter1d(power, 3).clip(1e-12))
    return decibels - np.percentile(decibels, 95)


def without_pauses(samples: np.ndarray) -> np.ndarray:
    """The speech alone, at a standard deviation of 1. Clicks go, and pauses are cut down to 0.2 s."""
    decibels = levels(samples)
    loud = ndimage.binary_opening(decibels > max(-22, np.percentile(decibels, 10) / 2), np.ones(7))
    kept = ndimage.binary_dilation(loud, iterations=10)
    speech = samples[: len(kept) * STEP][np.repeat(kept, STEP)]
    return speech / (speech.std() + 1e-9) if len(speech) else speech
