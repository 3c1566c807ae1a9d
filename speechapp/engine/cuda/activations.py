"""Activations of one value. A bare constant would be a float64, which most cards are very slow at."""

import math

import numpy as np
from numba import float32

from speechapp.engine.cuda.jit import inline
from speechapp.engine.kernels.activations import Activation

ROOT_HALF, ROOT_TWO_OVER_PI = np.float32(math.sqrt(0.5)), np.float32(math.sqrt(2 / math.pi))


@inline
def activate(x: float, activation: int) -> float:
    if activation == Activation.GELU:
        return float32(0.5) * x * (float32(1) + math.erf(x * ROOT_HALF))
    if activation == Activation.TANH_GELU:
        u = ROOT_TWO_OVER_PI * (x + float32(0.044715) * x * x * x)
        return float32(0.5) * x * (float32(1) + math.tanh(u))
    if activation == Activation.RELU:
        return max(x, float32(0))
    return x
