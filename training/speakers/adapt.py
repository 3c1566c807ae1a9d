"""Fit the trained network's last layer to conversations, which its short read clips are unlike.

python -m training.speakers.adapt VOICES DATA CACHE assets/speaker.safetensors

The file is changed in place: its embeddings are centred, whitened within a voice (WCCN), and scaled to a length of 1.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np
from safetensors.numpy import load_file, save_file

from speechapp import Recognizer
from speechapp.engine.speaker.network import VERSION, SpeakerNetwork
from speechapp.recognition.speakers.clustering import Groups
from speechapp.recognition.speakers.labelling import phrases_in
from training.speakers.trials import Trial, embedded
from training.speakers.tune import cached_conversations

SHRINKAGE = 1.0  # of the covariance within a voice, towards the identity


def normalisation(voices: Sequence[Groups]) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a matrix, from the phrases of each voice in each recording."""
    means = [voice.embeddings.sum(axis=0) / voice.seconds.sum() for voice in voices]
    phrases = [voice.embeddings / voice.seconds[:, None] for voice in voices]
    residuals = np.vstack(
        [
            (own - mean) * np.sqrt(voice.seconds)[:, None]
            for own, mean, voice in zip(phrases, means, voices, strict=True)
        ]
    )
    variances, axes = np.linalg.eigh(residuals.T @ residuals)
    centre, matrix = np.mean(means, axis=0), axes / np.sqrt(variances / variances.mean() + SHRINKAGE)
    return centre, matrix / np.linalg.norm((np.vstack(phrases) - centre) @ matrix, axis=1).mean()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("voices", type=Path)
    parser.add_argument("data", type=Path, help="a folder with speech/, noise/ and talk/")
    parser.add_argument("cache", type=Path)
    parser.add_argument("network", type=Path)
    arguments, recognizer = parser.parse_args(), Recognizer("base")  # which has no head beside the network
    spoken = cached_conversations(arguments.voices, arguments.data, arguments.cache)
    with patch("speechapp.recognition.speakers.embedding.load_network", lambda: SpeakerNetwork.read(arguments.network)):
        trials = [Trial(embedded(recognizer, each.segments, each.samples), each.truth) for _, each in spoken]
    centre, matrix = normalisation([phrases_in(each.only([who]).segments) for each in trials for who in each.speakers])
    tensors = load_file(arguments.network)
    tensors["head.weight"] = (matrix.T @ tensors["head.weight"]).astype(np.float16)
    tensors["head.bias"] = ((tensors["head.bias"] - centre) @ matrix).astype(np.float16)
    save_file(tensors, arguments.network, {"version": VERSION})


if __name__ == "__main__":
    main()
