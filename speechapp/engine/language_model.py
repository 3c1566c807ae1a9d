"""GPT-2: a state for each token, and from a state the odds of the next token."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.packing import Linear, unpack_rows
from speechapp.engine.kernels.workspace import Frames, Norm, Workspace
from speechapp.engine.layers import TransformerLayer, pre_norm_layer, project

CONTEXT = 128  # tokens
SCORED_AT_ONCE = 96  # states; each has 200 kB of scores


@dataclass(frozen=True)
class Gpt2:
    vocabulary: Linear  # the token embedding, which is also the output layer
    positions: np.ndarray  # [CONTEXT, width]
    layers: tuple[TransformerLayer, ...]
    norm: Norm

    def states(
        self, tokens: Sequence[int], parents: Sequence[int], work: Workspace, depth: int | None = None
    ) -> Frames:
        """The state of each token of a tree, after `depth` layers.

        `parents[i]` is the index of the token before token i, or -1. A plain text is a tree with no branches; several
        readings of the same audio share their common start, and so its cost.
        """
        mask = ancestor_mask(parents)
        positions = np.count_nonzero(mask == 0, axis=1) - 1
        x = unpack_rows(self.vocabulary, np.asarray(tokens))[:, : self.positions.shape[1]] + self.positions[positions]
        for layer in self.layers[:depth]:
            pre_norm_layer(x, layer, work, mask)
        return work.layer_norm(x, self.norm, x) if depth in (None, len(self.layers)) else x

    def log_probabilities(self, states: Frames, after: np.ndarray, tokens: np.ndarray, work: Workspace) -> np.ndarray:
        """How likely each `tokens[i]` is to follow `states[after[i]]`."""
        needed, rows = np.unique(after, return_inverse=True)
        result = np.empty(len(tokens), np.float32)
        for first in range(0, len(needed), SCORED_AT_ONCE):
            scores = project(states[needed[first : first + SCORED_AT_ONCE]], self.vocabulary, work, "token scores")
            here = (first <= rows) & (rows < first + SCORED_AT_ONCE)
            result[here] = scores[rows[here] - first, tokens[here]] - work.log_sum_exp(scores)[rows[here] - first]
        return result


def ancestor_mask(parents: Sequence[int]) -> Frames:
    """The causal mask of a tree: each token sees itself and those on its way to the root."""
    mask = np.full((len(parents), len(parents)), -np.inf, np.float32)
    for token, parent in enumerate(parents):
        if parent >= 0:
            mask[token] = mask[parent]
        mask[token, token] = 0
    return mask
