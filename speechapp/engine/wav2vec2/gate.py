"""The speech gate: a small network on the frontend's features, which says whether the encoder need run at all."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from speechapp.engine.checkpoint import read_asset
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import Convolution, pack_convolution, patches, project

VERSION = "1"
FRAMES = 256  # 256 → 252 → 50 → 46 → 9: the pools drop their remainders, so exactly the first 249 are seen
POOL = 5


@dataclass(frozen=True)
class Gate:
    convolutions: tuple[Convolution, ...]
    head: Linear

    @classmethod
    def load(cls, path: Path) -> Self:
        """The weights are int8 on disk but run in float32: the gate is a thousandth of a window's work."""
        source = read_asset(path, "speech gate", VERSION)

        def convolution(name: str) -> Convolution:
            codes, zero, scale, bias = (
                source.tensor(f"{name}.{part}") for part in ("weight", "zero_point", "scale", "bias")
            )
            return pack_convolution((codes - zero[:, None, None]) * scale[:, None, None], bias)

        return cls(tuple(convolution(f"convolutions.{index}") for index in range(3)), source.linear("head"))

    def scores(self, features: Frames, work: Workspace) -> np.ndarray:
        """The logits of (no speech, speech), for the frontend's features of one window."""
        x = work.buffer("gate input", FRAMES, features.shape[1])
        x[: len(features)] = features
        x[len(features) :] = 0
        first, second, third = self.convolutions
        x = convolve(x, first, work, "gate first")
        x = max_pool(convolve(x, second, work, "gate second"))
        x = max_pool(convolve(x, third, work, "gate third"))
        return project(x.T.reshape(1, -1), self.head, work, "gate scores")[0].copy()

    def speech_odds(self, features: Frames, work: Workspace) -> float:
        """Log-odds against the threshold, which is in the head's bias: a window passes above 0."""
        no_speech, speech = self.scores(features, work)
        return float(speech - no_speech)


def convolve(x: Frames, convolution: Convolution, work: Workspace, buffer: str) -> Frames:
    return project(patches(x, convolution), convolution.linear, work, buffer, activation=Activation.RELU)


def max_pool(x: Frames) -> Frames:
    return x[: len(x) // POOL * POOL].reshape(-1, POOL, x.shape[1]).max(axis=1)
