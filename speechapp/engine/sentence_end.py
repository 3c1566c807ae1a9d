"""The language model's second output: does the sentence end after this token?"""

from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project


@dataclass(frozen=True)
class SentenceEnd:
    head: Linear  # 768 → (goes on, ends), with no bias

    def probability(self, states: Frames, work: Workspace) -> float:
        """Given the language model's final states for a text."""
        scores = project(states[-1:], self.head, work, "token scores")
        return float(np.exp(scores[0, 1] - work.log_sum_exp(scores)[0]))
