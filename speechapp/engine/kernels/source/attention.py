"""Scaled dot-product attention, a head's band of queries to a task. Only a few queries' scores exist at a time.

With a `limit`, queries, keys and values are rounded to whole numbers within it, and the softmax to 15 bits. Two of
those share the place of one float, and one instruction multiplies both. With a limit of 0, all stays in float32.
"""

import numpy as np

from speechapp.engine.kernels.cached_attention import KEYS, VALUES
from speechapp.engine.kernels.packing import PANEL
from speechapp.engine.kernels.source.exponentials import LOG2_E, exp2
from speechapp.engine.kernels.source.matmul import TILE_COLUMNS, TILE_ROWS, prefetch_rows
from speechapp.engine.kernels.source.signatures import (
    Claims,
    HeadPanels,
    Images,
    Int,
    OutHeadPanels,
    OutImages,
    OutRows,
    Row,
    Rows,
    Scratch,
    inline,
)
from speechapp.engine.kernels.source.tasks import share
from speechapp.engine.kernels.source.tiles import pair_tile, tile
from speechapp.engine.kernels.source.vectors import (
    ROUNDER,
    WIDTH,
    Vector,
    absolute,
    from_integers,
    in_pairs,
    largest,
    load,
    maximum,
    splat,
    square_root,
    store,
    store_halves,
    total,
    within,
)

AHEAD = 8  # rows: about the wait for one to arrive
CERTAIN = 32767  # what a probability of 1 is rounded to


@inline
def step_for(x: np.ndarray, limit: int) -> float:
    """The finest at which the rows' values, rounded, stay within the limit."""
    peaks = splat(1e-20)
    for row in range(len(x)):
        prefetch_rows(x[row + AHEAD : row + AHEAD + 1])
        for i in range(0, x.shape[1], WIDTH):
            peaks = maximum(peaks, absolute(load(x[row], i)))
    return largest(peaks) / np.float32(limit)


