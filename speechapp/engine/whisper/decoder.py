"""Whisper's decoder. One step advances several sequences, since its cost is that of reading the weights."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.cached_attention import KeyValueCache
from speechapp.engine.kernels.packing import Linear, Norm, unpack_rows
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import Attention, CrossAttention, FeedForward, feed_forward, project

Caches = tuple[KeyValueCache, ...]  # one for each layer


@dataclass(frozen=True)
class Rows:
    """What a step is given. Each array has an integer for each row, and a sequence may have several rows."""

    tokens: np.ndarray
    sequences: np.ndarray  # which text a token is part of
    positions: np.ndarray  # where in that text
    windows: np.ndarray  # which audio it attends to
    first_frames: np.ndarray  # and which part of that audio
    stop_frames: np.ndarray

    @property
    def first_positions(self) -> np.ndarray:
        return 0 * self.positions

    @property
    def stop_positions(self) -> np.ndarray:
        return self.positions + 1


@dataclass(frozen=True)
class DecoderLayer:
    attention: Attention
    attention_norm: Norm
    cross_attention: CrossAttention
    cross_attention_norm: Norm
    feed_forward: FeedForward
    feed_forward_norm: Norm
    alignment_heads: tuple[tuple[int, ...], ...]  # heads that follow the speech in time. Each group is averaged


@dataclass(frozen=True)
class Decoder:
    embedding: Linear  # a row for each token. Most checkpoints have one matrix for this and `vocabulary`
    positions: np.ndarray  # [longest text, width]
    layers: tuple[DecoderLayer, ...]
    norm: Norm
    vocabulary: Linear

    def audio_caches(self, windows: Sequence[Frames], work: Workspace) -> Caches:
        """The keys and values of the encoder's output for each window, which no step changes."""
        caches = self.text_caches(len(windows), max(map(len, windows)))
        for layer, cache in zip(self.layers, caches, strict=True):
            with work.deferred():
                for index, states in enumerate(windows):
                    keys_and_values = project(states, layer.cross_attention.key_value, work, "wide")
                    work.write_cache(keys_and_values, cache, np.full(len(states), index), np.arange(len(states)))
        return caches

    def text_caches(self, sequences: int, positions: int) -> Caches:
        int8 = self.vocabulary.scale is not None
        return tuple(KeyValueCache.empty(sequences, layer.attention.heads, positions, int8) for layer in self.layers)

    def step(self, rows: Rows, text: Caches, audio: Caches, work: Workspace) -> tuple[Frames, np.ndarray]:
        """Each row's state, and where in the audio its alignment heads looked: [row, head, frame]."""
        x = unpack_rows(self.embedding, rows.tokens)[:, : self.positions.shape[1]] + self.positions[rows.positions]
        watched = []
        with work.deferred():
            for layer, own, heard in zip(self.layers, text, audio, strict=True):
                weights = decoder_layer(x, layer, own, heard, rows, work)
                watched += [(weights, group) for group in layer.alignment_heads]
        return x, np.stack([weights[:, group].mean(axis=1) for weights, group in watched], axis=1)

    def scores(self, states: Frames, work: Workspace) -> Frames:
        """The logits of the token after each state."""
        return project(states, self.vocabulary, work, "token scores", self.norm)


def decoder_layer(
    x: Frames, layer: DecoderLayer, own: KeyValueCache, heard: KeyValueCache, rows: Rows, work: Workspace
) -> np.ndarray:
    """Returns the weights of its attention to the audio."""
    attend_to_text(x, layer.attention, layer.attention_norm, own, rows, work)
    weights = attend_to_audio(x, layer.cross_attention, layer.cross_attention_norm, heard, rows, work)
    feed_forward(x, layer.feed_forward, work, layer.feed_forward_norm)
    return weights


def attend_to_text(x: Frames, block: Attention, norm: Norm, cache: KeyValueCache, rows: Rows, work: Workspace) -> None:
    projected, mixed = project(x, block.query_key_value, work, "wide", norm), work.frames("mixed", *x.shape)
    queries, keys_and_values = projected[:, : x.shape[1]], projected[:, x.shape[1] :]
    work.write_cache(keys_and_values, cache, rows.sequences, rows.positions)
    work.cached_attention(queries, cache, rows.sequences, rows.first_positions, rows.stop_positions, mixed)
    work.linear(mixed, block.output, x, add=True)


def attend_to_audio(
    x: Frames, block: CrossAttention, norm: Norm, cache: KeyValueCache, rows: Rows, work: Workspace
) -> np.ndarray:
    queries, mixed = project(x, block.query, work, "wide", norm), work.frames("mixed", *x.shape)
    weights = work.cached_attention(queries, cache, rows.windows, rows.first_frames, rows.stop_frames, mixed)
    work.linear(mixed, block.output, x, add=True)
    return weights
