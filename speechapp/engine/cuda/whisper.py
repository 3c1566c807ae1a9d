"""Whisper with its encoder and its decoder on the GPU. The features, the gate and the word times stay on the CPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speechapp.engine.cuda import VECTOR
from speechapp.engine.cuda.agreement import probe_windows, require_best, require_close
from speechapp.engine.cuda.batching import Gpu, Job
from speechapp.engine.cuda.whisper_decoder import CudaDecoder
from speechapp.engine.cuda.workspace import attention_bytes
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import round_up
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import pre_norm_layer
from speechapp.engine.whisper.decoder import Rows
from speechapp.engine.whisper.encoder import Encoder
from speechapp.engine.whisper.features import normalise
from speechapp.engine.whisper.network import Whisper

CHECKED_STEPS = 3


@dataclass(frozen=True, kw_only=True)
class CudaEncoder(Encoder):
    gpu: Gpu

    def __call__(self, features: Frames, work: Workspace, sound_frames: int | None = None) -> Frames:
        """Silence is not merged, so that the windows of a batch have the same frames."""
        (states,) = self.states_of_each([features], work)
        return states.copy() if np.isfinite(states).all() else super().__call__(features, work, sound_frames)

    def states_of_each(self, windows: Sequence[Frames], work: Workspace) -> list[Frames]:
        return self.gpu.map(Job(id(self), self._run, self._bytes_each), windows, list(map(len, windows)), work.seat)

    def _run(self, windows: Sequence[Frames], work: Any) -> list[Frames]:
        lengths = [[len(features) for features in windows]]
        for convolution in self.stem:
            lengths.append([-(-length // convolution.stride) for length in lengths[-1]])
        x = work.upload_padded(windows, round_up(max(lengths[0]), self.stem[-1].stride * VECTOR), "input").merged(0)
        stages, frames = work.upload_lengths(lengths), max(lengths[-1])
        for work.windows, convolution, buffer in zip(stages[:-1], self.stem, ("wide", "encoder"), strict=True):
            out = work.frames(buffer, len(x) // convolution.stride, convolution.linear.outputs)
            x = work.convolve(x, convolution, out, -(convolution.kernel // 2), Activation.GELU)
        work.add(work.constant(self.positions)[:frames].repeated(len(windows)), x.split(0, len(windows))[:, :frames])
        work.windows = stages[-1]
        for layer in self.layers:
            pre_norm_layer(x, layer, work)
        return work.download_windows(work.layer_norm(x, self.norm, x), lengths[-1])

    def _bytes_each(self, length: int) -> float:
        frames = length // self.stem[-1].stride
        return frames * 48 * self.positions.shape[1] + attention_bytes(self.layers[0].attention.heads, frames)


@dataclass(frozen=True, kw_only=True)
class CudaWhisper(Whisper):
    encoder: CudaEncoder
    decoder: CudaDecoder
    cpu: Whisper

    @classmethod
    def of(cls, network: Whisper, gpu: Gpu) -> "CudaWhisper":
        encoder, decoder = CudaEncoder(**vars(network.encoder), gpu=gpu), CudaDecoder(**vars(network.decoder), gpu=gpu)
        parts: dict[str, Any] = {"encoder": encoder, "decoder": decoder}
        return cls(**vars(network) | parts, cpu=network)

    def check(self, work: Workspace) -> None:
        """On windows that are not filled up to 30 s, which would take the CPU many seconds."""
        windows = [normalise(self.log_mel(samples[: self.window_samples], work)) for samples in probe_windows()]
        states = self.encoder.states_of_each(windows, work)[1]
        require_close("encoder", states, on_cpu(self.cpu.encoder, windows[1], work))

        def rows(token: int, position: int) -> Rows:
            return Rows(*np.array([[token], [0], [position], [0], [0], [len(states)]]))

        ours, theirs, token = self.decoder, self.cpu.decoder, self.tokens.start
        caches = [(each.text_caches(1, CHECKED_STEPS), each.audio_caches([states], work)) for each in (ours, theirs)]
        bias = np.zeros(self.tokens.end + 1, np.float32)
        steps = ours.greedy(rows(token, 0), *caches[0], bias, CHECKED_STEPS, work)
        for position, ([choice], [log_probability], attention) in enumerate(zip(*steps, strict=True)):
            state, expected = theirs.step(rows(token, position), *caches[1], work)
            require_best(theirs.scores(state, work)[0, : len(bias)], token := choice, log_probability)
            require_close("decoder's attention", attention, expected)


def on_cpu(encoder: Encoder, features: Frames, work: Workspace) -> Frames:
    """The CPU's encoder takes only whole windows, so it gets just as many positions as these features need."""
    return replace(encoder, positions=encoder.positions[: len(features) // encoder.stem[-1].stride])(features, work)
