"""Greedy decoding's steps, for a batch. Each leaves on the GPU all that the next one needs."""

import math
from typing import Any

import numpy as np

from speechapp.engine.cuda import VECTOR
from speechapp.engine.cuda.source.activations import sigmoid, tanh
from speechapp.engine.cuda.source.vectors import at_least, first_lanes, load, store
from speechapp.engine.cuda.source.warps import (
    HIDDEN,
    Array,
    inline,
    own_values,
    own_vectors,
    task,
    thread,
    warp_max,
    warp_scores,
    with_scores,
)


@inline
def best_column(logits: Array, bias: Array, row: int, first: int, stop: int) -> int:
    best = first
    for column in range(first + 1, stop):
        if logits[row, column] + bias[row, column] > logits[row, best] + bias[row, best]:
            best = column
    return best


@inline
def best_token(logits: Array, bias: Array, row: int, tokens: int) -> tuple[int, Any]:
    """The first with the highest score, and one over its probability. The whole warp must call this."""
    peak, powers, place = HIDDEN, np.float32(0), 0
    for i in own_vectors(tokens):
        before, scores = peak, first_lanes(load(logits, (row, i)) + load(bias, (row, i)), tokens - i, HIDDEN)
        peak, powers = with_scores(peak, powers, scores)
        if peak > before:
            place = i
    highest, powers = warp_scores(peak, powers)
    place = -int(warp_max(np.float32(-place if peak == highest else 1 - tokens)))
    return best_column(logits, bias, row, place, min(place + VECTOR, tokens)), powers


def lstm_cell(gates: Array, bias: Array, spoke: Array, cell: Array, hidden: Array) -> None:
    """Advances the rows that have just taken a token. The gates are input, forget, candidate and output."""
    row, width = task()[0], cell.shape[1]
    if row < len(cell) and spoke[row]:
        for i in own_vectors(width):
            admit = sigmoid(load(gates, (row, i)) + load(bias, (i,)))
            keep = sigmoid(load(gates, (row, width + i)) + load(bias, (width + i,)))
            candidate = tanh(load(gates, (row, 2 * width + i)) + load(bias, (2 * width + i,)))
            show = sigmoid(load(gates, (row, 3 * width + i)) + load(bias, (3 * width + i,)))
            state = keep * load(cell, (row, i)) + admit * candidate
            store(cell, (row, i), state)
            store(hidden, (row, i), show * tanh(state))


def join(frames: Array, at: Array, prediction: Array, bias: Array, out: Array) -> None:
    """ReLU(each window's present frame + its prediction)."""
    row = task()[0]
    if row < len(out):
        frame = min(at[row], frames.shape[1] - 1)
        for i in own_vectors(out.shape[1]):
            joined = load(frames, (row, frame, i)) + load(prediction, (row, i)) + load(bias, (i,))
            store(out, (row, i), at_least(joined, 0))


def transducer_step(
    logits: Array,
    bias: Array,
    embedding: Array,
    durations: Array,
    blank: int,
    most_per_frame: int,
    lengths: Array,
    progress: Array,
    found: Array,
    inputs: Array,
) -> None:
    """Each window that has frames left takes its best token and duration. A token's embedding goes to `inputs`.

    The rows of `progress` are the frame, the steps taken on it, the tokens found, and whether this step found one.
    `found[token, window]` gets the token, its frame, its duration and its probability.
    """
    row, tokens = task()[0], len(embedding)
    if row >= len(logits):
        return
    frame = progress[0, row]
    if frame >= lengths[row]:
        progress[3, row] = 0
        return
    token, powers = best_token(logits, bias, row, tokens)
    for i in own_vectors(inputs.shape[1]):
        store(inputs, (row, i), load(embedding, (token, i)))
    if thread() == 0:
        duration = durations[best_column(logits, bias, row, tokens, tokens + len(durations)) - tokens]
        steps, count, spoke = progress[1, row] + 1, progress[2, row], token != blank
        if spoke:
            found[count, row, 0], found[count, row, 1], found[count, row, 2] = token, frame, duration
            found[count, row, 3] = np.float32(1) / powers
            count += 1
        if duration or not spoke or steps == most_per_frame:
            frame, steps = frame + max(1, duration), 0
        progress[0, row], progress[1, row], progress[2, row], progress[3, row] = frame, steps, count, spoke


def embed(tokens: Array, positions: Array, embedding: Array, position_embedding: Array, out: Array) -> None:
    """The embedding is an output layer's weights, transposed, so its rows are not dense."""
    row = task()[0]
    if row < len(out):
        for i in own_values(out.shape[1]):
            out[row, i] = np.float32(embedding[tokens[row], i]) + position_embedding[positions[row], i]


def next_token(logits: Array, bias: Array, tokens: Array, positions: Array, stops: Array, found: Array) -> None:
    """Each row takes its best token, and moves on by a position. `found[row]` gets it and its log-probability."""
    row = task()[0]
    if row < len(logits):
        token, powers = best_token(logits, bias, row, logits.shape[1])
        if thread() == 0:
            tokens[row], found[row, 0], found[row, 1] = token, token, -math.log(powers)
            positions[row] += 1
            stops[row] += 1
