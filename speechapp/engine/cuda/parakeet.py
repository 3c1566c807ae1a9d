"""Parakeet with its encoder and its greedy search on the GPU. The features and the gate stay on the CPU's cores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from speechapp.engine.cuda import VECTOR
from speechapp.engine.cuda.agreement import probe_windows, require_close
from speechapp.engine.cuda.batching import Gpu, Job
from speechapp.engine.cuda.tensor import Tensor
from speechapp.engine.cuda.transducer import CudaTransducer
from speechapp.engine.cuda.workspace import FLOAT, CudaWorkspace, Windows, attention_bytes
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Depthwise, Linear, round_up, unpack_rows
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.features import normalise
from speechapp.engine.parakeet.network import Parakeet
from speechapp.engine.parakeet.subsampling import KERNEL, STRIDE, Subsampling

Taps = Sequence[tuple[int, Linear | None]]


@dataclass(frozen=True, kw_only=True)
class CudaParakeet(Parakeet):
    transducer: CudaTransducer
    cpu: Parakeet
    gpu: Gpu

    @classmethod
    def of(cls, network: Parakeet, gpu: Gpu) -> "CudaParakeet":
        parts: dict[str, Any] = {"transducer": CudaTransducer(**vars(network.transducer), gpu=gpu)}
        return cls(**vars(network) | parts, cpu=network, gpu=gpu)

    def readouts(self, features: Frames, taps: Taps, work: Workspace) -> list[Frames] | None:
        """For each tap, a layer's output for the states at a depth, or else those states. None if float16 overflows."""
        (results,) = self.readouts_of_each([features], taps, work)
        if all(np.isfinite(each).all() for each in results):
            return [each.copy() for each in results]  # or one window would keep its whole batch in memory
        return None

    def readouts_of_each(self, windows: Sequence[Frames], taps: Taps, work: Workspace) -> list[Sequence[Frames]]:
        key = (id(self), *((depth, id(layer)) for depth, layer in taps))
        job = Job(key, partial(read_out, self.cpu, taps), self._bytes_each)
        return self.gpu.map(job, windows, [len(features) for features in windows], work.seat)

    def states(self, features: Frames, depth: int, work: Workspace) -> Frames:
        results = self.readouts(features, [(depth, None)], work)
        return results[0] if results else self.cpu.states(features, depth, work)

    def check(self, work: Workspace) -> None:
        windows = [normalise(self.log_mel(samples, work)) for samples in probe_windows()]
        _, (frames,) = self.readouts_of_each(windows, [(len(self.layers), self.projection)], work)
        require_close("encoder", frames, self.cpu.encode(windows[1], work))
        self.transducer.check(frames, work)

    def _bytes_each(self, length: int) -> float:
        frames, first = length // self.subsampling.factor + VECTOR, self.subsampling.first
        convolutions = length * self.log_mel.filters.outputs * first.outputs  # a quarter as many values, and the rest
        row = 48 * self.subsampling.projection.outputs  # bytes in all the buffers of a layer
        return convolutions + frames * row + attention_bytes(self.layers[0].attention.heads, frames)


def read_out(network: Parakeet, taps: Taps, windows: Sequence[Frames], work: CudaWorkspace) -> list[Any]:
    features, stages, lengths = upload_features(network.subsampling, windows, work)
    results = run_encoder(network, taps, features, stages, work)
    return list(zip(*(work.download_windows(rows, lengths) for rows in results), strict=True))


def upload_features(
    subsampling: Subsampling, windows: Sequence[Frames], work: CudaWorkspace
) -> tuple[Tensor, list[Windows], list[int]]:
    """With the windows' lengths before each convolution and after the last, and those last ones as numbers."""
    lengths = [[-(-len(each) // STRIDE**stage) for each in windows] for stage in range(len(subsampling.stages) + 2)]
    features = work.upload_padded(windows, round_up(max(lengths[0]), subsampling.factor * VECTOR), "input")
    return features, work.upload_lengths(lengths), lengths[-1]


def run_encoder(network: Parakeet, taps: Taps, features: Tensor, stages: Sequence[Windows], work: Any) -> list[Tensor]:
    x: Any = subsample(network.subsampling, features, stages, work)
    results, done = [], 0
    for index, (depth, layer) in enumerate(taps):
        x, done = network.advance(x, done, depth, work), depth
        width = layer.outputs if layer else x.shape[1]
        out = work.buffer(f"readout {index}", len(x), round_up(width, VECTOR), dtype=FLOAT)[:, :width]
        results.append(work.linear(x, layer, out) if layer else work.copy(x, out))
    return results


def subsample(subsampling: Subsampling, features: Tensor, stages: Sequence[Windows], work: CudaWorkspace) -> Tensor:
    """The CPU goes through a window in strips, for its cache's sake. Here each convolution takes the whole batch."""

    def strided(x: Tensor, layer: Depthwise, buffer: str, activation: Activation) -> Tensor:
        out = work.buffer(buffer, len(x) // STRIDE, -(-x.shape[1] // STRIDE), len(layer.bias))
        return work.depthwise(x, layer, out, STRIDE, -(KERNEL // 2), activation)

    work.windows = stages[0]
    first = work.resident(subsampling.first, "filters", partial(as_filters, subsampling.first))
    x = strided(features.merged(0)[:, :, None], first, "wide", Activation.RELU)
    for work.windows, stage in zip(stages[1:-1], subsampling.stages, strict=True):
        mixed = strided(x, stage.depthwise, "mixed", Activation.NONE)
        x = work.buffer("wide", *mixed.shape)
        work.linear(mixed.merged(0), stage.pointwise, x.merged(0), activation=Activation.RELU)
    work.windows, projection = stages[-1], subsampling.projection
    return work.linear(x.merged(1), projection, work.frames("encoder", len(x), projection.outputs))


def as_filters(first: Linear) -> Depthwise:
    """Nine inputs are too few for a product to be worth it."""
    return Depthwise(unpack_rows(first, np.arange(first.outputs)).reshape(-1, KERNEL, KERNEL).T, first.bias)
