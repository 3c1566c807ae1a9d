"""The layers that the networks share. Those of a transformer add their result to `x` in place: that is the residual."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear, Norm, PositionKeys, pack
from speechapp.engine.kernels.workspace import Frames, Workspace


@dataclass(frozen=True)
class Attention:
    heads: int
    query_key_value: Linear  # the three side by side, so that the input is normalised and quantised once
    output: Linear
    positions: PositionKeys | None = None  # for attention that knows how far away each key is


@dataclass(frozen=True)
class CrossAttention:
    heads: int
    query: Linear
    key_value: Linear
    output: Linear


@dataclass(frozen=True)
class FeedForward:
    expand: Linear
    contract: Linear
    activation: Activation = Activation.GELU


@dataclass(frozen=True)
class TransformerLayer:
    attention: Attention
    attention_norm: Norm
    feed_forward: FeedForward
    feed_forward_norm: Norm


@dataclass(frozen=True)
class Convolution:
    """With frames as rows, a convolution is a linear layer over `kernel` neighbouring rows."""

    linear: Linear
    kernel: int
    stride: int = 1

    def output_frames(self, frames: int) -> int:
        return max(0, (frames - self.kernel) // self.stride + 1)


def pack_convolution(
    weight: np.ndarray, bias: np.ndarray | None, stride: int = 1, *, int8: bool = False
) -> Convolution:
    """Pack PyTorch's `weight[output, input, position]`."""
    outputs, _, kernel = weight.shape
    return Convolution(pack(weight.transpose(0, 2, 1).reshape(outputs, -1), bias, int8=int8), kernel, stride)


def patches(x: Frames, convolution: Convolution) -> Frames:
    """What each output frame sees, as overlapping rows. Nothing is copied."""
    x = np.ascontiguousarray(x)
    shape = (convolution.output_frames(len(x)), convolution.kernel * x.shape[1])
    return as_strided(x, shape, (convolution.stride * x.shape[1] * x.itemsize, x.itemsize), writeable=False)


def project(
    x: Frames,
    layer: Linear,
    work: Workspace,
    buffer: str,
    norm: Norm | None = None,
    activation: Activation = Activation.NONE,
) -> Frames:
    """activation(layer(norm(x))), in the named buffer, which must not be the one that holds `x`."""
    return work.linear(x, layer, work.frames(buffer, len(x), layer.outputs), norm=norm, activation=activation)


def self_attention(
    x: Frames, block: Attention, work: Workspace, norm: Norm | None = None, mask: Frames | None = None
) -> None:
    queries, keys, values = side_by_side(project(x, block.query_key_value, work, "wide", norm), 3)
    mixed, rounded = work.frames("mixed", *queries.shape), block.query_key_value.scale is not None
    work.attention(queries, keys, values, block.heads, mixed, mask, block.positions, rounded=rounded)
    work.linear(mixed, block.output, x, add=True)


def cross_attention(x: Frames, source: Frames, block: CrossAttention, work: Workspace) -> None:
    queries = project(x, block.query, work, "queries")
    keys, values = side_by_side(project(source, block.key_value, work, "wide"), 2)
    mixed = work.attention(queries, keys, values, block.heads, work.frames("mixed", *queries.shape))
    work.linear(mixed, block.output, x, add=True)


def feed_forward(x: Frames, block: FeedForward, work: Workspace, norm: Norm | None = None) -> None:
    work.linear(project(x, block.expand, work, "wide", norm, block.activation), block.contract, x, add=True)


def pre_norm_layer(x: Frames, layer: TransformerLayer, work: Workspace, mask: Frames | None = None) -> None:
    self_attention(x, layer.attention, work, layer.attention_norm, mask)
    feed_forward(x, layer.feed_forward, work, layer.feed_forward_norm)


def post_norm_layer(x: Frames, layer: TransformerLayer, work: Workspace, mask: Frames | None = None) -> None:
    self_attention(x, layer.attention, work, mask=mask)
    work.layer_norm(x, layer.attention_norm, x)
    feed_forward(x, layer.feed_forward, work)
    work.layer_norm(x, layer.feed_forward_norm, x)


def causal_mask(length: int) -> Frames:
    """Each position sees itself and those before it."""
    return np.triu(np.full((length, length), -np.inf, np.float32), k=1)


def side_by_side(x: Frames, parts: int) -> list[Frames]:
    width = x.shape[1] // parts
    return [x[:, part * width : (part + 1) * width] for part in range(parts)]


def fingerprint(norms: Iterable[Norm]) -> str:
    """Tells one training of a network from another, in any precision. Weights that we train on top of one go by it."""
    return hashlib.sha256(b"".join(norm.gain.astype(np.float16).tobytes() for norm in norms)).hexdigest()[:16]
