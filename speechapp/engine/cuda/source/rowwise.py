"""Operations on one frame at a time. In each, `out` may be an input."""

import math

import numpy as np

from speechapp.engine.cuda.source.activations import activated, sigmoid
from speechapp.engine.cuda.source.vectors import load, store, total
from speechapp.engine.cuda.source.warps import Array, own_vectors, task, warp_sum


def copy(x: Array, out: Array) -> None:
    """Four axes, of which the first two are the grid's. It converts, and through the strides it transposes."""
    row, window, _ = task()
    if row < len(out):
        for place in own_vectors(out.shape[2] * out.shape[3]):
            index = (row, window, place // out.shape[3], place % out.shape[3])
            store(out, index, load(x, index))


def add(x: Array, out: Array) -> None:
    """out += x, for [window, frame, channel]."""
    frame, window, _ = task()
    if frame < out.shape[1]:
        for channel in own_vectors(out.shape[2]):
            index = (window, frame, channel)
            store(out, index, load(out, index) + load(x, index))


def activate(bias: Array, activation: int, out: Array) -> None:
    """out = activation(out + bias)."""
    row = task()[0]
    if row < len(out):
        for i in own_vectors(out.shape[1]):
            store(out, (row, i), activated(load(out, (row, i)) + load(bias, (i,)), activation))


def normalise(x: Array, gain: Array, bias: Array, epsilon: float, activation: int, out: Array) -> None:
    """LayerNorm. The second and third readings of the row come from the cache."""
    row, width = task()[0], x.shape[1]
    if row < len(out):
        sums, squares = np.float32(0), np.float32(0)
        for i in own_vectors(width):
            sums += total(load(x, (row, i)))
        mean = warp_sum(sums) / np.float32(width)
        for i in own_vectors(width):
            centred = load(x, (row, i)) - mean
            squares += total(centred * centred)
        scale = np.float32(1) / math.sqrt(warp_sum(squares) / np.float32(width) + epsilon)
        for i in own_vectors(width):
            normalised = (load(x, (row, i)) - mean) * scale * load(gain, (i,)) + load(bias, (i,))
            store(out, (row, i), activated(normalised, activation))


def gated_linear_unit(values: Array, gates: Array, out: Array) -> None:
    row = task()[0]
    if row < len(out):
        for i in own_vectors(out.shape[1]):
            store(out, (row, i), load(values, (row, i)) * sigmoid(load(gates, (row, i))))
