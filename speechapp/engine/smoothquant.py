"""SmoothQuant, with a shift: makes a linear layer that follows a LayerNorm fit for int8.

With one scale for a frame, a few large channels leave the others only a bit or two. So the norm is changed to take out
each channel's usual value and to even out the sizes that remain, and the layer is changed to undo that. In exact
arithmetic nothing changes.
"""

import numpy as np

from speechapp.engine.kernels.packing import Linear, Norm, pack

TINY = 1e-6  # for a channel that never varies, or that no output reads


def smoothed(
    norm: Norm, weight: np.ndarray, bias: np.ndarray, mean: np.ndarray, deviation: np.ndarray
) -> tuple[Norm, Linear, np.ndarray]:
    """`mean` and `deviation` are of the norm's output. Also returns what each channel has been divided by."""
    variance = np.einsum("oi,oi->i", weight, weight) / len(weight) - np.square(weight.mean(axis=0))  # with no copy
    size = np.sqrt(deviation.clip(TINY) / np.sqrt(variance.clip(TINY**2)))  # inputs and weights share the unevenness
    smooth = Norm(norm.gain / size, (norm.bias - mean) / size, norm.epsilon)
    return smooth, pack(weight * size, bias + np.einsum("oi,i->o", weight, mean), int8=True), size
