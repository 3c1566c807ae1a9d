"""Measure the usual value and the spread of each input channel of Parakeet's products, for packing it in int8.

python -m training.calibrate_parakeet DATA VOICES assets/calibration-parakeet.safetensors
"""

import argparse
from collections import defaultdict
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

from speechapp.audio.files import read_blocks
from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.calibration import VERSION, products_of
from speechapp.models.catalogue import PARAKEET
from speechapp.models.loading import load_network
from speechapp.recognition.transducer.features import window_features

LANGUAGES = ("cs", "el", "et", "fi", "it", "nl", "pl", "pt", "sv-SE", "uk")  # none that an evaluation set has
SECONDS = 8  # of each recording


class Watcher(Workspace):
    """Keeps what goes into each product."""

    def __init__(self) -> None:
        super().__init__()
        self.inputs: dict[int, list[Frames]] = defaultdict(list)

    def deferred(self) -> Any:
        return nullcontext()  # or an input would be copied before it was made

    def linear(self, x: Frames, layer: Linear, out: Frames, **options: Any) -> Frames:
        norm = options.get("norm")
        self.inputs[id(layer)].append(self.layer_norm(x, norm, np.empty(x.shape, np.float32)) if norm else x.copy())
        return super().linear(x, layer, out, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder with speech/*.opus and talk/*.opus")
    parser.add_argument("voices", type=Path, help="Common Voice, as LANGUAGE/clips/*.mp3")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    paths = [*sorted(arguments.data.glob("speech/*.opus"))[::12], *sorted(arguments.data.glob("talk/*.opus"))]
    paths += [path for code in LANGUAGES for path in sorted(arguments.voices.glob(f"{code}/clips/*.mp3"))[:1]]

    network, work = load_network(PARAKEET, "float32"), Watcher()
    for path in paths:
        samples = np.concatenate(list(read_blocks(path, end=SECONDS)))
        network.encode(window_features(samples, network.log_mel, work), work)
    statistics = {}
    for index, layer in enumerate(network.layers):
        for name, (product, norm) in products_of(layer).items():
            inputs = np.concatenate(work.inputs[id(product)])
            statistics[f"{index}.{name}.mean"] = inputs.mean(axis=0).astype(np.float16)
            if norm:
                statistics[f"{index}.{name}.deviation"] = inputs.std(axis=0).astype(np.float16)
    save_file(statistics, arguments.output, {"version": VERSION, "fingerprint": network.fingerprint})
    print(f"{len(paths)} recordings, {len(inputs)} frames")


if __name__ == "__main__":
    main()
