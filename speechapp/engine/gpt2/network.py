"""GPT-2: a state for each token, and from a state the odds of the next token."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.packing import Linear, Norm, unpack_rows
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import TransformerLayer, pre_norm_layer, project

CONTEXT = 128  # tokens
SCORED_AT_ONCE = 96  # states; each has 200 kB of scores


@dataclass(frozen=True)
class Gpt2:
    vocabulary: Linear  # the output layer, whose weights are also the token embedding
    embedding_scale: np.ndarray  # [width]: from those weights to the embedding
    positions: np.ndarray  # [CONTEXT, width]
    layers: tuple[TransformerLayer, ...]
    norm: Norm
    output_norm: Norm  # `norm`, as the output layer wants it. See calibration.py
    tokenizer: str  # its JSON, so that the packed file is all that a later start needs

    def embed(self, tokens: Sequence[int], positions: np.ndarray) -> Frames:
        return unpack_rows(self.vocabulary, np.asarray(tokens)) * self.embedding_scale + self.positions[positions]

    def states(
        self, tokens: Sequence[int], parents: Sequence[int], work: Workspace, depth: int | None = None
    ) -> Frames:
        """The state of each token of a tree after `depth` layers, with no final norm.

        `parents[i]` is the index of the token before token i, or -1. A plain text is a tree with no branches; several
        readings of the same audio share their common start, and so its cost.
        """
        mask = ancestor_mask(parents)
        x = self.embed(tokens, np.count_nonzero(mask == 0, axis=1) - 1)
        with work.deferred():
            for layer in self.layers[:depth]:
                pre_norm_layer(x, layer, work, mask)
        return x

    def log_probabilities(self, states: Frames, after: np.ndarray, tokens: np.ndarray, work: Workspace) -> np.ndarray:
        """How likely each `tokens[i]` is to follow `states[after[i]]`."""
        needed, rows = np.unique(after, return_inverse=True)
        result = np.empty(len(tokens), np.float32)
        for first in range(0, len(needed), SCORED_AT_ONCE):
            batch = states[needed[first : first + SCORED_AT_ONCE]]
            scores = project(batch, self.vocabulary, work, "token scores", self.output_norm)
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


@dataclass(frozen=True)
class SentenceEnd:
    """The language model's second output: does the sentence end after this token?"""

    head: Linear  # 768 → (goes on, ends), with no bias

    def probability(self, states: Frames, work: Workspace) -> float:
        """Given the language model's final states for a text."""
        scores = project(states[-1:], self.head, work, "token scores")
        return float(np.exp(scores[0, 1] - work.log_sum_exp(scores)[0]))
