"""wav2vec 2.0's transformer: from the frontend's features to letter scores."""

from dataclasses import dataclass

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear, Norm
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import (
    TransformerLayer,
    post_norm_layer,
    pre_norm_layer,
    project,
    side_by_side,
)
from speechapp.engine.wav2vec2.position import WideConvolution


@dataclass(frozen=True)
class Encoder:
    projection_norm: Norm
    projection: Linear
    position: tuple[WideConvolution, ...]  # one for each group of channels
    position_activation: Activation
    layers: tuple[TransformerLayer, ...]
    norm: Norm
    pre_norm: bool  # `large` normalises before each block and after the last; `base` before the first and after each
    head: Linear

    def logits(self, features: Frames, work: Workspace) -> Frames:
        x = self.transform(self.embed(features, work), len(self.layers), work)
        return project(x, self.head, work, "logits", self.norm if self.pre_norm else None)

    def embed(self, features: Frames, work: Workspace) -> Frames:
        x = project(features, self.projection, work, "encoder", self.projection_norm)
        self.add_position(x, work)
        return x if self.pre_norm else work.layer_norm(x, self.norm, x)

    def transform(self, x: Frames, depth: int, work: Workspace) -> Frames:
        """Run the first `depth` layers, in place."""
        with work.deferred():
            for layer in self.layers[:depth]:
                (pre_norm_layer if self.pre_norm else post_norm_layer)(x, layer, work)
        return x

    def add_position(self, x: Frames, work: Workspace) -> None:
        """Attention is blind to order, so each frame is first told about its neighbours by a wide convolution."""
        mixed, groups = work.frames("mixed", *x.shape), len(self.position)
        for group, out, position in zip(
            side_by_side(x, groups), side_by_side(mixed, groups), self.position, strict=True
        ):
            position.convolve(group, out, self.position_activation, work)
        x += mixed
