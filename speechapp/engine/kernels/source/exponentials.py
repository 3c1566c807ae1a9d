"""Exponentials and activations of a vector. The polynomials are minimax fits."""

import math

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.source.signatures import inline
from speechapp.engine.kernels.source.vectors import ROUNDER, Vector, absolute, maximum, minimum, times_power_of_two

LOG2_E = math.log2(math.e)


@inline
def exp2(x: Vector) -> Vector:
    """2ˣ for x ≤ 127, to 1 part in 10⁷: the whole part of x goes straight into the exponent's bits."""
    x = maximum(x, -100.0)  # small enough to count as 0, and far from the denormal numbers that slow a CPU
    whole = x + ROUNDER
    f = x - (whole - ROUNDER)
    power = 1.0 + f * (0.693146967 + f * (0.240221196 + f * (0.0555071329 + f * (0.00967554914 + f * 0.0013276492))))
    return times_power_of_two(power, whole)


@inline
def gelu(x: Vector) -> Vector:
    """x Φ(x) to within 10⁻⁶, as relu(x) − |x| Φ(−|x|). The logarithm of Φ's tail is nearly a parabola, so fits well."""
    a = minimum(absolute(x), 8.0)
    cubic = -0.459620196 + a * (-0.0521315131 + a * (0.00719430588 + a * -0.000487615351))
    return maximum(x, 0.0) - a * exp2(-1.0000051 + a * (-1.15098223 + a * cubic))


@inline
def tanh_gelu(x: Vector) -> Vector:
    """GPT-2's approximation, ½x(1 + tanh u), which equals x / (1 + e⁻²ᵘ)."""
    u = math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)
    return x / (1.0 + exp2(minimum(-2 * LOG2_E * u, 60.0)))


@inline
def sigmoid(x: Vector) -> Vector:
    return 1.0 / (1.0 + exp2(minimum(-LOG2_E * x, 60.0)))


@inline
def tanh(x: Vector) -> Vector:
    return 2.0 * sigmoid(2.0 * x) - 1.0


@inline
def activate(x: Vector, activation: int) -> Vector:
    if activation == Activation.GELU:
        return gelu(x)
    if activation == Activation.SILU:
        return x * sigmoid(x)
    if activation == Activation.TANH_GELU:
        return tanh_gelu(x)
    if activation == Activation.RELU:
        return maximum(x, 0.0)
    return x
