"""The transducer's two small networks: one reads the tokens so far, and the other joins that with a frame."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project


@dataclass(frozen=True)
class Lstm:
    """Its outputs are four gates side by side: input, forget, candidate, output."""

    from_input: Linear
    from_state: Linear


@dataclass(frozen=True)
class Prediction:
    """What the tokens so far lead one to expect, and the LSTM's memory of them."""

    state: np.ndarray  # [sequence, each layer's hidden state and cell and then the output, width]

    @property
    def output(self) -> Frames:
        return self.state[:, -1]

    def of(self, sequence: int) -> "Prediction":
        return Prediction(self.state[sequence : sequence + 1])

    @staticmethod
    def together(predictions: Iterable["Prediction"]) -> "Prediction":
        return Prediction(np.concatenate([each.state for each in predictions]))


@dataclass(frozen=True)
class Transducer:
    embedding: np.ndarray
    layers: tuple[Lstm, ...]
    projection: Linear
    head: Linear  # the tokens, and then the durations
    blank: int
    durations: tuple[int, ...]  # in frames

    @property
    def tokens(self) -> int:
        return len(self.embedding)

    def start(self, work: Workspace) -> Prediction:
        zeros = np.zeros((1, 2 * len(self.layers) + 1, self.embedding.shape[1]), np.float32)
        return self.predict(Prediction(zeros), self.blank, work)

    def predict(self, before: Prediction, tokens: int | list[int], work: Workspace) -> Prediction:
        """After one more token of each sequence. Several take hardly longer than one: the weights are read once."""
        after = Prediction(before.state.copy())
        x = self.embedding[tokens].reshape(len(after.state), -1)
        with work.deferred():
            for index, layer in enumerate(self.layers):
                hidden, cell = after.state[:, 2 * index], after.state[:, 2 * index + 1]
                gates = project(x, layer.from_input, work, "gates")
                x = work.lstm_cell(work.linear(hidden, layer.from_state, gates, add=True), cell, hidden)
            work.linear(x, self.projection, after.output)
        return after

    def logits(self, frames: Frames, prediction: Prediction, work: Workspace) -> Frames:
        """[frames, tokens + durations], for one sequence, or for a frame of each."""
        return project(np.maximum(frames + prediction.output, 0), self.head, work, "token scores")
