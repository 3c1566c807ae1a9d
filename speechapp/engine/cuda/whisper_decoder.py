"""Whisper's decoder on the GPU, with its caches. It can also take many greedy steps with no wait between them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from speechapp.engine.cuda import VECTOR, GpuError
from speechapp.engine.cuda.batching import Gpu
from speechapp.engine.cuda.tensor import Tensor
from speechapp.engine.cuda.transducer import FORBIDDEN
from speechapp.engine.cuda.workspace import FLOAT, HALF, INTEGER, Cache, CudaWorkspace
from speechapp.engine.kernels.packing import round_up
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.whisper.decoder import Decoder, Rows, decoder_layer

MOST_WINDOWS = 32
FRAMES = 1500  # of a window, for the estimate of its memory


class CudaRows(NamedTuple):
    """`Rows`, with those that it derives."""

    tokens: Tensor
    sequences: Tensor
    positions: Tensor
    windows: Tensor
    first_frames: Tensor
    stop_frames: Tensor
    first_positions: Tensor
    stop_positions: Tensor

    @classmethod
    def of(cls, rows: Rows, work: CudaWorkspace) -> "CudaRows":
        table = work.upload(np.array([getattr(rows, name) for name in cls._fields], INTEGER), "rows")
        return cls(*(table[index] for index in range(len(table))))


@dataclass(frozen=True, kw_only=True)
class CudaDecoder(Decoder):
    gpu: Gpu

    def windows_at_once(self) -> int:
        """As many as have room for their keys and values just now."""
        (positions, width), depth = self.positions.shape, len(self.layers)
        each = width * (2 * HALF.itemsize * depth * (FRAMES + positions) + (FLOAT.itemsize + HALF.itemsize) * FRAMES)
        return int(np.clip(self.gpu.call(self.gpu.room) // each, 1, MOST_WINDOWS))

    def audio_caches(self, windows: Sequence[Frames], work: Workspace) -> Any:
        def run(work: CudaWorkspace) -> tuple[Cache, ...]:
            states = work.upload_padded(windows, max(map(len, windows)), "input")
            caches = self._caches(len(windows), states.shape[1], work)
            states = work.copy(states.merged(0), work.frames("mixed", *states.merged(0).shape))
            for layer, cache in zip(self.layers, caches, strict=True):
                work.linear(states, layer.cross_attention.key_value, cache.entries.merged(0))
            return caches

        return self.gpu.call(run, work.seat)

    def text_caches(self, sequences: int, positions: int) -> Any:
        return self.gpu.call(lambda work: self._caches(sequences, positions, work))

    def step(self, rows: Rows, text: Any, audio: Any, work: Workspace) -> tuple[Frames, np.ndarray]:
        def run(work: CudaWorkspace) -> tuple[Frames, np.ndarray]:
            watched = self._watched(1, rows, audio, work)
            x = self._step(CudaRows.of(rows, work), text, audio, watched[0], work)
            return work.download(x), work.download(watched)[0, ..., : audio[0].entries.shape[1]]

        self._check_places(rows, 1, text, audio)
        return self.gpu.call(run, work.seat)

    def scores(self, states: Frames, work: Workspace) -> Frames:
        def run(work: Any) -> Frames:
            return work.download(Decoder.scores(self, work.upload(states, "encoder"), work))

        return self._finite(self.gpu.call(run, work.seat))

    def greedy(
        self, rows: Rows, text: Any, audio: Any, bias: np.ndarray, steps: int, work: Workspace
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each step and row: the best of the tokens that `bias` covers, its log-probability, and the attention.

        Each row is another sequence's. One that ends goes on all the same, and the caller drops the rest.
        """

        def run(work: Any) -> tuple[np.ndarray, np.ndarray]:
            ours, count = CudaRows.of(rows, work), len(rows.tokens)
            padded = np.pad(np.maximum(bias, FORBIDDEN, dtype=FLOAT), (0, -len(bias) % VECTOR))
            biases = work.upload(padded, "token bias").repeated(count)
            found, watched = work.buffer("found", steps, count, 2, dtype=FLOAT), self._watched(steps, rows, audio, work)
            for step in range(steps):
                logits = Decoder.scores(self, self._step(ours, text, audio, watched[step], work), work)[:, : len(bias)]
                places = (ours.tokens, ours.positions, ours.stop_positions)
                work.launch("decoding.next_token", (count,), logits, biases, *places, found[step])
            return work.download(found), work.download(watched)[..., : audio[0].entries.shape[1]]

        self._check_places(rows, steps, text, audio)
        found, attention = self.gpu.call(run, work.seat)
        return self._finite(found)[..., 0].astype(int), found[..., 1], attention

    def _step(self, rows: Any, text: Any, audio: Any, watched: Tensor, work: Any) -> Any:
        count, slot = len(rows.tokens), 0
        x, embedding = work.frames("encoder", count, self.positions.shape[1]), work.weights(self.embedding).matrix
        tables = embedding.transposed(1, 0), work.constant(self.positions)
        work.launch("decoding.embed", (count,), rows.tokens, rows.positions, *tables, x)
        for layer, own, heard in zip(self.layers, text, audio, strict=True):
            weights = decoder_layer(x, layer, own, heard, rows, work)
            for group in layer.alignment_heads:  # one head, or all of them
                work.launch("attention.mean_of_heads", (count,), weights[:, group[0] : group[-1] + 1], watched[:, slot])
                slot += 1
        return x

    def _caches(self, sequences: int, positions: int, work: CudaWorkspace) -> tuple[Cache, ...]:
        entries = work.new(len(self.layers), sequences, positions, 2 * self.positions.shape[1])
        return tuple(Cache(entries[index], layer.attention.heads) for index, layer in enumerate(self.layers))

    def _watched(self, steps: int, rows: Rows, audio: Sequence[Cache], work: CudaWorkspace) -> Tensor:
        """For the alignment heads' attention: [step, row, head, frame]."""
        heads, frames = sum(len(layer.alignment_heads) for layer in self.layers), audio[0].entries.shape[1]
        return work.buffer("watched", steps, len(rows.tokens), heads, round_up(frames, VECTOR), dtype=FLOAT)

    def _check_places(self, rows: Rows, steps: int, text: Sequence[Cache], audio: Sequence[Cache]) -> None:
        """Kernels check no bounds, so a mistake must stop here."""
        used = (rows.sequences + 1, rows.positions + steps, rows.windows + 1, rows.stop_frames)
        sizes = (*text[0].entries.shape[:2], *audio[0].entries.shape[:2])
        if any(each.max() > size for each, size in zip(used, sizes, strict=True)):
            raise ValueError("a row lies outside its cache")

    def _finite(self, scores: np.ndarray) -> np.ndarray:
        if not np.isfinite(scores).all():
            raise GpuError("the decoder's scores overflow float16")
        return scores
