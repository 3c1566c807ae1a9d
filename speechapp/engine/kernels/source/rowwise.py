"""Operations on one frame at a time: LayerNorm, quantising and softmax."""

import numpy as np

from speechapp.engine.kernels.source.exponentials import LOG2_E, activate, exp2
from speechapp.engine.kernels.source.signatures import (
    Claims,
    Float,
    Int,
    OutCodes,
    OutRow,
    OutRows,
    Row,
    Rows,
    Scratch,
    inline,
)
from speechapp.engine.kernels.source.tasks import share
from speechapp.engine.kernels.source.vectors import (
    LINE,
    ROUNDER,
    WIDTH,
    largest,
    load,
    maximum,
    minimum,
    prefetch,
    smallest,
    splat,
    square_root,
    store,
    store_bytes,
    total,
)
from speechapp.engine.kernels.targets import TARGET

ROWS_PER_TASK = 8
LOWEST_CODE = TARGET.lowest_code


@inline
def normalise_row(
    x: np.ndarray, gain: np.ndarray, bias: np.ndarray, epsilon: float, activation: int, out: np.ndarray
) -> None:
    sums, squares = splat(0), splat(0)
    for i in range(0, len(x), WIDTH):
        sums += load(x, i)
    mean = total(sums) / np.float32(len(x))
    for i in range(0, len(x), WIDTH):
        centred = load(x, i, mean) - mean
        squares += centred * centred
    scale = 1 / square_root(total(squares) / len(x) + epsilon)
    for i in range(0, len(x), WIDTH):
        store(out, i, activate((load(x, i) - mean) * scale * load(gain, i) + load(bias, i), activation))


@inline
def quantise_row(x: np.ndarray, codes: np.ndarray, coming: np.ndarray) -> tuple[float, int]:
    """Spread the row's range over the 256 codes, with 0 falling exactly on one. Returns the scale and that code."""
    lows, highs = splat(0), splat(0)
    for i in range(0, len(x), WIDTH):
        lows, highs = minimum(lows, load(x, i)), maximum(highs, load(x, i))
    low = smallest(lows)
    scale = max((largest(highs) - low) / 254, 1e-20)  # 254 steps, so that rounding the zero point cannot overflow
    zero = int(-low / scale + 0.75) + LOWEST_CODE
    for i in range(0, len(x), WIDTH):
        for line in range(0, WIDTH, LINE):
            prefetch(coming, i + line)
        store_bytes(codes, i, load(x, i) * (1 / scale) + (zero + ROUNDER))
    return scale, zero


@inline
def exponentiate_row(x: np.ndarray, out: np.ndarray) -> tuple[float, float]:
    """out = exp(x − max x), which is softmax but for a division. Returns the maximum and the sum."""
    peaks, sums = splat(-np.inf), splat(0)
    for i in range(0, len(x), WIDTH):
        peaks = maximum(peaks, load(x, i, -np.inf))
    peak = largest(peaks)
    for i in range(0, len(x), WIDTH):
        power = exp2((load(x, i, -np.inf) - peak) * LOG2_E)
        store(out, i, power)
        sums += power
    return peak, total(sums)


def normalise(claims: Claims, x: Rows, gain: Row, bias: Row, epsilon: Float, activation: Int, out: OutRows) -> None:
    for row in share(claims, len(x), ROWS_PER_TASK):
        normalise_row(x[row], gain, bias, epsilon, activation, out[row])


def quantise(
    claims: Claims,
    x: Rows,
    gain: Row,
    bias: Row,
    epsilon: Float,
    codes: OutCodes,
    scale: OutRow,
    zero: OutRow,
    scratch: Scratch,
) -> None:
    """Quantise each row, after a LayerNorm unless `gain` is empty. The normalised row never leaves the cache."""
    normalised = scratch[0]
    for row in share(claims, len(x), ROWS_PER_TASK):
        if len(gain) > 0:
            normalise_row(x[row], gain, bias, epsilon, 0, normalised)
        coming = x[min(row + 1, len(x) - 1)]
        scale[row], zero[row] = quantise_row(normalised if len(gain) > 0 else x[row], codes[row], coming)


def exponential_sums(claims: Claims, x: Rows, peaks: OutRow, sums: OutRow, scratch: Scratch) -> None:
    """Each row's maximum, and Σ exp(x − maximum)."""
    for row in share(claims, len(x), ROWS_PER_TASK):
        peaks[row], sums[row] = exponentiate_row(x[row], scratch[0])
