"""wav2vec 2.0 with its frontend and its encoder on the GPU. The gate between them, and the search, stay on the CPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from speechapp.engine.cuda import VECTOR
from speechapp.engine.cuda.agreement import probe_windows, require_close
from speechapp.engine.cuda.batching import Gpu, Job
from speechapp.engine.cuda.workspace import CudaWorkspace, attention_bytes
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear, round_up, unpack_rows
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import Convolution, patches, side_by_side
from speechapp.engine.wav2vec2.encoder import Encoder
from speechapp.engine.wav2vec2.frontend import Frontend, standardise, with_time_norm
from speechapp.engine.wav2vec2.network import Wav2Vec2
from speechapp.engine.wav2vec2.position import WideConvolution, middle_taps

Sound = tuple[np.ndarray, Linear]  # a window's samples, and its own first convolution


@dataclass(frozen=True, kw_only=True)
class CudaFrontend(Frontend):
    gpu: Gpu

    def features(self, window: np.ndarray, work: Workspace) -> Frames:
        (features,) = self.features_of_each([window], work)
        return features.astype(np.float32) if np.isfinite(features).all() else super().features(window, work)

    def features_of_each(self, windows: Sequence[np.ndarray], work: Workspace) -> list[Frames]:
        first, sounds = self.stages[0], []
        for window in windows:
            x, linear = (standardise(window) if self.standardises else window).reshape(-1, 1), first.convolution.linear
            if first.time_norm:
                linear = with_time_norm(linear, first.time_norm, patches(x, first.convolution))
            sounds.append((x, linear))
        return self.gpu.map(Job(id(self), self._run, self._bytes_each), sounds, list(map(len, windows)), work.seat)

    def _run(self, sounds: Sequence[Sound], work: CudaWorkspace) -> list[Frames]:
        lengths = [[len(samples) for samples, _ in sounds]]
        for stage in self.stages:
            lengths.append([stage.convolution.output_frames(length) for length in lengths[-1]])
        x, stages = (
            work.upload_padded([x for x, _ in sounds], max(lengths[0]), "input").merged(0),
            work.upload_lengths(lengths),
        )
        # The first convolution stays in float32, for the range of raw samples.
        filters = np.array([unpack_rows(linear, np.arange(linear.outputs)).T for _, linear in sounds])
        taps = work.upload(filters, "taps")[:, :, None]
        bias = work.upload(np.array([linear.bias for _, linear in sounds]), "bias")
        for index, stage in enumerate(self.stages):
            work.windows, convolution = stages[index], stage.convolution
            out = work.frames(
                ("wide", "mixed")[index % 2], len(sounds) * max(lengths[index + 1]), convolution.linear.outputs
            )
            activation = Activation.NONE if stage.frame_norm else self.activation
            if index:
                work.convolve(x, convolution, out, 0, activation)
            else:
                work.filter(x[:, None], taps, bias, out[:, None], convolution.stride, 0, activation)
            x = work.layer_norm(out, stage.frame_norm, out, self.activation) if stage.frame_norm else out
        return work.download_windows(x, lengths[-1])

    def _bytes_each(self, samples: int) -> float:
        first = self.stages[0].convolution
        return (
            8 * first.output_frames(samples) * first.linear.outputs
        )  # its output, and the next one's with its patches


@dataclass(frozen=True, kw_only=True)
class CudaEncoder(Encoder):
    gpu: Gpu

    def logits(self, features: Frames, work: Workspace) -> Frames:
        (logits,) = self.logits_of_each([features], work)
        return logits if np.isfinite(logits).all() else super().logits(features, work)

    def logits_of_each(self, windows: Sequence[Frames], work: Workspace) -> list[Frames]:
        return self.gpu.map(Job(id(self), self._run, self._bytes_each), windows, list(map(len, windows)), work.seat)

    def add_position(self, x: Any, work: Any) -> None:
        if not isinstance(work, CudaWorkspace):
            return super().add_position(x, work)
        mixed: Any = work.frames("mixed", *x.shape)
        groups: Any = (side_by_side(each, len(self.position)) for each in (x, mixed))
        for group, out, position in zip(*groups, self.position, strict=True):
            whole = work.resident(position, "whole", partial(in_one_piece, position))
            work.convolve(group, whole, out, -(whole.kernel // 2), self.position_activation)
        work.add(mixed[None], x[None])

    def _run(self, windows: Sequence[Frames], work: Any) -> list[Frames]:
        lengths = [len(features) for features in windows]
        features = work.upload_padded(windows, round_up(max(lengths), VECTOR), "input").merged(0)
        (work.windows,) = work.upload_lengths([lengths])
        return work.download_windows(super().logits(features, work), lengths)

    def _bytes_each(self, frames: int) -> float:
        row = 48 * self.projection.outputs + 2 * self.position[0].rest.linear.panels.shape[1] + 4 * self.head.outputs
        return frames * row + attention_bytes(self.layers[0].attention.heads, frames)


@dataclass(frozen=True, kw_only=True)
class CudaWav2Vec2(Wav2Vec2):
    frontend: CudaFrontend
    encoder: CudaEncoder
    cpu: Wav2Vec2

    @classmethod
    def of(cls, network: Wav2Vec2, gpu: Gpu) -> "CudaWav2Vec2":
        parts: dict[str, Any] = {
            "frontend": CudaFrontend(**vars(network.frontend), gpu=gpu),
            "encoder": CudaEncoder(**vars(network.encoder), gpu=gpu),
        }
        return cls(**vars(network) | parts, cpu=network)

    def check(self, work: Workspace) -> None:
        windows = probe_windows()
        features = self.frontend.features_of_each(windows, work)
        expected = self.cpu.frontend.features(windows[1], work)
        require_close("frontend", features[1], expected)
        require_close(
            "encoder", self.encoder.logits_of_each(features, work)[1], self.cpu.encoder.logits(expected, work)
        )


def in_one_piece(position: WideConvolution) -> Convolution:
    """The CPU keeps the middle taps apart for the sake of int8."""
    rest, middle = position.rest, position.middle.linear
    panels = rest.linear.panels.copy()
    by_tap = panels.reshape(len(panels), rest.kernel, -1)
    by_tap[:, middle_taps(rest.kernel)] = middle.panels.reshape(len(panels), position.middle.kernel, -1)
    return replace(rest, linear=Linear(panels, middle.bias))
