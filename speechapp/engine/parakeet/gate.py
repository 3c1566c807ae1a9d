"""The speech gate: a small network on the encoder's early states, which says for each frame whether anyone speaks."""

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


@dataclass(frozen=True)
class FrameGate:
    depth: int  # how many of the encoder's layers come before it
    fingerprint: str  # of the encoder that it was trained on
    narrow: Linear
    neighbours: Convolution
    head: Linear

    @classmethod
    def load(cls, path: Path) -> Self:
        source = read_asset(path, "speech gate", VERSION)
        neighbours = pack_convolution(*source.joined(["neighbours"]))
        depth, fingerprint = int(source.metadata["depth"]), source.metadata["fingerprint"]
        return cls(depth, fingerprint, source.linear("narrow"), neighbours, source.linear("head"))

    def speech_odds(self, states: Frames, work: Workspace) -> np.ndarray:
        """Each frame's log-odds of speech."""
        x = project(states, self.narrow, work, "wide", activation=Activation.RELU)
        around = patches(np.pad(x, ((self.neighbours.kernel // 2,) * 2, (0, 0))), self.neighbours)
        x = project(around, self.neighbours.linear, work, "mixed", activation=Activation.RELU)
        return project(x, self.head, work, "wide")[:, 0].copy()
