"""Find the directions in which a room, a microphone or a line moves an embedding. Names are matched with those shrunk.

python -m training.speakers.nuisance DATA assets/speaker-nuisance.safetensors
"""

import argparse
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.speakers.clustering import directions
from speechapp.transcript import Segment, Word
from training.speakers.channels import through_a_channel
from training.speakers.trials import embedded
from training.speakers.voices import librispeech, read_noises, read_sound, without_pauses

SECONDS, CHANNELS, RANK = 3, 6, 24  # of a stretch; for each reader; directions kept
SHRINKAGE = 2.0  # of the covariance between channels, towards the identity


def axes_of(embeddings: np.ndarray) -> np.ndarray:
    """From [readers, channels, dimensions], the rows A with which `x - x @ A.T @ A` whitens the largest shifts."""
    units = directions(embeddings)
    shifts = (units - units.mean(axis=1, keepdims=True)).reshape(-1, units.shape[2])
    variances, axes = np.linalg.eigh(shifts.T @ shifts)
    kept = np.sqrt(SHRINKAGE / (variances / variances.mean() + SHRINKAGE))
    return np.ascontiguousarray((axes * np.sqrt(np.maximum(1 - kept, 0))).T[-RANK:], np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with speech/ and noise/")
    parser.add_argument("output", type=Path)
    arguments, rng = parser.parse_args(), np.random.default_rng(6)
    noises, segment, heard = read_noises(arguments.data), Segment((Word(" ", 0, SECONDS, 1),)), []
    for reader in librispeech(arguments.data / "speech"):
        speech = without_pauses(read_sound(reader.clips[0], 12))[-SECONDS * SAMPLE_RATE :]
        heard += [speech, *(through_a_channel(speech, noises, rng) for _ in range(CHANNELS - 1))]
    tensors = {}
    for model in ("parakeet", "base"):  # with the head, and without
        recognizer = Recognizer(model, threads=1)
        rows = np.vstack([embedded(recognizer, [segment], samples.astype(np.float32))[0].words for samples in heard])
        tensors[f"axes.{rows.shape[1]}"] = axes_of(rows.reshape(-1, CHANNELS, rows.shape[1]))
    save_file(tensors, arguments.output, {"version": "1"})


if __name__ == "__main__":
    main()
