"""Packs an encoder in int8 while a few seconds of speech go through it, so that a fine-tune is calibrated too.

That shows which channels are large, for SmoothQuant, and which frames of the silence are attention sinks.
"""

import numpy as np

from speechapp.engine.checkpoint import Tensors
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear, Norm, pack
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import Attention, FeedForward, TransformerLayer, project, self_attention
from speechapp.engine.smoothquant import smoothed
from speechapp.storage import asset_path

Weights = tuple[np.ndarray, np.ndarray]  # and the bias

SILENCE_STEP = 12  # so that the silence counts for less than the speech
SINK_SIZE = 2.5  # times the median frame's. Turbo's largest are 35 times it
SINK_REACH = 2  # frames by which a sink may move from one window to another


def probe_samples() -> np.ndarray:
    return Tensors([asset_path("calibration-whisper.safetensors")]).tensor("samples") / 256


class Calibration:
    """Give it the layers in their order."""

    def __init__(self, x: Frames, sound_frames: int, work: Workspace) -> None:
        """`x` is what the first layer gets."""
        self._x, self._work, self._sound_frames = x, work, sound_frames
        self._measured = np.r_[:sound_frames, sound_frames : len(x) : SILENCE_STEP]

    def layer(
        self, heads: int, norms: tuple[Norm, Norm], products: tuple[Weights, ...], activation: Activation
    ) -> TransformerLayer:
        x, work, (query_key_value, output, expand, contract) = self._x, self._work, products
        attention_norm, projections = self._smoothed(norms[0], query_key_value)
        attention = Attention(heads, projections, pack(*output, int8=True))
        self_attention(x, attention, work, attention_norm)
        feed_forward_norm, expansion = self._smoothed(norms[1], expand)
        wide = project(x, expansion, work, "wide", feed_forward_norm, activation)
        contraction = pack(*contract, int8=True, usual_input=np.median(wide[self._measured], axis=0))
        work.linear(wide, contraction, x, add=True)
        return TransformerLayer(
            attention, attention_norm, FeedForward(expansion, contraction, activation), feed_forward_norm
        )

    def sinks(self) -> np.ndarray:
        """After the last layer."""
        sizes = np.linalg.norm(self._x, axis=1)
        found = np.flatnonzero(sizes > SINK_SIZE * np.median(sizes))
        near = found[found >= self._sound_frames, None] + np.arange(-SINK_REACH, SINK_REACH + 1)
        return np.unique(near.clip(0, len(sizes) - 1))

    def _smoothed(self, norm: Norm, weights: Weights) -> tuple[Norm, Linear]:
        seen = self._x[self._measured]
        self._work.layer_norm(seen, norm, seen)
        return smoothed(norm, *weights, seen.mean(axis=0), seen.std(axis=0))[:2]
