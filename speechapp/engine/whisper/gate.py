"""A speech gate that reads log-mel features, so it serves every checkpoint and costs next to nothing."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from speechapp.engine.checkpoint import read_asset
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import Convolution, pack_convolution, patches, project
from speechapp.engine.whisper.features import HOP, LogMel, normalise

VERSION = "1"
BANDS = 64
STRIDES = (2, 2, 2, 1, 1, 1)  # of the convolutions. Those that keep the length are residual
FRAME_SAMPLES = HOP * int(np.prod(STRIDES))  # 80 ms


@dataclass(frozen=True)
class LogMelGate:
    log_mel: LogMel
    convolutions: tuple[Convolution, ...]
    head: Linear

    @classmethod
    def load(cls, path: Path) -> Self:
        source = read_asset(path, "speech gate", VERSION)
        layers = (pack_convolution(*source.joined([f"convolutions.{i}"]), stride) for i, stride in enumerate(STRIDES))
        return cls(LogMel.of(BANDS), tuple(layers), source.linear("head"))

    def speech_odds(self, samples: np.ndarray, work: Workspace) -> np.ndarray:
        """The log-odds of speech in each frame."""
        x = gate_features(samples, self.log_mel, work)
        for convolution in self.convolutions:
            padded = np.pad(x, (((convolution.kernel - 1) // 2,) * 2, (0, 0)))
            y = project(patches(padded, convolution), convolution.linear, work, "wide", activation=Activation.RELU)
            x = x + y if convolution.stride == 1 else y
        return project(x, self.head, work, "wide")[:, 0].copy()


def gate_features(samples: np.ndarray, log_mel: LogMel, work: Workspace) -> Frames:
    """Relative to the loudest, so that the level of a recording makes no difference."""
    features = log_mel(np.pad(samples, (0, -len(samples) % FRAME_SAMPLES)), work)
    return normalise(features - features.max())
