"""What each CUDA kernel computes, in NumPy. Each takes its kernel's arguments, and writes what that writes."""

import numpy as np
import scipy.special

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Norm
from tests.kernels import twins as cpu


def activated(x, activation):
    return x * (1 + scipy.special.erf(x / 2**0.5)) / 2 if activation == Activation.GELU else cpu.activate(x, activation)


def floats(x):
    return x.astype(np.float32)


def copy(x, out):
    out[:] = x


def add(x, out):
    out[:] = floats(out) + x


def activate(bias, activation, out):
    out[:] = activated(floats(out) + bias[: out.shape[1]], activation)


def normalise(x, gain, bias, epsilon, activation, out):
    out[:] = activated(cpu.layer_norm(floats(x), Norm(gain, bias, epsilon)), activation)


def gated_linear_unit(values, gates, out):
    out[:] = floats(values) * cpu.sigmoid(gates)


def depthwise(x, lengths, taps, bias, stride, top, activation, out):
    height, width = taps.shape[1:3]
    for window, length in enumerate(lengths):
        margins = ((height, height + stride * out.shape[1]), (width // 2, width), (0, 0))
        padded, sums = np.pad(floats(x[window, :length]), margins), bias[window]
        for i, j in np.ndindex(height, width):
            seen = padded[height + top + i :: stride, j::stride][: out.shape[1], : out.shape[2]]
            sums = sums + seen * taps[window, i, j]
        out[window] = activated(sums, activation)


def unfold(x, lengths, stride, top, out):
    rows = top + stride * np.arange(out.shape[1])[:, None] + np.arange(out.shape[2])
    for window, length in enumerate(lengths):
        out[window] = np.where(((rows >= 0) & (rows < length))[..., None], x[window, rows.clip(0, length - 1)], 0)


def softmax(scores, by_distance, bias, lengths, out):
    places = np.arange(frames := scores.shape[3])
    if by_distance.shape[3]:
        columns = frames - 1 - (places[:, None] - places)
        scores = scores + by_distance[:, :, places[:, None], columns] + bias[:, None, columns]
    out[:] = scipy.special.softmax(np.where(places < lengths[:, None, None], scores, -np.inf), axis=-1)


def write_cache(x, sequences, positions, cache):
    cache[sequences, positions] = x


def attend_to_cache(queries, cache, sequences, first, stop, weights, out):
    weights[:], (heads, size) = 0, queries.shape[1:]
    for row, span in enumerate(map(slice, first, stop)):
        keys, values = floats(cache[sequences[row], span]).reshape(-1, 2, heads, size).transpose(1, 2, 0, 3)
        scores = (keys @ floats(queries[row])[..., None])[..., 0] / size**0.5
        weights[row, :, span] = scipy.special.softmax(scores, axis=-1)
        out[row] = (weights[row, :, None, span] @ values)[:, 0]


def mean_of_heads(weights, out):
    out[:] = weights.mean(axis=1)


def lstm_cell(gates, bias, spoke, cell, hidden):
    rows = spoke != 0
    cell[rows], hidden[rows] = cpu.lstm_cell(gates[rows] + bias, cell[rows])


def join(frames, at, prediction, bias, out):
    out[:] = np.maximum(frames[np.arange(len(at)), at.clip(max=frames.shape[1] - 1)] + prediction + bias, 0)


def transducer_step(logits, bias, embedding, durations, blank, most_per_frame, lengths, progress, found, inputs):
    at, steps, counts, spoke = progress
    spoke[:], tokens = 0, len(embedding)
    for row in np.flatnonzero(at < lengths):
        scores = logits[row] + bias[row]
        token, duration = scores[:tokens].argmax(), durations[scores[tokens:][: len(durations)].argmax()]
        inputs[row], spoke[row], steps[row] = embedding[token], token != blank, steps[row] + 1
        if token != blank:
            found[counts[row], row] = token, at[row], duration, scipy.special.softmax(scores[:tokens])[token]
            counts[row] += 1
        if duration or token == blank or steps[row] == most_per_frame:
            at[row], steps[row] = at[row] + max(1, duration), 0


def embed(tokens, positions, embedding, position_embedding, out):
    out[:] = embedding[tokens] + position_embedding[positions]


def next_token(logits, bias, tokens, positions, stops, found):
    scores = logits + bias[:, : logits.shape[1]]
    tokens[:] = found[:, 0] = scores.argmax(axis=1)
    found[:, 1] = scores.max(axis=1) - cpu.log_sum_exp(scores)
    positions += 1
    stops += 1
