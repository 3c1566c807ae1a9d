"""One 5 s window on the GPU, in our engine and in PyTorch, in turns: from samples in memory to logits in memory.

python -m benchmarks.gpu [--model large] [--seeded]
"""

import argparse
import copy
import json
import tempfile
from importlib.metadata import version
from pathlib import Path

import numpy as np
import soundfile
import torch
from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForCTC

from benchmarks.machine import cpu_name
from benchmarks.peers import load_original
from benchmarks.stages import LARGE
from benchmarks.turns import Engine, print_table, take_turns
from speechapp.recognition.catalogue import remove_stored
from speechapp.recognition.recognizer import Recognizer
from speechapp.recognition.stream import WINDOW

RECORDING = Path(__file__).parents[1] / "recordings" / "meeting.flac"
WINDOWS = 100
OURS, REFERENCE = "speechapp int8", "PyTorch float32"


def save_seeded(folder: Path) -> None:
    """Random weights in the shape of `large`, for a machine that cannot download it."""
    torch.manual_seed(0)
    Wav2Vec2ForCTC(Wav2Vec2Config.from_dict(LARGE)).save_pretrained(folder)
    Wav2Vec2FeatureExtractor().save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({"<pad>": 0, "|": 1}))


def pytorch(original: Wav2Vec2ForCTC, dtype: torch.dtype, recorded: bool = False) -> Engine:
    """`recorded` replays a CUDA graph, as our encoder does."""
    network, samples = copy.deepcopy(original).to("cuda", dtype), torch.zeros(1, WINDOW, device="cuda")

    @torch.no_grad()
    def forward(samples: torch.Tensor) -> torch.Tensor:
        return network(torch.nn.functional.layer_norm(samples, [WINDOW], eps=1e-7).to(dtype)).logits[0].float()

    if not recorded:
        return lambda window: forward(samples.copy_(torch.from_numpy(window))).cpu().numpy()
    forward(samples)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        logits = forward(samples)

    def replay(window: np.ndarray, _weights: object = network) -> np.ndarray:  # a graph does not keep them alive
        samples.copy_(torch.from_numpy(window))
        graph.replay()
        return logits.cpu().numpy()

    return replay


def measure(model: str) -> None:
    audio = soundfile.read(RECORDING, dtype="float32")[0]
    windows = [audio[start : start + WINDOW] for start in np.linspace(0, len(audio) - WINDOW, WINDOWS, dtype=int)]
    original, _ = load_original(model)
    torch.backends.cudnn.allow_tf32 = False  # or its float32 convolutions would keep only 11 bits
    engines = {
        OURS: Recognizer(model, gpu=True).logits,
        "speechapp float32": Recognizer(model, precision="float32", gpu=True).logits,
        REFERENCE: pytorch(original, torch.float32),
        "PyTorch float16": pytorch(original, torch.float16),
        "PyTorch float16, CUDA graph": pytorch(original, torch.float16, recorded=True),
    }
    results = take_turns(engines, windows)
    print(f"{torch.cuda.get_device_name()}, {cpu_name()}, {WINDOWS} windows")
    print(", ".join(f"{name} {version(name)}" for name in ("numba-cuda", "torch", "transformers")), "\n")
    print_table(results, OURS, REFERENCE)
    difference = np.abs(results["speechapp float32"].logits - results[REFERENCE].logits).max()
    print(f"\nOur float32 logits differ from PyTorch's by at most {difference:.1e}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="large")
    parser.add_argument("--seeded", action="store_true", help=save_seeded.__doc__)
    arguments = parser.parse_args()
    if not arguments.seeded:
        measure(arguments.model)
        return
    with tempfile.TemporaryDirectory() as folder:
        save_seeded(Path(folder))
        try:
            measure(folder)
        finally:
            remove_stored(folder)


if __name__ == "__main__":
    main()
