"""Weights, quantised and laid out once in the order in which the tiles read them. One layout serves every CPU.

    float32  panels[output // 16, input, output % 16]
    int8     panels[output // 16, input // 4, output % 16 * 4 + input % 4]

Either way, a panel is 16 outputs wide and is read from start to end, 64 bytes a step. An int8 step holds four
inputs for each output, since that is what one lane of a dot-product instruction takes.
"""

import math
from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.targets import TARGET

PANEL = 16  # outputs in a panel
BLOCK = 64  # outputs in one thread's task, and in the widest tile; outputs are padded to a multiple of it
RUN = 16  # inputs in one pass of the int8 tile's loop; inputs are padded to a multiple of it

# CPUs with no dot-product instruction add up a run's products in 16 bits, eight products to a lane. Activations reach
# 255, so that is exact if a lane's positive weights add up to at most 128, and its negative ones to at least -128.
# Scaling to that bound is as fine as keeping each weight within ±63, which would allow only two products to a lane.
LANE_LIMIT = 128 - 8 * 0.5  # rounding can add a half to each of the eight


@dataclass(frozen=True)
class Linear:
    """y = x Wᵀ + bias, with W packed."""

    panels: np.ndarray
    bias: np.ndarray  # [outputs]
    scale: np.ndarray | None = None  # int8 only: W ≈ scale × code, for each output
    code_sum: np.ndarray | None = None  # int8 only: each output's codes added up, to take out the input's zero point

    @property
    def outputs(self) -> int:
        return len(self.bias)


@dataclass(frozen=True)
class Norm:
    gain: np.ndarray
    bias: np.ndarray
    epsilon: float = 1e-5


@dataclass(frozen=True)
class Depthwise:
    taps: np.ndarray  # [time, band, channel]
    bias: np.ndarray


@dataclass(frozen=True)
class PositionKeys:
    """What attention adds to a score for the distance from the query back to the key: q · key + bias.

    Each head's keys are packed as the weights of a product. Its outputs are the distances, `reach` to −`reach`.
    """

    panels: np.ndarray  # [head, panel, input, PANEL]
    bias: np.ndarray  # [head, distance]
    steps: np.ndarray  # [head]: what 1 in its panels stands for
    is_rounded: bool = False  # then the place of each float holds two inputs, as 16-bit integers

    @property
    def reach(self) -> int:
        return self.bias.shape[1] // 2


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def pack(
    weight: np.ndarray, bias: np.ndarray | None = None, *, int8: bool = False, usual_input: np.ndarray | None = None
) -> Linear:
    """Pack `weight[output, input]`. For a `usual_input`, the bias makes up for what rounding the weights does."""
    outputs, inputs = weight.shape
    bias = np.zeros(outputs, np.float32) if bias is None else np.array(bias, np.float32)
    if not int8:
        padded = np.zeros((round_up(outputs, BLOCK), inputs), np.float32)
        padded[:outputs] = weight
        return Linear(np.ascontiguousarray(padded.reshape(-1, PANEL, inputs).transpose(0, 2, 1)), bias)
    panels = np.zeros((round_up(outputs, BLOCK) // PANEL, round_up(inputs, RUN) // 4, PANEL), np.int32)
    scale, code_sum = np.empty(outputs, np.float32), np.empty(outputs, np.float32)
    block = np.zeros((BLOCK, round_up(inputs, RUN)), np.float32)  # one at a time, so that every pass is in the cache
    for first in range(0, outputs, BLOCK):
        rows, count = slice(first, first + BLOCK), min(BLOCK, outputs - first)
        block[:count, :inputs], block[count:] = weight[rows], 0
        scale[rows] = finest_scale(block[:count])
        block[:count] /= scale[rows, None]
        codes = np.rint(block)
        code_sum[rows] = np.einsum("oi->o", codes[:count])
        if usual_input is not None:
            bias[rows] += scale[rows] * np.einsum("oi,i->o", (block - codes)[:count, :inputs], usual_input)
        quads = codes.astype(np.int8).view(np.int32).reshape(BLOCK // PANEL, PANEL, -1)
        panels[first // PANEL : (first + BLOCK) // PANEL] = quads.transpose(0, 2, 1)
    return Linear(panels.view(np.int8), bias, scale, code_sum)


def pack_position_keys(keys: np.ndarray, query_offsets: np.ndarray) -> PositionKeys:
    """Pack `keys[distance, heads × size]`, for queries to which `query_offsets[head, size]` is still to be added."""
    heads, size = query_offsets.shape
    by_head = keys.reshape(len(keys), heads, size).transpose(1, 0, 2) / np.sqrt(size)
    bias = np.einsum("hds,hs->hd", by_head, query_offsets)
    panels = np.stack([pack(head).panels for head in by_head])
    return PositionKeys(panels, np.ascontiguousarray(bias, np.float32), np.ones(heads, np.float32))


def pair_limit(size: int) -> int:
    """The largest 16-bit integer of which `size` products still add up within 32 bits."""
    return math.isqrt((2**31 - 1) // max(size, 4))


def round_position_keys(keys: PositionKeys) -> PositionKeys:
    """For attention in 16 bits, which only a CPU with a product of pairs has."""
    heads, panels, size, _ = keys.panels.shape
    steps = np.abs(keys.panels).max(axis=(1, 2, 3)).clip(1e-20) / np.float32(pair_limit(size))
    codes = np.zeros((heads, panels, round_up(size, 2), PANEL), np.int16)
    codes[:, :, :size] = np.rint(keys.panels / steps[:, None, None, None])
    pairs = np.ascontiguousarray(codes.reshape(heads, panels, -1, 2, PANEL).swapaxes(3, 4))
    return PositionKeys(pairs.view(np.float32)[..., 0], keys.bias, steps, is_rounded=True)


def finest_scale(weight: np.ndarray) -> np.ndarray:
    """For each output, as fine as this CPU's tile allows."""
    if TARGET.has_dot_product:
        return np.maximum(np.maximum(weight.max(axis=1), -weight.min(axis=1)) / 127, 1e-20)
    return np.maximum(heaviest_lane(weight) / LANE_LIMIT, 1e-20)


def heaviest_lane(weight: np.ndarray) -> np.ndarray:
    """For each output, the largest sum of weights of one sign that meet in a 16-bit lane."""
    # A run's inputs 0, 1, 4, 5, 8, 9, 12 and 13 meet in one lane, and the other eight in its neighbour.
    lanes = np.eye(2, dtype=np.float32)[np.arange(RUN) // 2 % 2]
    runs = weight.reshape(-1, RUN)
    return (np.abs(runs) @ lanes + np.abs(runs @ lanes)).reshape(len(weight), -1).max(axis=1) / 2


def unpack_rows(layer: Linear, rows: np.ndarray) -> np.ndarray:
    """W[rows], in float32 and with any padding. It lets an embedding share the weights of an output layer."""
    if layer.scale is None:
        return layer.panels[rows // PANEL, :, rows % PANEL]
    quads = layer.panels.reshape(*layer.panels.shape[:2], PANEL, 4)[rows // PANEL, :, rows % PANEL]
    return quads.reshape(len(rows), -1) * layer.scale[rows, None]
