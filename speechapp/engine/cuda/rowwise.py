"""Operations on one frame at a time, with a block of threads to each: LayerNorm, quantising and padding."""

import math

from numba import cuda, float32
from numba.cuda import libdevice

from speechapp.engine.cuda.activations import activate
from speechapp.engine.cuda.instructions import row_of
from speechapp.engine.cuda.jit import EVERY_LANE, WARP, Bytes, Floats, Kernel, inline
from speechapp.engine.kernels.jit import Float, Int

THREADS = 256
WARPS = THREADS // WARP
SUM, LARGEST = False, True


@inline
def across_warp(value: float, largest: bool) -> float:
    """The sum or the largest of every lane's value. Lanes swap with ever more distant partners, so all learn it."""
    for step in range(5):
        other = cuda.shfl_xor_sync(EVERY_LANE, value, 1 << step)
        value = max(value, other) if largest else value + other
    return value


@inline
def across_block(value: float, largest: bool) -> float:
    of_warps = cuda.shared.array(WARPS, float32)
    value = across_warp(value, largest)
    if cuda.threadIdx.x % WARP == 0:
        of_warps[cuda.threadIdx.x // WARP] = value
    cuda.syncthreads()
    value = of_warps[0]
    for warp in range(1, WARPS):
        value = max(value, of_warps[warp]) if largest else value + of_warps[warp]
    cuda.syncthreads()  # before the next call writes
    return value


@Kernel
def normalise(x: Floats, gain: Floats, bias: Floats, epsilon: Float, activation: Int, out: Floats) -> None:
    row, result = row_of(x, cuda.blockIdx.x), row_of(out, cuda.blockIdx.x)
    total = squares = float32(0)
    for i in range(cuda.threadIdx.x, x.columns, THREADS):
        total += row[i]
    mean = across_block(total, SUM) / float32(x.columns)
    for i in range(cuda.threadIdx.x, x.columns, THREADS):
        squares += (row[i] - mean) * (row[i] - mean)
    scale = float32(1) / math.sqrt(across_block(squares, SUM) / float32(x.columns) + epsilon)
    for i in range(cuda.threadIdx.x, x.columns, THREADS):
        result[i] = activate((row[i] - mean) * scale * row_of(gain, 0)[i] + row_of(bias, 0)[i], activation)


@Kernel
def quantise(x: Floats, codes: Bytes, row_scales: Floats) -> None:
    """As on the CPU: a row is about scale × (code − zero). Any spare codes are 0."""
    row, result = row_of(x, cuda.blockIdx.x), row_of(codes, cuda.blockIdx.x)
    below = above = float32(0)
    for i in range(cuda.threadIdx.x, x.columns, THREADS):
        below, above = max(below, -row[i]), max(above, row[i])
    below, above = across_block(below, LARGEST), across_block(above, LARGEST)
    scale = max((below + above) / float32(254), float32(1e-20))
    zero, steps = libdevice.ceilf(below / scale - float32(0.25)), float32(1) / scale
    for i in range(cuda.threadIdx.x, codes.columns, THREADS):
        result[i] = libdevice.float2int_rn(row[i] * steps + zero) if i < x.columns else 0
    if cuda.threadIdx.x == 0:
        scales = row_of(row_scales, cuda.blockIdx.x)
        scales[0], scales[1] = scale, zero


@Kernel
def pad(x: Floats, margin: Int, out: Floats) -> None:
    """`x` after `margin` rows of zeros, and zeros after it."""
    source, result = cuda.blockIdx.x - margin, row_of(out, cuda.blockIdx.x)
    for i in range(cuda.threadIdx.x, x.columns, THREADS):
        result[i] = row_of(x, source)[i] if 0 <= source < x.rows else float32(0)
