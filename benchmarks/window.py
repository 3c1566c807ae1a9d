"""One window in our engine and in three others: the same checkpoint and the same windows, in turns.

    python -m benchmarks.window SPEECH PEERS [--model large] [--threads 2] [--windows 24] [--careful]

A window is 5 s for wav2vec2, and 15 s for Parakeet, of which the peers run only the encoder. SPEECH is a folder whose
train/speech.tsv lists recordings named as LibriSpeech's are, speaker-chapter. Half of the speakers calibrate OpenVINO,
and the other half are timed. PEERS keeps the exported models: some 4 GB each, and ten minutes' work on the first run.
Needs the `bench` extra.
"""

import argparse
import itertools
from importlib.metadata import version
from pathlib import Path

import numpy as np

from benchmarks.machine import cpu_name
from benchmarks.peers import Peers
from benchmarks.turns import Engine, print_table, relative_error, same_letters, take_turns
from speechapp.audio import SAMPLE_RATE
from speechapp.audio.files import read_blocks
from speechapp.engine.kernels.targets import TARGET
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.parakeet.features import normalise
from speechapp.jobs.manifest import read_manifest
from speechapp.models.catalogue import PARAKEET, find_source
from speechapp.models.loading import load_network
from speechapp.recognition.ctc.model import WINDOW
from speechapp.recognition.recognizer import Recognizer

CALIBRATION_SECONDS = 60
PARAKEET_WINDOW = 15 * SAMPLE_RATE
REST = 0.25  # seconds; the longest that an idle pool spins is OpenMP's 200 ms
OURS, REFERENCE = "speechapp int8", "PyTorch float32"


def one_recording_per_speaker(speech: Path) -> list[str]:
    paths = [row["audio"] for row in read_manifest(speech / "train" / "speech.tsv")]
    return sorted({Path(path).stem.partition("-")[0]: path for path in paths}.values())


def read_windows(recordings: list[str], count: int, length: int) -> list[np.ndarray]:
    """Every recording's first window, then every recording's second, and so on."""
    seconds = -(-count // len(recordings)) * length / SAMPLE_RATE
    starts = [np.concatenate(list(read_blocks(path, end=seconds))) for path in recordings[:count]]
    rounds = itertools.zip_longest(*(start[: len(start) // length * length].reshape(-1, length) for start in starts))
    return [window for windows in rounds for window in windows if window is not None][:count]


def our_parakeet(threads: int, windows: list[np.ndarray]) -> dict[str, Engine]:
    network, work, recognizer = load_network(PARAKEET), Workspace(threads), Recognizer(PARAKEET.name, threads)
    features = {id(window): normalise(network.log_mel(window, work)) for window in windows}
    return {
        OURS: lambda window: network.encode(features[id(window)], work),
        "speechapp, all of `transcribe`": lambda window: np.array(len(recognizer.transcribe(window).words)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("peers", type=Path)
    parser.add_argument("--model", default="large")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--windows", type=int, default=24)
    parser.add_argument("--careful", action="store_true", help="also OpenVINO with fewer layers quantised")
    arguments = parser.parse_args()

    model, threads, is_parakeet = arguments.model, arguments.threads, find_source(arguments.model) is PARAKEET
    recordings, length = one_recording_per_speaker(arguments.speech), PARAKEET_WINDOW if is_parakeet else WINDOW
    windows = read_windows(recordings[1::2], arguments.windows, length)
    calibration = read_windows(recordings[::2], CALIBRATION_SECONDS * SAMPLE_RATE // length, length)
    peers = Peers(model, threads, arguments.peers, windows)
    engines = our_parakeet(threads, windows) if is_parakeet else {OURS: Recognizer(model, threads).logits}
    engines[REFERENCE] = peers.pytorch()
    engines["ONNX Runtime int8"] = peers.onnx_runtime()
    engines["OpenVINO int8"] = peers.openvino(calibration, careful=False)
    if arguments.careful:
        engines["OpenVINO int8, careful"] = peers.openvino(calibration, careful=True)
    results = take_turns(engines, windows, REST)

    print(f"{cpu_name()}, {TARGET.name} kernels, {threads} threads, {len(windows)} windows of {model}")
    print(", ".join(f"{name} {version(name)}" for name in ("numba", "torch", "onnxruntime", "openvino", "nncf")), "\n")
    print_table(results, OURS, REFERENCE, relative_error if is_parakeet else same_letters)


if __name__ == "__main__":
    main()
