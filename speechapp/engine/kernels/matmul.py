"""Matrix products: a loop over tiles, and a store that scales, adds the bias, activates and adds the residual."""

import math

import numpy as np

from speechapp.engine.kernels.activations import activate
from speechapp.engine.kernels.jit import (
    BytePanels,
    Codes,
    Counter,
    Flag,
    FloatPanels,
    Int,
    Kernel,
    OutRows,
    Row,
    Rows,
    Scratch,
    inline,
)
from speechapp.engine.kernels.packing import BLOCK, PANEL, round_up
from speechapp.engine.kernels.targets import TARGET
from speechapp.engine.kernels.threads import claim
from speechapp.engine.kernels.tiles import tile
from speechapp.engine.kernels.vectors import WIDTH, Vector, load, store

TILE_ROWS, TILE_COLUMNS = TARGET.tile_rows, TARGET.tile_columns

# A task is one block of outputs for a band of rows. A full window's 249 frames fit in one band, so the encoder reads
# each weight from memory once; the frontend's thousands of rows go by in bands that stay in the cache.
TALLEST_BAND = 252
TASKS_PER_THREAD = 4  # at least, or the last task leaves the other threads idle for long


def band_height(rows: int, outputs: int, threads: int) -> int:
    bands = math.ceil(TASKS_PER_THREAD * threads / math.ceil(outputs / BLOCK))
    return min(TALLEST_BAND, round_up(max(1, math.ceil(rows / bands)), TILE_ROWS))


@inline
def task_corner(task: int, band: int, out: np.ndarray) -> tuple[int, int]:
    blocks = (out.shape[1] + BLOCK - 1) // BLOCK
    return task // blocks * band, task % blocks * BLOCK


@inline
def multiply_strip(a: np.ndarray, panels: np.ndarray, columns: int, sums: np.ndarray) -> None:
    """sums[:, :columns] = the first TILE_ROWS rows of `a` times the panels."""
    for column in range(0, columns, TILE_COLUMNS):
        tile(a, panels[column // PANEL :], sums[:, column:])


@inline
def finish(y: Vector, out: np.ndarray, column: int, bias: np.ndarray, activation: int, add: bool) -> None:
    y = activate(y + load(bias, column), activation)
    store(out, column, y + load(out, column) if add else y)


@Kernel
def float_product(
    turns: Counter,
    worker: Int,
    x: Rows,
    panels: FloatPanels,
    bias: Row,
    activation: Int,
    add: Flag,
    out: OutRows,
    band: Int,
    scratch: Scratch,
) -> None:
    sums = scratch[worker]
    while True:
        top, left = task_corner(claim(turns), band, out)
        if top >= len(out):
            return
        columns = min(BLOCK, out.shape[1] - left)
        for first in range(top, min(top + band, len(out)), TILE_ROWS):
            multiply_strip(x[first:], panels[left // PANEL :], columns, sums)
            for row in range(first, min(first + TILE_ROWS, len(out))):
                for i in range(0, columns, WIDTH):
                    finish(load(sums[row - first], i), out[row], left + i, bias, activation, add)


@Kernel
def int8_product(
    turns: Counter,
    worker: Int,
    codes: Codes,
    row_scale: Row,
    row_zero: Row,
    panels: BytePanels,
    scale: Row,
    code_sum: Row,
    bias: Row,
    activation: Int,
    add: Flag,
    out: OutRows,
    band: Int,
    scratch: Scratch,
) -> None:
    """Σ (code − zero) × weight = Σ code × weight − zero × Σ weight, so the tile never sees the zero point."""
    sums = scratch[worker]
    while True:
        top, left = task_corner(claim(turns), band, out)
        if top >= len(out):
            return
        columns = min(BLOCK, out.shape[1] - left)
        for first in range(top, min(top + band, len(out)), TILE_ROWS):
            multiply_strip(codes[first:], panels[left // PANEL :], columns, sums)
            for row in range(first, min(first + TILE_ROWS, len(out))):
                for i in range(0, columns, WIDTH):
                    y = load(sums[row - first], i) - row_zero[row] * load(code_sum, left + i)
                    finish(y * (row_scale[row] * load(scale, left + i)), out[row], left + i, bias, activation, add)
