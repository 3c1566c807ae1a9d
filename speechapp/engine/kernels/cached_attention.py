"""The cache of a decoder's attention: the keys and values that earlier steps left.

A step reads the whole cache and does little with each value, so it runs at the speed of memory. In int8, with a scale
for each head at each position, the cache is a quarter of the size.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

HEAD_SIZE = 64  # a smaller head is padded with zeros
KEYS, VALUES = 0, 1


@dataclass(frozen=True)
class KeyValueCache:
    """One layer's keys and values, for several sequences. Each is scale × entry."""

    entries: np.ndarray  # [sequence, head, KEYS or VALUES, position, HEAD_SIZE]
    scales: np.ndarray  # [sequence, head, KEYS or VALUES, position]

    @classmethod
    def empty(cls, sequences: int, heads: int, positions: int, int8: bool) -> Self:
        shape = (sequences, heads, 2, positions)
        return cls(np.empty((*shape, HEAD_SIZE), np.int8 if int8 else np.float32), np.empty(shape, np.float32))

    @property
    def heads(self) -> int:
        return self.scales.shape[1]

    @property
    def positions(self) -> int:
        return self.scales.shape[3]

    def holds(self, sequences: np.ndarray, first: np.ndarray, stop: np.ndarray) -> bool:
        inside = (sequences >= 0) & (sequences < len(self.scales)) & (first >= 0) & (stop <= self.positions)
        return bool((inside & (first < stop)).all())
