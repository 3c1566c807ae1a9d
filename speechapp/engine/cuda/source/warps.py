"""Which task a warp has, which part of it a thread has, and what the threads of a warp work out together."""

import math
from typing import Any

import numpy as np
from numba import cuda

from speechapp.engine.cuda import VECTOR, WARP, WARPS_PER_BLOCK
from speechapp.engine.cuda.source.vectors import exp, first_lanes, largest, splat, total

Array = Any  # Numba's, with any strides
Vector = Any

EVERY_THREAD = 0xFFFFFFFF
HIDDEN = np.float32(-1e30)  # a score that counts for nothing. The difference of two infinities would be a NaN

inline = cuda.jit(device=True)


@inline
def task() -> tuple[int, int, int]:
    """Its place in the grid. The first number may lie past the end, since blocks are whole."""
    return cuda.blockIdx.x * WARPS_PER_BLOCK + cuda.threadIdx.y, cuda.blockIdx.y, cuda.blockIdx.z


@inline
def thread() -> int:
    return cuda.threadIdx.x


@inline
def own_values(count: int) -> range:
    return range(thread(), count, WARP)


@inline
def own_vectors(width: int) -> range:
    return range(VECTOR * thread(), width, VECTOR * WARP)


@inline
def warp_sum(value: Any) -> Any:
    """Every thread of the warp must call this, and all get the same."""
    gap = WARP // 2
    while gap:
        value += cuda.shfl_xor_sync(EVERY_THREAD, value, gap)
        gap >>= 1
    return value


@inline
def warp_vector_sum(x: Vector) -> Vector:
    sums = splat(0)
    for lane in range(VECTOR):
        only = first_lanes(splat(1), lane + 1, 0) - first_lanes(splat(1), lane, 0)
        sums = sums + only * warp_sum(total(x * only))
    return sums


@inline
def warp_max(value: Any) -> Any:
    gap = WARP // 2
    while gap:
        value = max(value, cuda.shfl_xor_sync(EVERY_THREAD, value, gap))
        gap >>= 1
    return value


@inline
def with_scores(peak: Any, powers: Any, scores: Vector) -> tuple[Any, Any]:
    """The largest score and Σ exp(score − largest), brought up to date with one more vector."""
    higher = max(peak, largest(scores))
    return higher, powers * math.exp(peak - higher) + total(exp(scores - higher))


@inline
def warp_scores(peak: Any, powers: Any) -> tuple[Any, Any]:
    """The same two, over the whole warp."""
    highest = warp_max(peak)
    return highest, warp_sum(powers * math.exp(peak - highest))