@inline
def write_operand(x: np.ndarray, factor: float, limit: int, out: np.ndarray) -> None:
    """x × factor, as the tile reads it. `out` may be `x`."""
    for i in range(0, len(x), WIDTH):
        if limit:
            store_halves(out, i // 2, load(x, i) * factor + ROUNDER)
        else:
            store(out, i, load(x, i) * factor)


@inline
def read_sums(sums: np.ndarray, start: int, limit: int) -> Vector:
    return from_integers(load(sums, start)) if limit else load(sums, start)


@inline
def multiply(a: np.ndarray, weights: np.ndarray, columns: int, limit: int, sums: np.ndarray) -> None:
    for column in range(0, columns, TILE_COLUMNS):
        if limit:
            pair_tile(a, weights, column, sums[:, column:], (0, 0))
        else:
            tile(a, weights, column, sums[:, column:], (0, 0))


def pack_heads(
    claims: Claims,
    keys: Rows,
    values: Rows,
    limit: Int,
    key_panels: OutHeadPanels,
    value_rows: OutImages,
    steps: OutRows,
    scratch: Scratch,
) -> None:
    """Lay out each head's keys and values as the weights of two products: scores = Q Kᵀ, then mix = scores V."""
    count, size = len(keys), keys.shape[1] // len(steps)
    for task in share(claims, 2 * len(steps), 1):
        head, part = task // 2, task % 2
        x = (keys if part == KEYS else values)[:, head * size : (head + 1) * size]
        steps[head, part] = step_for(x, limit) if limit else np.float32(1)
        factor = np.float32(1) / steps[head, part]
        if part == KEYS:
            for position in range(key_panels.shape[1] * PANEL):  # spare columns repeat the last key, and are not read
                write_operand(x[min(position, count - 1)], factor, limit, scratch[0])
                column = key_panels[head, position // PANEL, :, position % PANEL]
                for i in range(len(column)):
                    column[i] = scratch[0, i]
            continue
        for row in range(value_rows.shape[1]):
            for i in range(0, value_rows.shape[2], WIDTH):
                if limit:  # after an odd count comes a probability of 0
                    even, odd = load(x[2 * row], i), load(x[min(2 * row + 1, count - 1)], i)
                    store(value_rows[head, row], i, in_pairs(even * factor + ROUNDER, odd * factor + ROUNDER))
                else:
                    store(value_rows[head, row], i, load(x[row], i))


@inline
def softmax(scores: np.ndarray, count: int, peak: float, limit: int) -> None:
    """In place, as the tile reads it. The row goes on with −inf to the end of a vector."""
    sums = splat(0)
    for i in range(0, count, WIDTH):
        power = exp2((load(scores, i) - peak) * LOG2_E)
        store(scores, i, power)
        sums += power
    whole = (count + WIDTH - 1) // WIDTH * WIDTH
    write_operand(scores[:whole], np.float32(CERTAIN if limit else 1) / total(sums), limit, scores)


def attend(
    claims: Claims,
    queries: Rows,
    key_panels: HeadPanels,
    value_rows: Images,
    steps: Rows,
    count: Int,
    limit: Int,
    band: Int,
    mask: Rows,
    position_panels: HeadPanels,
    position_steps: Row,
    position_bias: Rows,
    out: OutRows,
    strip: Scratch,
    scores: Scratch,
    sums: Scratch,
) -> None:
    """out = softmax(Q Kᵀ / √d + position scores + mask) V for each head. The mask and the positions may be empty.

    Query i meets its keys at consecutive distances, one place earlier than query i − 1 does. So one product gives the
    position scores of a whole strip of queries, and each row reads its own slice of it: nothing is skewed or copied.
    """
    size, bands = queries.shape[1] // len(steps), (len(queries) + band - 1) // band
    temper, has_positions = np.float32(1 / square_root(size)), len(position_panels) > 0
    for task in share(claims, len(steps) * bands, 1):
        head, top = task // bands, task % bands * band
        own_queries, own_out = queries[:, head * size : (head + 1) * size], out[:, head * size : (head + 1) * size]
        for first in range(top, min(top + band, len(queries)), TILE_ROWS):
            rows = min(TILE_ROWS, len(queries) - first)
            prefetch_rows(own_queries[first + TILE_ROWS : first + 2 * TILE_ROWS])
            prefetch_rows(own_out[first : first + rows])
            query_step = step_for(own_queries[first : first + rows], limit) if limit else np.float32(1)
            for row in range(rows):
                write_operand(own_queries[first + row], np.float32(1) / query_step, limit, strip[row])
            multiply(strip[:rows], key_panels[head], count, limit, scores)
            own = position_bias.shape[1] // 2 - first  # where the distance from the strip's first query to key 0 lies
            start = (own - rows + 1) // PANEL * PANEL
            if has_positions:
                multiply(strip[:rows], position_panels[head, start // PANEL :], own + count - start, limit, sums)
            for row in range(rows):
                peaks = splat(-np.inf)
                for i in range(0, count, WIDTH):
                    y = read_sums(scores[row], i, limit) * (query_step * steps[head, KEYS] * temper)
                    if has_positions:
                        y += read_sums(sums[row], own - row - start + i, limit) * (query_step * position_steps[head])
                        y += load(position_bias[head], own - row + i)
                    if len(mask) > 0:
                        y += load(mask[first + row], i)
                    if count - i < WIDTH:
                        y = within(y, count - i, -np.inf)
                    store(scores[row], i, y)
                    peaks = maximum(peaks, y)
                softmax(scores[row], count, largest(peaks), limit)
            multiply(scores[:rows], value_rows[head], size, limit, sums)
            for row in range(rows):
                for i in range(0, size, WIDTH):
                    mix = read_sums(sums[row], i, limit)
                    store(own_out[first + row], i, mix * (steps[head, VALUES] / np.float32(CERTAIN if limit else 1)))
