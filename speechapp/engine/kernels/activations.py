"""The activations that a kernel can apply to its result."""

from enum import IntEnum


class Activation(IntEnum):
    NONE = 0
    RELU = 1
    GELU = 2
    TANH_GELU = 3
    SILU = 4
