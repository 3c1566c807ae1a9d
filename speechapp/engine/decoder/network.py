"""The 63-token decoder. It keeps nothing between calls: each runs its whole prefix under the causal mask."""

from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.packing import Linear, Norm, unpack_rows
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import (
    Attention,
    CrossAttention,
    FeedForward,
    causal_mask,
    cross_attention,
    feed_forward,
    project,
    self_attention,
)


@dataclass(frozen=True)
class Decoder:
    vocabulary: Linear  # the token embedding, which with a bias is also the output layer
    positions: np.ndarray
    embedding_norm: Norm
    self_attention: Attention
    self_attention_norm: Norm
    cross_attention: CrossAttention
    cross_attention_norm: Norm
    feed_forward: FeedForward
    feed_forward_norm: Norm

    def logits(self, tokens: np.ndarray, positions: np.ndarray, source: Frames, work: Workspace) -> Frames:
        """For each token, the scores of the one that follows it."""
        x = unpack_rows(self.vocabulary, tokens) + self.positions[positions]
        with work.deferred():
            work.layer_norm(x, self.embedding_norm, x)
            self_attention(x, self.self_attention, work, mask=causal_mask(len(x)))
            work.layer_norm(x, self.self_attention_norm, x)
            cross_attention(x, source, self.cross_attention, work)
            work.layer_norm(x, self.cross_attention_norm, x)
            feed_forward(x, self.feed_forward, work)
            work.layer_norm(x, self.feed_forward_norm, x)
        return project(x, self.vocabulary, work, "token scores").copy()
