"""What each kernel computes, in slow float64 NumPy."""

import math

import numpy as np

from speechapp.engine.kernels.activations import Activation


def activate(x, activation):
    x = np.asarray(x, np.float64)
    if activation == Activation.GELU:
        return x * (1 + np.vectorize(math.erf, otypes=[float])(x / math.sqrt(2))) / 2
    if activation == Activation.TANH_GELU:
        return x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    if activation == Activation.SILU:
        return x * sigmoid(x)
    return np.maximum(x, 0) if activation == Activation.RELU else x


def layer_norm(x, norm):
    centred = x - x.mean(axis=1, keepdims=True, dtype=np.float64)
    return centred / np.sqrt(centred.var(axis=1, keepdims=True) + norm.epsilon) * norm.gain + norm.bias


def log_sum_exp(x):
    return np.logaddexp.reduce(x.astype(np.float64), axis=-1)


def attention(queries, keys, values, heads, mask=None):
    q, k, v = (x.astype(np.float64).reshape(len(x), heads, -1).transpose(1, 0, 2) for x in (queries, keys, values))
    scores = q @ k.transpose(0, 2, 1) / math.sqrt(q.shape[2]) + (0 if mask is None else mask)
    return (np.exp(scores - log_sum_exp(scores)[..., None]) @ v).transpose(1, 0, 2).reshape(queries.shape)


def dequantise(codes, scale, zero, lowest_code):
    signed = codes.view(np.int8) if lowest_code < 0 else codes
    return (signed - zero[:, None].astype(np.float64)) * scale[:, None]


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -np.asarray(x, np.float64)))


def position_scores(queries, position_keys, offsets):
    """[head, query, key]. `position_keys` has a row for each distance, from the longest down to its negative."""
    (heads, size), places = offsets.shape, np.arange(len(queries))
    keys = position_keys[len(position_keys) // 2 - (places[:, None] - places)].reshape(len(places), -1, heads, size)
    return np.einsum("ihs,ijhs->hij", queries.reshape(-1, heads, size).astype(np.float64) + offsets, keys) / math.sqrt(
        size
    )


def depthwise(x, taps, bias, stride, top, rows):
    height, width, _ = taps.shape
    spare = height + stride * rows
    padded = np.pad(x.astype(np.float64), ((spare, spare), (width // 2, width), (0, 0)))
    times, bands = spare + top + stride * np.arange(rows), np.arange(0, x.shape[1], stride)
    return np.array(
        [[(padded[t : t + height, b : b + width] * taps).sum(axis=(0, 1)) + bias for b in bands] for t in times]
    )


def lstm_cell(gates, cell):
    admit, keep, candidate, show = np.split(gates.astype(np.float64), 4, axis=1)
    cell = sigmoid(keep) * cell + sigmoid(admit) * np.tanh(candidate)
    return cell, sigmoid(show) * np.tanh(cell)
