"""Strided convolutions over time and band, which make one frame of eight."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Depthwise, Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project

KERNEL, STRIDE = 3, 2
# The first convolution's output for 30 s is 100 MB. Taken so many output frames at a time, it stays in the cache.
FRAMES_AT_ONCE = 12


@dataclass(frozen=True)
class Separable:
    depthwise: Depthwise
    pointwise: Linear


@dataclass(frozen=True)
class Subsampling:
    first: Linear  # over a 3 × 3 patch of the features, in the order [band, time]
    stages: tuple[Separable, ...]
    projection: Linear  # its inputs are in the order [band, channel]

    @property
    def factor(self) -> int:
        return STRIDE ** (1 + len(self.stages))

    def __call__(self, features: Frames, work: Workspace) -> Frames:
        patches, bands = patches_of(features), -(-features.shape[1] // STRIDE)
        frames, last_bands = (-(-size // self.factor) for size in features.shape)
        flat = work.buffer("subsampled", frames, last_bands, self.first.outputs)
        with work.deferred():
            for first in range(0, frames, FRAMES_AT_ONCE):
                rows = range(first, min(first + FRAMES_AT_ONCE, frames))
                self._convolve(patches, bands, len(self.stages), rows, work, flat[rows.start : rows.stop])
            return project(flat.reshape(frames, -1), self.projection, work, "encoder")

    def _convolve(
        self, patches: np.ndarray, bands: int, depth: int, rows: range, work: Workspace, out: np.ndarray | None = None
    ) -> np.ndarray:
        """[rows, band, channel] after `depth` stages, from just those rows of the stage before that they see."""
        if depth == 0:
            x, layer = patches[rows.start : rows.stop], self.first
        else:
            top, available = rows.start * STRIDE - 1, -(-len(patches) // STRIDE ** (depth - 1))
            needed = range(max(0, top), min(rows.stop * STRIDE, available))
            below = self._convolve(patches, bands, depth - 1, needed, work)[:, :bands]
            stage = self.stages[depth - 1]
            x = work.buffer("mixed", len(rows), -(-below.shape[1] // STRIDE), below.shape[2])
            work.depthwise(below, stage.depthwise, x, STRIDE, top - needed.start)
            layer = stage.pointwise
        out = work.buffer("wide", len(x), x.shape[1], layer.outputs) if out is None else out
        work.linear(x.reshape(-1, x.shape[2]), layer, out.reshape(-1, layer.outputs), activation=Activation.RELU)
        return out


def patches_of(features: Frames) -> np.ndarray:
    """[time, band, 9]: what the first convolution sees, in the order [band, time], and one spare band at the end.

    With each band's three times side by side, a patch is a run of memory, and all are the same distance apart.
    """
    times, bands = (-(-size // STRIDE) for size in features.shape)
    padded = np.zeros((STRIDE * times + KERNEL, STRIDE * (bands + 1)), np.float32)
    padded[1 : 1 + len(features), 1 : 1 + features.shape[1]] = features
    runs = np.stack([padded[time::STRIDE][: times + 1] for time in range(KERNEL)], axis=-1)
    patches = sliding_window_view(runs.ravel(), KERNEL**2)[:: STRIDE * KERNEL]
    return patches[: times * (bands + 1)].reshape(times, bands + 1, -1)
