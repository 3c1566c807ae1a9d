"""The transducer's greedy search, for all the windows of a batch in step. The GPU makes each choice itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from speechapp.engine.cuda import VECTOR, GpuError
from speechapp.engine.cuda.agreement import require_best, require_close
from speechapp.engine.cuda.batching import Gpu, Job
from speechapp.engine.cuda.workspace import FLOAT, HALF, INTEGER, CudaWorkspace, require_vectors
from speechapp.engine.kernels.packing import round_up
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.transducer import Prediction, Transducer

STEPS_AT_ONCE = 32  # between two looks at whether all have finished. A look waits for the GPU, and then for the GIL
FORBIDDEN = -1e29  # for a bias of −∞, which the kernels do not take
AT, STEPS, COUNT, SPOKE = range(4)  # the rows of `progress`

Choice = tuple[int, int, int, float, Prediction]  # token, frame, duration, probability, and what it was chosen from


class Search(NamedTuple):
    frames: Frames
    bias: np.ndarray  # of each of the head's outputs, with its own


class Found(NamedTuple):
    rows: np.ndarray  # of token, frame, duration and probability
    prediction: np.ndarray  # after the last token, less its bias


@dataclass(frozen=True, kw_only=True)
class CudaTransducer(Transducer):
    gpu: Gpu

    def greedy(
        self, windows: Sequence[Frames], work: Workspace, bias: np.ndarray | float, most_per_frame: int
    ) -> list[list[Choice]]:
        """As `recognition/transducer/search.py` has it."""
        found = iter(self._search([each for each in windows if len(each)], work, bias, most_per_frame))
        return [self._choices(next(found).rows) if len(each) else [] for each in windows]

    def check(self, frames: Frames, work: Workspace) -> None:
        """With the blank forbidden, so that every step shows. The CPU follows the GPU's choices, since ties abound."""
        bias = np.where(np.arange(self.tokens) == self.blank, -np.inf, 0)
        (found,), frame, prediction = self._search([frames], work, bias, 1), 0, self.start(work)
        for token, at, duration, probability, _ in self._choices(found.rows):
            if at != frame:
                break
            logits = self.logits(frames[at : at + 1], prediction, work)[0]
            require_best(logits[: self.tokens] + bias, token, np.log(probability))
            require_best(logits[self.tokens :], self.durations.index(duration))
            frame, prediction = frame + max(1, duration), self.predict(prediction, token, work)
        if frame < len(frames):
            raise GpuError("its decoder skips frames")
        require_close("prediction network", found.prediction + self.projection.bias, prediction.output[0])

    def _search(
        self, windows: Sequence[Frames], work: Workspace, bias: np.ndarray | float, most_per_frame: int
    ) -> list[Found]:
        whole = np.pad(self.head.bias, (0, -self.head.outputs % VECTOR))
        whole[: self.tokens] += np.maximum(bias, FORBIDDEN)
        job = Job((id(self), most_per_frame), partial(search, self, most_per_frame), self._bytes_each)
        return self.gpu.map(job, [Search(frames, whole) for frames in windows], list(map(len, windows)), work.seat)

    def _choices(self, found: np.ndarray) -> list[Choice]:
        if not np.isfinite(found).all():
            raise GpuError("the decoder's scores overflow float16")
        rows = found.tolist()
        history = History(self, [int(row[0]) for row in rows])
        return [
            (int(token), int(frame), int(duration), probability, LatePrediction(history, index))
            for index, (token, frame, duration, probability) in enumerate(rows)
        ]

    def _bytes_each(self, frames: int) -> float:
        return 4 * (2 * frames * self.embedding.shape[1] + 3 * self.head.outputs)


class History:
    """One window's predictions. Only hints look at any, so the CPU works them out again when it is asked."""

    def __init__(self, transducer: Transducer, tokens: list[int]) -> None:
        self._transducer, self._tokens = transducer, tokens
        self._known: list[Prediction] = []

    def after(self, count: int) -> Prediction:
        work = Workspace()
        self._known = known = self._known or [self._transducer.start(work)]
        for token in self._tokens[len(known) - 1 : count]:
            known.append(self._transducer.predict(known[-1], token, work))
        return known[count]


class LatePrediction(Prediction):
    def __init__(self, history: History, count: int) -> None:
        self._history, self._count = history, count

    @property
    def state(self) -> np.ndarray:
        return self._history.after(self._count).state


def search(network: Transducer, most_per_frame: int, windows: Sequence[Search], work: CudaWorkspace) -> list[Found]:
    count, width, depth = len(windows), network.embedding.shape[1], len(network.layers)
    require_vectors(width)
    lengths = np.array([len(each.frames) for each in windows], INTEGER)
    frames = work.upload_padded([each.frames for each in windows], int(lengths.max()), "input")
    bias, ends = work.upload(np.array([each.bias for each in windows]), "token bias"), work.upload(lengths, "lengths")
    # The embedding and each layer's hidden state lie side by side, so a layer's two products are one.
    start, reached = np.zeros((count, depth + 1, width), HALF), np.zeros((4, count), INTEGER)
    start[:, 0], reached[SPOKE] = network.embedding[network.blank], 1
    states, progress = work.upload(start, "states"), work.upload(reached, "progress")
    cells = work.upload(np.zeros((depth, count, width), FLOAT), "cells")
    found = work.buffer("found", frames.shape[1] * most_per_frame, count, 4, dtype=FLOAT)

    embedding = work.constant(network.embedding)
    durations = work.resident(network.durations, "integers", lambda: work.upload(np.array(network.durations, INTEGER)))
    layers = [work.weights(layer.from_input, layer.from_state) for layer in network.layers]
    projection, head = work.weights(network.projection), work.weights(network.head)
    gates, joined = work.buffer("gates", count, 4 * width, dtype=FLOAT), work.buffer("mixed", count, width)
    prediction = work.buffer("prediction", count, width, dtype=FLOAT)
    logits = work.buffer("token scores", count, round_up(network.head.outputs, VECTOR), dtype=FLOAT)

    def predict() -> None:
        for index, layer in enumerate(layers):
            work.product(states[:, index : index + 2].merged(1), layer.matrix, gates)
            cell, hidden = cells[index], states[:, index + 1]
            work.launch("decoding.lstm_cell", (count,), gates, layer.bias, progress[SPOKE], cell, hidden)
        work.product(states[:, depth], projection.matrix, prediction)

    predict()
    with work.recording() as step:
        work.launch("decoding.join", (count,), frames, progress[AT], prediction, projection.bias, joined)
        work.product(joined, head.matrix, logits)
        rules = (embedding, durations, network.blank, most_per_frame, ends)
        work.launch("decoding.transducer_step", (count,), logits, bias, *rules, progress, found, states[:, 0])
        predict()

    steps_left = len(found)
    while (frames_left := int((lengths - reached[AT]).max())) > 0:
        if steps_left <= 0:
            raise GpuError("its decoder does not come to an end")
        for call in step * (steps := min(STEPS_AT_ONCE, frames_left)):
            call()
        reached, steps_left = work.download(progress), steps_left - steps
    rows, last = work.download(found[: max(1, int(reached[COUNT].max()))]), work.download(prediction)
    return [Found(rows[:tokens, index], last[index]) for index, tokens in enumerate(reached[COUNT])]
