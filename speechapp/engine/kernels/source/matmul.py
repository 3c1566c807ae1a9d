"""Matrix products: a loop over tiles, and a store that scales, adds the bias, activates and adds the residual."""

import numpy as np

from speechapp.engine.kernels.packing import BLOCK, PANEL
from speechapp.engine.kernels.source.exponentials import activate
from speechapp.engine.kernels.source.signatures import (
    BytePanels,
    Claims,
    Codes,
    FloatPanels,
    Int,
    OutRows,
    Row,
    Rows,
    Scratch,
    inline,
)
from speechapp.engine.kernels.source.tasks import address, share
from speechapp.engine.kernels.source.tiles import half_tile, row_tile, tile
from speechapp.engine.kernels.source.vectors import LINE, WIDTH, Vector, from_integers, load, prefetch, store
from speechapp.engine.kernels.targets import TARGET

TILE_ROWS, TILE_COLUMNS = TARGET.tile_rows, TARGET.tile_columns

FEWEST_PARTS = 4  # a tile prefetches at most one line for each four that it reads


@inline
def task_count(band: int, out: np.ndarray) -> int:
    """A task is one block of outputs for a band of rows."""
    return (len(out) + band - 1) // band * ((out.shape[1] + BLOCK - 1) // BLOCK)


@inline
def task_corner(task: int, band: int, out: np.ndarray) -> tuple[int, int]:
    blocks = (out.shape[1] + BLOCK - 1) // BLOCK
    return task // blocks * band, task % blocks * BLOCK


@inline
def prefetch_rows(x: np.ndarray) -> None:
    """A block's rows lie pages apart, where the CPU does not foresee them, and often in another core's cache."""
    for row in range(len(x)):
        for i in range(0, x.shape[1], LINE):
            prefetch(x[row], i)


@inline
def finish(y: Vector, out: np.ndarray, column: int, activation: int, add: int) -> None:
    store(out, column, activate(y + load(out, column) if add else y, activation))


@inline
def finish_int8(
    sums: np.ndarray,
    rows: tuple[int, int],
    columns: tuple[int, int],
    row_scale: np.ndarray,
    row_zero: np.ndarray,
    scale: np.ndarray,
    code_sum: np.ndarray,
    bias: np.ndarray,
    activation: int,
    add: int,
    out: np.ndarray,
) -> None:
    """From the integers in the corner of `sums` to a range of rows and columns of `out`.

    Σ (code − zero) × weight = Σ code × weight − zero × Σ weight, so a tile never sees the zero point.
    """
    for column in range(columns[0], columns[1], WIDTH):
        scales, code_sums, biases = load(scale, column), load(code_sum, column), load(bias, column)
        for row in range(*rows):
            y = from_integers(load(sums[row - rows[0]], column - columns[0])) - row_zero[row] * code_sums
            finish(y * (row_scale[row] * scales) + biases, out[row], column, activation, add)


def float_product(
    claims: Claims,
    x: Rows,
    panels: FloatPanels,
    bias: Row,
    activation: Int,
    add: Int,
    out: OutRows,
    band: Int,
    sums: Scratch,
) -> None:
    for task in share(claims, task_count(band, out), 1):
        top, left = task_corner(task, band, out)
        columns = min(BLOCK, out.shape[1] - left)
        for first in range(top, min(top + band, len(out)), TILE_ROWS):
            prefetch_rows(out[first : first + TILE_ROWS, left : left + columns])
            for column in range(0, columns, TILE_COLUMNS):
                if len(out) - first == 1:
                    row_tile(x[first:], panels, left + column, sums[:, column:], (0, 0))
                else:
                    tile(x[first:], panels, left + column, sums[:, column:], (0, 0))
            for row in range(first, min(first + TILE_ROWS, len(out))):
                for i in range(0, columns, WIDTH):
                    finish(load(sums[row - first], i) + load(bias, left + i), out[row], left + i, activation, add)


def int8_product(
    claims: Claims,
    codes: Codes,
    row_scale: Row,
    row_zero: Row,
    panels: BytePanels,
    scale: Row,
    code_sum: Row,
    bias: Row,
    activation: Int,
    add: Int,
    out: OutRows,
    band: Int,
    sums: Scratch,
) -> None:
    terms = (row_scale, row_zero, scale, code_sum, bias, activation, add, out)
    for task in share(claims, task_count(band, out), 1):
        top, left = task_corner(task, band, out)
        columns = min(BLOCK, out.shape[1] - left)
        bottom = min(top + band, len(out))
        # Each strip prefetches its share of the next block's weights, so that they arrive from memory during this one.
        block_bytes = BLOCK // PANEL * panels.strides[0]
        part = block_bytes // max(FEWEST_PARTS, (bottom - top + TILE_ROWS - 1) // TILE_ROWS)
        for first in range(top, bottom, TILE_ROWS):
            prefetch_rows(out[first : first + TILE_ROWS, left : left + columns])
            coming = address(panels[left // PANEL]) + block_bytes + (first - top) // TILE_ROWS * part
            for column in range(0, columns, TILE_COLUMNS):
                ahead = (coming + column * part // BLOCK, TILE_COLUMNS * part // BLOCK)
                if bottom - first == 1:
                    row_tile(codes[first:], panels, left + column, sums[:, column:], ahead)
                elif bottom - first <= TILE_ROWS // 2:
                    half_tile(codes[first:], panels, left + column, sums[:, column:], ahead)
                else:
                    tile(codes[first:], panels, left + column, sums[:, column:], ahead)
            finish_int8(sums, (first, min(first + TILE_ROWS, len(out))), (left, left + columns), *terms)
