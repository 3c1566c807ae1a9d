"""When each token was said, from where the decoder's alignment heads looked as they chose it."""

import numpy as np

from speechapp.engine.whisper.network import FRAME_SAMPLES

MEDIAN_WIDTH = 7  # frames
# Comparisons after which the middle one of seven values is their median. NumPy's own takes thirty times as long.
MEDIAN_NETWORK = (
    (0, 5),
    (0, 3),
    (1, 6),
    (2, 4),
    (0, 1),
    (3, 5),
    (2, 6),
    (2, 3),
    (3, 6),
    (4, 5),
    (1, 4),
    (1, 3),
    (3, 4),
)


def token_starts(attention: np.ndarray) -> list[int]:
    """In samples, from `attention[token, head, frame]`."""
    fit = sum(median_filtered(standardised(attention[:, head])) for head in range(attention.shape[1]))
    return [frame * FRAME_SAMPLES for frame in warp(-np.asarray(fit, np.float64))]


def standardised(weights: np.ndarray) -> np.ndarray:
    """How much more than the other tokens each attends to a frame."""
    weights = weights / (weights.sum(axis=1, keepdims=True) + 1e-20)  # leaving out what went to the padding
    return (weights - weights.mean(axis=0)) / (weights.std(axis=0) + 1e-12)


def median_filtered(x: np.ndarray) -> np.ndarray:
    padded = np.pad(x, ((0, 0), (MEDIAN_WIDTH // 2,) * 2), "reflect")
    values = [padded[:, shift : shift + x.shape[1]] for shift in range(MEDIAN_WIDTH)]
    for low, high in MEDIAN_NETWORK:
        values[low], values[high] = np.minimum(values[low], values[high]), np.maximum(values[low], values[high])
    return values[MEDIAN_WIDTH // 2]


def warp(costs: np.ndarray) -> list[int]:
    """Dynamic time warping: the frame at which the cheapest path from corner to corner enters each row."""
    frames = np.arange(costs.shape[1])
    totals, entries, diagonals = np.cumsum(costs[0]), [], []
    for row in costs[1:]:
        from_left = np.concatenate([[np.inf], totals[:-1]])
        sums = np.cumsum(row)
        # To enter at frame k and stay until frame j costs entering[k] + sums[j].
        entering = np.minimum(totals, from_left) - (sums - row)
        cheapest = np.minimum.accumulate(entering)
        entries.append(np.maximum.accumulate(np.where(entering == cheapest, frames, 0)))
        diagonals.append(from_left < totals)
        totals = cheapest + sums
    starts, last = [], len(frames) - 1
    for entry, diagonal in zip(reversed(entries), reversed(diagonals), strict=True):
        starts.append(int(entry[last]))
        last = starts[-1] - int(diagonal[starts[-1]])
    return [0, *reversed(starts)]
