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
