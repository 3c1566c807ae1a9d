"""A whole Parakeet checkpoint."""

from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.conformer import ConformerLayer, conformer_layer
from speechapp.engine.parakeet.features import LogMel
from speechapp.engine.parakeet.subsampling import Subsampling
from speechapp.engine.parakeet.transducer import Transducer


@dataclass(frozen=True)
class Parakeet:
    log_mel: LogMel
    subsampling: Subsampling
    layers: tuple[ConformerLayer, ...]
    projection: Linear  # to the joint's width
    transducer: Transducer
    pieces: tuple[str, ...]  # each token's text, in which "▁" is a space
    tokenizer: str  # its JSON, so that the packed file is all that a later start needs
    fingerprint: str

    @property
    def frame_samples(self) -> int:
        return self.log_mel.hop * self.subsampling.factor

    def states(self, features: Frames, depth: int, work: Workspace) -> Frames:
        """The encoder as far as its first `depth` layers, for normalised features."""
        with work.deferred():
            return self.advance(self.subsampling(features, work), 0, depth, work)

    def advance(self, x: Frames, done: int, depth: int, work: Workspace) -> Frames:
        """Take states that have been through `done` layers on to `depth`, in place."""
        with work.deferred():
            for layer in self.layers[done:depth]:
                conformer_layer(x, layer, work)
        return x

    def finish(self, x: Frames, depth: int, work: Workspace) -> Frames:
        """The rest of the encoder, from `states`: frames for the transducer."""
        with work.deferred():
            x = self.advance(x, depth, len(self.layers), work)
            return work.linear(x, self.projection, np.empty((len(x), self.projection.outputs), np.float32))

    def encode(self, features: Frames, work: Workspace) -> Frames:
        return self.finish(self.states(features, 0, work), 0, work)
