"""The speaker network: from samples to a vector every 40 ms. Their mean over some speech points towards its voice."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechapp.engine.checkpoint import read_asset
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear, pack
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project
from speechapp.engine.speaker.features import compress, mel_filters, power_spectra
from speechapp.engine.speaker.shape import DIMENSIONS, LAYERS, Shape

VERSION = "2"


@dataclass(frozen=True)
class SpeakerNetwork:
    filters: Linear
    layers: tuple[Linear, ...]
    head: Linear

    @classmethod
    def read(cls, path: Path) -> Self:
        tensors = read_asset(path, "speaker network", VERSION)
        layers = (tensors.linear(f"layers.{index}", each.outputs, each.patch) for index, each in enumerate(LAYERS))
        return cls(pack(mel_filters(), None), tuple(layers), tensors.linear("head", DIMENSIONS, LAYERS[-1].outputs))

    def __call__(self, samples: np.ndarray, work: Workspace) -> Frames:
        """[frames, dimensions], which is valid until the workspace is next used."""
        x = compress(project(power_spectra(samples), self.filters, work, "wide"))[:, :, None]
        for shape, linear in zip(LAYERS, self.layers, strict=True):
            x = convolve(x.reshape(len(x), -1, shape.inputs), shape, linear, work)
        return project(x[:, 0], self.head, work, "wide")


def convolve(x: np.ndarray, shape: Shape, linear: Linear, work: Workspace) -> np.ndarray:
    """From [frames, bands, inputs] to [frames, bands, outputs], as one product over every patch."""
    (frames, bands, _), (time_padding, band_padding) = x.shape, shape.padding
    padded = np.zeros((frames + 2 * time_padding, bands + 2 * band_padding, shape.inputs), np.float32)
    padded[time_padding : time_padding + frames, band_padding : band_padding + bands] = x
    patches = sliding_window_view(padded, (*shape.kernel, shape.inputs))[:: shape.stride[0], :: shape.stride[1], 0]
    rows = work.buffer("patches", *patches.shape)
    rows[:] = patches
    y = np.empty((*patches.shape[:2], shape.outputs), np.float32)
    work.linear(rows.reshape(-1, shape.patch), linear, y.reshape(-1, shape.outputs), activation=Activation.RELU)
    return np.add(y, x, out=y) if shape.residual else y
