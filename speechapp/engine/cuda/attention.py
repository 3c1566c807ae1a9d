"""Scaled dot-product attention. A block takes a few queries of one head, and its threads regroup for each phase."""

import math

from numba import cuda, float32

from speechapp.engine.cuda.instructions import load_four, row_of
from speechapp.engine.cuda.jit import WARP, Floats, Kernel, Matrix, inline
from speechapp.engine.cuda.rowwise import LARGEST, SUM, across_warp
from speechapp.engine.kernels.jit import Int

QUERIES = 8
THREADS = QUERIES * WARP


@inline
def score(queries: Matrix, keys: Matrix, top: int, left: int, size: int, scores: Matrix, first: int) -> None:
    """A thread to a key."""
    sums = cuda.local.array(QUERIES, float32)
    for key in range(cuda.threadIdx.x, keys.rows, THREADS):
        for query in range(QUERIES):
            sums[query] = 0
        for i in range(left, left + size, 4):
            k = load_four(row_of(keys, key), i)
            for query in range(QUERIES):
                q = load_four(row_of(queries, min(top + query, queries.rows - 1)), i)
                sums[query] += q[0] * k[0] + q[1] * k[1] + q[2] * k[2] + q[3] * k[3]
        scale = float32(1) / math.sqrt(float32(size))
        for query in range(QUERIES):
            row_of(scores, first + query)[key] = sums[query] * scale


@inline
def softmax(scores: Matrix, first: int) -> None:
    """A warp to a query."""
    row, lane = row_of(scores, first + cuda.threadIdx.x // WARP), cuda.threadIdx.x % WARP
    peak, mass = float32(-math.inf), float32(0)
    for key in range(lane, scores.columns, WARP):
        peak = max(peak, row[key])
    peak = across_warp(peak, LARGEST)
    for key in range(lane, scores.columns, WARP):
        mass += math.exp(row[key] - peak)
    scale = float32(1) / across_warp(mass, SUM)
    for key in range(lane, scores.columns, WARP):
        row[key] = math.exp(row[key] - peak) * scale


@inline
def mix(scores: Matrix, first: int, values: Matrix, top: int, left: int, size: int, out: Matrix) -> None:
    """A warp to a query, and a lane to four channels."""
    query, lane = cuda.threadIdx.x // WARP, cuda.threadIdx.x % WARP
    if top + query < out.rows:
        weights, result = row_of(scores, first + query), row_of(out, top + query)
        for i in range(left + 4 * lane, left + size, 4 * WARP):
            a = b = c = d = float32(0)
            for key in range(values.rows):
                weight, v = weights[key], load_four(row_of(values, key), i)
                a, b, c, d = a + weight * v[0], b + weight * v[1], c + weight * v[2], d + weight * v[3]
            result[i], result[i + 1], result[i + 2], result[i + 3] = a, b, c, d


@Kernel
def attend(queries: Floats, keys: Floats, values: Floats, size: Int, scores: Floats, out: Floats) -> None:
    """out = softmax(Q Kᵀ / √size) V for each head. Each block has its own QUERIES rows of `scores`."""
    top, left = cuda.blockIdx.x * QUERIES, cuda.blockIdx.y * size
    first = cuda.blockIdx.y * cuda.gridDim.x * QUERIES + top
    score(queries, keys, top, left, size, scores, first)
    cuda.syncthreads()
    softmax(scores, first)
    cuda.syncthreads()
    mix(scores, first, values, top, left, size, out)
