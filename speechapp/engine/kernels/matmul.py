"""Matrix products: a loop over tiles, and a store that scales, adds the bias, activates and adds the residual."""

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
from speechapp.engine.kernels.packing import BLOCK, PANEL
from speechapp.engine.kernels.targets import TARGET
from speechapp.engine.kernels.threads import claim
from speechapp.engine.kernels.tiles import STEP_BYTES, prefetch, tile
from speechapp.engine.kernels.vectors import WIDTH, Vector, load, store

TILE_ROWS, TILE_COLUMNS = TARGET.tile_rows, TARGET.tile_columns

# A task is one block of outputs for a band of rows. A full window's 249 frames fit in one band, so the encoder reads
# each weight from memory once; the frontend's thousands of rows go by in bands that stay in the cache.
BAND = 42 * 6


@inline
def task_corner(task: int, out: np.ndarray) -> tuple[int, int]:
    blocks = (out.shape[1] + BLOCK - 1) // BLOCK
    return task // blocks * BAND, task % blocks * BLOCK


@inline
def multiply_strip(a: np.ndarray, panels: np.ndarray, columns: int, sums: np.ndarray) -> None:
    """sums[:, :columns] = the first TILE_ROWS rows of `a` times the panels."""
    for column in range(0, columns, TILE_COLUMNS):
        tile(a, panels[column // PANEL :], sums[:, column:])


@inline
def prefetch_ahead(panels: np.ndarray, left: int, strip: int, strips: int) -> None:
    """Ask for a strip's share of the block of weights at `left`, so that it is in the cache when its turn comes."""
    lines = BLOCK // PANEL * panels.shape[1]
    for line in range(strip * lines // strips, (strip + 1) * lines // strips):
        prefetch(panels, left // PANEL * panels.strides[0] + line * STEP_BYTES)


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
    scratch: Scratch,
) -> None:
    sums = scratch[worker]
    while True:
        top, left = task_corner(claim(turns), out)
        if top >= len(out):
            return
        columns = min(BLOCK, out.shape[1] - left)
        for first in range(top, min(top + BAND, len(out)), TILE_ROWS):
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
    scratch: Scratch,
) -> None:
    """Σ (code − zero) × weight = Σ code × weight − zero × Σ weight, so the tile never sees the zero point."""
    sums, threads = scratch[worker], len(scratch)
    while True:
        top, left = task_corner(claim(turns), out)
        if top >= len(out):
            return
        columns = min(BLOCK, out.shape[1] - left)
        strips = (min(BAND, len(out) - top) + TILE_ROWS - 1) // TILE_ROWS
        for strip in range(strips):
            first = top + strip * TILE_ROWS
            prefetch_ahead(panels, left + threads * BLOCK, strip, strips)  # threads take turns, more often than not
            multiply_strip(codes[first:], panels[left // PANEL :], columns, sums)
            for row in range(first, min(first + TILE_ROWS, len(out))):
                for i in range(0, columns, WIDTH):
                    y = load(sums[row - first], i) - row_zero[row] * load(code_sum, left + i)
                    finish(y * (row_scale[row] * load(scale, left + i)), out[row], left + i, bias, activation, add)
