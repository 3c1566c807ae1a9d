"""The activations, on a vector."""

import math

from speechapp.engine.cuda.source.vectors import at_least, erf, exp
from speechapp.engine.cuda.source.warps import Vector, inline
from speechapp.engine.kernels.activations import Activation

RELU, GELU, TANH_GELU, SILU = (int(Activation[name]) for name in ("RELU", "GELU", "TANH_GELU", "SILU"))
SQRT_HALF, TANH_GELU_GAIN = math.sqrt(0.5), 2 * math.sqrt(2 / math.pi)


@inline
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + exp(0 - at_least(x, -80)))  # the fast division wants a divisor under 2¹²⁶


@inline
def tanh(x: Vector) -> Vector:
    return 2 * sigmoid(2 * x) - 1


@inline
def activated(x: Vector, activation: int) -> Vector:
    if activation == RELU:
        return at_least(x, 0)
    if activation == SILU:
        return x * sigmoid(x)
    if activation == GELU:
        return 0.5 * x * (1 + erf(x * SQRT_HALF))
    if activation == TANH_GELU:
        return x * sigmoid(TANH_GELU_GAIN * (x + 0.044715 * x * x * x))
    return x
