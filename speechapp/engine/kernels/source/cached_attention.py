"""A decoder's attention: a few queries, each over keys and values in a `KeyValueCache`."""

from typing import Annotated, Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from speechapp.engine.kernels.cached_attention import HEAD_SIZE, KEYS, VALUES
from speechapp.engine.kernels.source.rowwise import ROWS_PER_TASK, exponentiate_row
from speechapp.engine.kernels.source.signatures import Claims, Indices, OutImages, OutRows, Rows, array, inline
from speechapp.engine.kernels.source.tasks import share
from speechapp.engine.kernels.source.vectors import (
    FLOATS,
    I8,
    ROUNDER,
    VECTOR,
    WIDTH,
    absolute,
    largest,
    load,
    maximum,
    prefetch,
    splat,
    square_root,
    store,
    store_bytes,
    total,
)

POSITIONS_AHEAD = 32  # are prefetched: about the wait for memory

ByteEntries = Annotated[np.ndarray, array(np.int8, 5, is_written=True)]
FloatEntries = Annotated[np.ndarray, array(np.float32, 5, is_written=True)]
Scales = Annotated[np.ndarray, array(np.float32, 4, is_written=True)]


@intrinsic
def load_entry(typing: Any, entry: Any, start: Any) -> Any:
    """entry[start : start + WIDTH] as floats, from floats or from signed bytes."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        stored = FLOATS if entry.dtype == types.float32 else ir.VectorType(I8, WIDTH)
        address = builder.gep(context.make_array(entry)(context, builder, arguments[0]).data, [arguments[1]])
        loaded = builder.load(builder.bitcast(address, stored.as_pointer()), align=1)
        return loaded if stored == FLOATS else builder.sitofp(loaded, FLOATS)

    return VECTOR(entry, types.int64), generate


@inline
def write_bytes(x: np.ndarray, entry: np.ndarray) -> float:
    peaks = splat(1e-20)
    for i in range(0, HEAD_SIZE, WIDTH):
        peaks = maximum(peaks, absolute(load(x, i)))
    scale = largest(peaks) / np.float32(127)
    for i in range(0, HEAD_SIZE, WIDTH):
        store_bytes(entry, i, load(x, i) * (1 / scale) + ROUNDER)
    return scale


@inline
def attend_head(
    query: np.ndarray, entries: np.ndarray, scales: np.ndarray, first: int, weights: np.ndarray, out: np.ndarray
) -> None:
    """One query, over as many positions from `first` on as there are `weights`."""
    keys, values = entries[KEYS, first:], entries[VALUES, first:]
    key_scales, value_scales = scales[KEYS, first:], scales[VALUES, first:]
    temper = np.float32(1 / square_root(len(query)))
    for position in range(len(weights)):
        key, sums = keys[position], splat(0)
        prefetch(key, POSITIONS_AHEAD * HEAD_SIZE)
        for i in range(0, HEAD_SIZE, WIDTH):
            sums += load(query, i) * load_entry(key, i)
        weights[position] = total(sums) * (key_scales[position] * temper)
    _, mass = exponentiate_row(weights, weights)
    for i in range(0, len(weights), WIDTH):
        store(weights, i, load(weights, i) * (1 / mass))
    for i in range(0, HEAD_SIZE, WIDTH):
        sums = splat(0)
        for position in range(len(weights)):
            prefetch(values[position], POSITIONS_AHEAD * HEAD_SIZE)
            sums += load_entry(values[position], i) * (weights[position] * value_scales[position])
        store(out, i, sums)


@inline
def attend_task(
    task: int,
    queries: np.ndarray,
    entries: np.ndarray,
    scales: np.ndarray,
    spans: tuple[np.ndarray, np.ndarray, np.ndarray],
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Neighbouring tasks share a head, so the rows of one prompt find its keys in the core's cache."""
    head, row = task // len(queries), task % len(queries)
    size = queries.shape[1] // entries.shape[1]
    sequence, first, stop = spans[0][row], spans[1][row], spans[2][row]
    left, right = head * size, (head + 1) * size
    cached = entries[sequence, head], scales[sequence, head]
    attend_head(queries[row, left:right], *cached, first, weights[row, head, first:stop], out[row, left:right])


def write_int8(
    claims: Claims, x: Rows, sequences: Indices, positions: Indices, entries: ByteEntries, scales: Scales
) -> None:
    """A row of `x` is a position's keys, and then its values."""
    heads = entries.shape[1]
    size = x.shape[1] // (2 * heads)
    for row in share(claims, len(x), ROWS_PER_TASK):
        for part in range(2 * heads):
            place = (sequences[row], part % heads, part // heads, positions[row])
            scales[place] = write_bytes(x[row, part * size : (part + 1) * size], entries[place])


def write_float(
    claims: Claims, x: Rows, sequences: Indices, positions: Indices, entries: FloatEntries, scales: Scales
) -> None:
    heads = entries.shape[1]
    size = x.shape[1] // (2 * heads)
    for row in share(claims, len(x), ROWS_PER_TASK):
        for part in range(2 * heads):
            place = (sequences[row], part % heads, part // heads, positions[row])
            scales[place] = 1
            for i in range(0, HEAD_SIZE, WIDTH):
                store(entries[place], i, load(x[row, part * size : (part + 1) * size], i))


def attend_int8(
    claims: Claims,
    queries: Rows,
    entries: ByteEntries,
    scales: Scales,
    sequences: Indices,
    first: Indices,
    stop: Indices,
    weights: OutImages,
    out: OutRows,
) -> None:
    for task in share(claims, len(queries) * entries.shape[1], 1):
        attend_task(task, queries, entries, scales, (sequences, first, stop), weights, out)


def attend_float(
    claims: Claims,
    queries: Rows,
    entries: FloatEntries,
    scales: Scales,
    sequences: Indices,
    first: Indices,
    stop: Indices,
    weights: OutImages,
    out: OutRows,
) -> None:
    for task in share(claims, len(queries) * entries.shape[1], 1):
        attend_task(task, queries, entries, scales, (sequences, first, stop), weights, out)
