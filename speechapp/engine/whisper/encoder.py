"""Whisper's encoder: two convolutions, and a transformer over frames of 20 ms.

A window is always 30 s, of which silence may be the most. Cutting that off makes the decoder loop, so it is merged:
one frame stands for a run of silent ones, and attention counts it that many times. A large encoder turns a few
silent frames, always the same, into attention sinks. It fails without them, so they are never merged.
"""

from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Norm
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import Convolution, TransformerLayer, patches, pre_norm_layer, project

UNMERGED_SILENCE = 40  # frames after the sound. The decoder looks there to see that the speech has ended
MERGED_RUN = 15  # frames


@dataclass(frozen=True)
class Encoder:
    stem: tuple[Convolution, Convolution]
    positions: np.ndarray  # [frames, width]
    layers: tuple[TransformerLayer, ...]
    norm: Norm
    sinks: np.ndarray | None = None  # their frames. If they are not known, nothing is merged

    def __call__(self, features: Frames, work: Workspace, sound_frames: int | None = None) -> Frames:
        """Only silence follows the first `sound_frames` of the output. With None, nothing is merged."""
        kept, counts = self.merged_frames(sound_frames)
        x, bias = self.embed(features, kept, work), np.log(counts, dtype=np.float32)
        mask = None if len(kept) == len(self.positions) else np.broadcast_to(bias, (len(x), len(x)))
        with work.deferred():
            for layer in self.layers:
                pre_norm_layer(x, layer, work, mask)
            work.layer_norm(x, self.norm, x)
        return np.repeat(x, counts, axis=0)

    def embed(self, features: Frames, frames: np.ndarray, work: Workspace) -> Frames:
        first, second = self.stem
        x = project(padded_patches(features, first), first.linear, work, "wide", activation=Activation.GELU)
        x = project(padded_patches(x, second)[frames], second.linear, work, "wide", activation=Activation.GELU)
        return x + self.positions[frames]

    def merged_frames(self, sound_frames: int | None) -> tuple[np.ndarray, np.ndarray]:
        """The frames that are computed, and how many each stands for."""
        starts = np.arange(frames := len(self.positions))
        if sound_frames is not None and self.sinks is not None:
            is_alone = (starts <= sound_frames + UNMERGED_SILENCE) | np.isin(starts, [self.sinks, self.sinks + 1])
            starts = starts[is_alone | (starts % MERGED_RUN == 0)]
        counts = np.diff(starts, append=frames)
        return starts + counts // 2, counts


def padded_patches(x: Frames, convolution: Convolution) -> Frames:
    return patches(np.pad(x, ((convolution.kernel // 2,) * 2, (0, 0))), convolution)
