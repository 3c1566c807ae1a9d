"""The clips that the language checks learn from. Each comes with its language."""

import csv
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from speechapp.audio import SAMPLE_RATE
from speechapp.languages.codes import ENGLISH, EUROPEAN, short_code
from training.gate.effects import degrade

TEST_LANGUAGES = ("en", "de", "es", "fr", "ru", "ar", "id", "ja", "tr", "vi", "zh-CN")  # the evaluation sets' own
ENGLISH_PER_ROUND = 6
ESPEAK_VARIANTS = ("m1", "f2", "m3", "f4")


class Clip(NamedTuple):
    language: str
    samples: np.ndarray


def read(path: Path) -> np.ndarray:
    samples, rate = soundfile.read(path, dtype="float32")
    return soxr.resample(samples, rate, SAMPLE_RATE)


def folders(voices: Path) -> dict[str, Path]:
    return {
        path.parent.name: path.parent
        for path in sorted(voices.glob("*/clips"))
        if path.parent.name not in TEST_LANGUAGES
    }


def common_voice(voices: Path, count: int) -> Iterator[Clip]:
    """So many of each language that Parakeet knows, and half as many of the others, which are twice as many."""
    for name, folder in folders(voices).items():
        for path in sorted(folder.glob("clips/*.mp3"))[: count : 1 if short_code(name) in EUROPEAN else 2]:
            yield Clip(short_code(name), read(path))


def english(data: Path, count: int) -> Iterator[Clip]:
    """Excerpts of talk and of reading, cut anywhere. Two in three go through a bad room, microphone or codec."""
    rng, sources = np.random.default_rng(0), [sorted(data.glob(f"{kind}/*.opus")) for kind in ("talk", "speech")]
    for index in range(count):
        path, length = rng.choice(sources[index % 2]), int(rng.uniform(1.5, 7) * SAMPLE_RATE)
        start = rng.integers(soundfile.info(path).frames - length)
        samples = soundfile.read(path, length, start, dtype="float32")[0]
        yield Clip(ENGLISH, degrade(samples, rng).astype(np.float32) if index % 3 else samples)


def accented(corpus: Path, part: str, count: int) -> Iterator[Clip]:
    """English by learners and children: so many sentences from each speaker in one part of speechocean762."""
    for line in (corpus / part / "spk2utt").read_text(encoding="utf-8").splitlines():
        speaker, *sentences = line.split()
        for sentence in sentences[:count]:
            yield Clip(ENGLISH, read(corpus / "WAVE" / f"SPEAKER{speaker}" / f"{sentence}.WAV"))


def synthetic(voices: Path) -> Iterator[Clip]:
    """espeak-ng, in known and unknown languages alike. It stands in for the known ones that have no recordings here."""
    with Path(__file__).with_name("sentences.tsv").open(encoding="utf-8") as file:
        sentences = [(row[0], row[1]) for row in csv.reader(file, delimiter="\t")]
    for name, folder in folders(voices).items():
        with (folder / "validated.tsv").open(encoding="utf-8") as file:
            rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
        sentences += [(short_code(name), row[2]) for row in rows[-3:] if name[:2] != "zh"]
    with tempfile.TemporaryDirectory() as scratch:
        for index, (language, text) in enumerate(sentences):
            voice, path = (
                f"{language}+{ESPEAK_VARIANTS[index % 4]}" if index % 2 else language,
                Path(scratch, "said.wav"),
            )
            command = ["espeak-ng", "-v", voice, "-s", "150", "-w", str(path), "--", text]
            if subprocess.run(command, stderr=subprocess.DEVNULL, check=False).returncode == 0:  # it lacks some
                yield Clip(language, read(path))
