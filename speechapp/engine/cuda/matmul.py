"""Matrix products, on weights as they are packed for the CPU.

A window has too few frames to keep a card busy with large tiles. So a block takes a small tile of the result, and its
threads share out the inputs; their partial sums meet in shared memory.
"""

from numba import cuda, float32, int32

from speechapp.engine.cuda.activations import activate
from speechapp.engine.cuda.instructions import load_four, multiply_add, row_of
from speechapp.engine.cuda.jit import Floats, Kernel, Matrix, Words, inline
from speechapp.engine.kernels.jit import Flag, Int
from speechapp.engine.kernels.packing import PANEL, RUN

FLOAT_ROWS = 8  # a float32 tile is these rows of one panel
MOST_SHARES = 32

TILE = 32  # an int8 tile's rows, and its outputs: 4 × 4 of the tensor cores' 8 × 8 products
SPREAD = TILE + 1  # a spare column spreads a tile's rows over the banks of shared memory
WARPS = 4
STEP = 4 * RUN  # the inputs that a warp takes at a time: one run for each lane of four


@inline
def finish(y: float, out: Matrix, row: int, column: int, bias: Matrix, activation: int, add: bool) -> None:
    y = activate(y + row_of(bias, 0)[column], activation)
    result = row_of(out, row)
    result[column] = y + result[column] if add else y


@Kernel
def float_product(x: Floats, panels: Floats, bias: Floats, activation: Int, add: Flag, out: Floats) -> None:
    """A thread has one output of every row, and one share of the inputs."""
    output, share, shares = cuda.threadIdx.x, cuda.threadIdx.y, cuda.blockDim.y
    top, panel = cuda.blockIdx.x * FLOAT_ROWS, cuda.blockIdx.y
    sums = cuda.local.array(FLOAT_ROWS, float32)
    for row in range(FLOAT_ROWS):
        sums[row] = 0
    i = share
    while i < x.columns:
        weight = row_of(panels, panel)[i * PANEL + output]
        for row in range(FLOAT_ROWS):
            sums[row] += row_of(x, min(top + row, x.rows - 1))[i] * weight
        i += shares

    partial = cuda.shared.array((MOST_SHARES, FLOAT_ROWS, PANEL), float32)
    for row in range(FLOAT_ROWS):
        partial[share, row, output] = sums[row]
    cuda.syncthreads()
    for row in range(share, FLOAT_ROWS, shares):
        if top + row < out.rows and panel * PANEL + output < out.columns:
            y = float32(0)
            for other in range(shares):
                y += partial[other, row, output]
            finish(y, out, top + row, panel * PANEL + output, bias, activation, add)


@Kernel
def int8_product(
    codes: Words,
    row_scales: Floats,
    panels: Words,
    scale: Floats,
    code_sum: Floats,
    bias: Floats,
    activation: Int,
    add: Flag,
    out: Floats,
) -> None:
    """Every load is 16 bytes, straight into the registers that the tensor cores read.

    That works because a sum's terms, and a tile's outputs, may come in any order. Lane 4g + t brings run t of the step:
    for rows g, g + 8, g + 16 and g + 24, and for outputs 4g to 4g + 3, which count as column g of four products.
    """
    lane, warp = cuda.threadIdx.x, cuda.threadIdx.y
    g, t = lane // 4, lane % 4
    top, left = cuda.blockIdx.x * TILE, cuda.blockIdx.y * TILE
    panel, runs = row_of(panels, (left + 4 * g) // PANEL), panels.columns // (4 * PANEL)
    sums = cuda.local.array((4, 4, 2), int32)
    for m in range(4):
        for n in range(4):
            sums[m, n, 0] = sums[m, n, 1] = 0
    for first_run in range(4 * warp, runs, 4 * WARPS):
        run = first_run + t
        start = min(run, runs - 1) * 4 * PANEL + 4 * g % PANEL  # past the last run, codes are 0 and any weights will do
        inputs, weights = cuda.local.array((4, 4), int32), cuda.local.array((4, 4), int32)
        for i in range(4):
            row = row_of(codes, min(top + 8 * i + g, codes.rows - 1))
            inputs[i, 0], inputs[i, 1], inputs[i, 2], inputs[i, 3] = load_four(row, 4 * run)
            weights[i, 0], weights[i, 1], weights[i, 2], weights[i, 3] = load_four(panel, start + i * PANEL)
        for i in range(4):
            for m in range(4):
                for n in range(4):
                    sums[m, n, 0], sums[m, n, 1] = multiply_add(
                        inputs[m, i], weights[i, n], sums[m, n, 0], sums[m, n, 1]
                    )

    partial = cuda.shared.array((WARPS, TILE, SPREAD), int32)
    for m in range(4):
        for n in range(4):
            partial[warp, 8 * m + g, 8 * t + n] = sums[m, n, 0]
            partial[warp, 8 * m + g, 8 * t + n + 4] = sums[m, n, 1]
    cuda.syncthreads()
    column = left + lane
    for i in range(warp, TILE, WARPS):
        if top + i < out.rows and column < out.columns:
            total = 0
            for other in range(WARPS):
                total += partial[other, i, lane]
            row_scale, zero = row_of(row_scales, top + i)[0], row_of(row_scales, top + i)[1]
            y = (float32(total) - zero * row_of(code_sum, 0)[column]) * (row_scale * row_of(scale, 0)[column])
            finish(y, out, top + i, column, bias, activation, add)
