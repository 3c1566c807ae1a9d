"""What attention does between its matrix products, and a decoder's attention to its cache."""

import math

import numpy as np

from speechapp.engine.cuda import VECTOR
from speechapp.engine.cuda.source.vectors import exp, first_lanes, load, load_unaligned, splat, store, total
from speechapp.engine.cuda.source.warps import (
    HIDDEN,
    Array,
    Vector,
    inline,
    own_values,
    own_vectors,
    task,
    thread,
    warp_max,
    warp_scores,
    warp_sum,
    warp_vector_sum,
    with_scores,
)


@inline
def whole_scores(scores: Array, by_distance: Array, bias: Array, index: tuple[int, int, int, int], keys: int) -> Vector:
    head, window, query, key = index
    whole = load(scores, index)
    if by_distance.shape[3]:
        column = scores.shape[3] - 1 - query + key
        whole = whole + load_unaligned(by_distance, (head, window, query, column))
        whole = whole + load_unaligned(bias, (head, column))
    return first_lanes(whole, keys - key, HIDDEN)


def softmax(scores: Array, by_distance: Array, bias: Array, lengths: Array, out: Array) -> None:
    """Over the last axis of [head, window, query, key]. Keys past a window's length get 0.

    Unless it is empty, `by_distance` and its `bias` are added: column c is for a key so far back as frames − 1 − c.
    """
    query, window, head = task()
    if query < out.shape[2]:
        keys, peak, powers = lengths[window], HIDDEN, np.float32(0)
        for key in own_vectors(keys):
            whole = whole_scores(scores, by_distance, bias, (head, window, query, key), keys)
            peak, powers = with_scores(peak, powers, whole)
        peak, powers = warp_scores(peak, powers)
        for key in own_vectors(out.shape[3]):
            index = (head, window, query, key)
            store(out, index, exp(whole_scores(scores, by_distance, bias, index, keys) - peak) / powers)


def write_cache(x: Array, sequences: Array, positions: Array, cache: Array) -> None:
    """Each row of `x` goes to its place in [sequence, position, keys and values]."""
    row = task()[0]
    if row < len(x):
        for i in own_vectors(x.shape[1]):
            store(cache, (sequences[row], positions[row], i), load(x, (row, i)))


def attend_to_cache(
    queries: Array, cache: Array, sequences: Array, first: Array, stop: Array, weights: Array, out: Array
) -> None:
    """Each of [row, head, size] attends to its sequence from `first` to `stop`. `weights` is [row, head, position].

    The threads take the positions in turn, and each reads back only the weights that it wrote.
    """
    row, head, _ = task()
    if row < len(queries):
        sequence, start, end, size = sequences[row], first[row], stop[row], queries.shape[2]
        keys, values = head * size, (queries.shape[1] + head) * size
        peak, powers, scale = HIDDEN, np.float32(0), np.float32(1) / math.sqrt(np.float32(size))
        for position in own_values(weights.shape[2]):
            score = HIDDEN
            if start <= position < end:
                sums = splat(0)
                for i in range(0, size, VECTOR):
                    sums = sums + load(queries, (row, head, i)) * load(cache, (sequence, position, keys + i))
                score = total(sums) * scale
            weights[row, head, position], peak = score, max(peak, score)
        peak = warp_max(peak)
        for position in own_values(end):
            powers += math.exp(weights[row, head, position] - peak)
        powers = warp_sum(powers)
        for position in own_values(weights.shape[2]):
            weights[row, head, position] = math.exp(weights[row, head, position] - peak) / powers
        for i in range(0, size, VECTOR):
            sums = splat(0)
            for position in own_values(end):
                if position >= start:
                    sums = sums + weights[row, head, position] * load(cache, (sequence, position, values + i))
            sums = warp_vector_sum(sums)
            if thread() == 0:
                store(out, (row, head, i), sums)


def mean_of_heads(weights: Array, out: Array) -> None:
    """From [row, head, position] to [row, position]."""
    row = task()[0]
    if row < len(out):
        for position in own_vectors(out.shape[1]):
            sums = splat(0)
            for head in range(weights.shape[1]):
                sums = sums + load(weights, (row, head, position))
            store(out, (row, position), sums / weights.shape[1])
