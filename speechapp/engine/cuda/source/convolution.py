"""Convolutions over a batch of windows. Whatever lies outside a window, or past its length, is zero."""

import numpy as np

from speechapp.engine.cuda.source.activations import activated
from speechapp.engine.cuda.source.vectors import load, splat, store
from speechapp.engine.cuda.source.warps import Array, own_vectors, task


def depthwise(
    x: Array, lengths: Array, taps: Array, bias: Array, stride: int, top: int, activation: int, out: Array
) -> None:
    """Each channel is filtered on its own, or an input of one channel by every filter.

    All three are [window, time, band, channel]. The first output's taps start at row `top` and are centred on band 0.
    """
    cell, window, _ = task()
    time, band = cell // out.shape[2], cell % out.shape[2]
    if time < out.shape[1]:
        row, column = top + time * stride, band * stride - taps.shape[2] // 2
        for channel in own_vectors(out.shape[3]):
            sums = load(bias, (window, channel))
            for i in range(max(0, -row), min(taps.shape[1], lengths[window] - row)):
                for j in range(max(0, -column), min(taps.shape[2], x.shape[2] - column)):
                    if x.shape[3] == 1:
                        seen = splat(np.float32(x[window, row + i, column + j, 0]))
                    else:
                        seen = load(x, (window, row + i, column + j, channel))
                    sums = sums + seen * load(taps, (window, i, j, channel))
            store(out, (window, time, band, channel), activated(sums, activation))


def unfold(x: Array, lengths: Array, stride: int, top: int, out: Array) -> None:
    """From [window, frame, channel] to what each output frame sees: [window, frame, tap, channel]."""
    frame, window, _ = task()
    if frame < out.shape[1]:
        for place in own_vectors(out.shape[2] * out.shape[3]):
            tap, channel = place // out.shape[3], place % out.shape[3]
            row = top + frame * stride + tap
            seen = load(x, (window, row, channel)) if 0 <= row < lengths[window] else splat(0)
            store(out, (window, frame, tap, channel), seen)
