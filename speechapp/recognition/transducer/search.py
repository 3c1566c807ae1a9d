"""Greedy decoding of a token-and-duration transducer, and the odds that it gives to any other spelling."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, runtime_checkable

import numpy as np

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.transducer import Prediction, Transducer

MOST_TOKENS_PER_FRAME = 10  # then it moves on, or a loop could last for ever


@dataclass(frozen=True)
class Token:
    id: int
    frame: int
    duration: int  # in frames
    probability: float
    prediction: Prediction  # from which it was chosen


@runtime_checkable
class SearchesItself(Protocol):
    """As a transducer on a GPU does, by the same rules, so that no step waits for Python."""

    def greedy(
        self, windows: Sequence[Frames], work: Workspace, bias: np.ndarray | float, most_per_frame: int
    ) -> list[list[tuple[int, int, int, float, Prediction]]]: ...


@dataclass
class Search:
    """How far one window has been decoded."""

    frames: Frames
    frame: int
    prediction: Prediction
    tokens: list[Token] = field(default_factory=list)
    on_this_frame: int = 0

    def step(self, transducer: Transducer, logits: np.ndarray, bias: np.ndarray | float) -> bool:
        """Returns whether it took a token, which the prediction has yet to see."""
        scores = logits[: transducer.tokens] + bias
        token, duration = int(scores.argmax()), transducer.durations[logits[transducer.tokens :].argmax()]
        if token != transducer.blank:
            probability = float(1 / np.exp(scores - scores[token]).sum())
            self.tokens.append(Token(token, self.frame, duration, probability, self.prediction))
        self.on_this_frame += 1
        if duration or token == transducer.blank or self.on_this_frame == MOST_TOKENS_PER_FRAME:
            self.frame, self.on_this_frame = self.frame + max(1, duration), 0
        return token != transducer.blank


def greedy_tokens(
    transducer: Transducer, frames: Frames, work: Workspace, bias: np.ndarray | float = 0.0
) -> list[Token]:
    """At each frame: take the best token, after adding `bias`, and move on by the best duration."""
    return greedy_tokens_of_each(transducer, [frames], work, bias)[0]


def greedy_tokens_of_each(
    transducer: Transducer, windows: Sequence[Frames], work: Workspace, bias: np.ndarray | float = 0.0
) -> list[list[Token]]:
    """The same for several windows, in step. A step's time goes to reading the weights, which they then share."""
    if isinstance(transducer, SearchesItself):
        found = transducer.greedy(windows, work, bias, MOST_TOKENS_PER_FRAME)
        return [[Token(*choice) for choice in choices] for choices in found]
    start = transducer.start(work)
    searches = [Search(frames, 0, start) for frames in windows]
    while active := [search for search in searches if search.frame < len(search.frames)]:
        frames = np.array([search.frames[search.frame] for search in active])
        logits = transducer.logits(frames, Prediction.together(search.prediction for search in active), work)
        spoke = [search for search, row in zip(active, logits, strict=True) if search.step(transducer, row, bias)]
        if spoke:
            before = Prediction.together(search.prediction for search in spoke)
            after = transducer.predict(before, [search.tokens[-1].id for search in spoke], work)
            for index, search in enumerate(spoke):
                search.prediction = after.of(index)
    return [search.tokens for search in searches]


def log_likelihood(
    transducer: Transducer, frames: Frames, prediction: Prediction, spelling: Sequence[int], work: Workspace
) -> float:
    """Of the best way to give exactly these tokens while passing through all of the frames (Viterbi)."""
    count, tokens, reach = len(frames), transducer.tokens, max(transducer.durations)
    arrived = np.full(count + reach, -np.inf)  # the best way to reach each frame, with the tokens so far
    arrived[0] = 0
    for token in (*spelling, transducer.blank):
        logits = transducer.logits(frames, prediction, work)
        odds = logits[:, [transducer.blank, token]] - work.log_sum_exp(logits[:, :tokens])[:, None]
        steps = logits[:, tokens:] - work.log_sum_exp(logits[:, tokens:])[:, None]
        after = np.full_like(arrived, -np.inf)
        for frame in range(count):
            for duration, step in zip(transducer.durations, steps[frame].tolist(), strict=True):
                there, so_far = frame + duration, arrived[frame] + step
                after[there] = max(after[there], so_far + odds[frame, 1])
                if duration:
                    arrived[there] = max(arrived[there], so_far + odds[frame, 0])
        if token != transducer.blank:
            arrived, prediction = after, transducer.predict(prediction, token, work)
    return float(arrived[count:].max())
