"""An array in the GPU's memory. It has views and no arithmetic, so nothing reaches the GPU but through a kernel."""

import math
from typing import Any, Protocol, Self

import numpy as np


class Memory(Protocol):
    """It is freed with its last reference."""

    ptr: int
    size: int


class Tensor:
    __slots__ = ("address", "dtype", "memory", "shape", "strides")

    def __init__(
        self, memory: Memory, address: int, dtype: np.dtype, shape: tuple[int, ...], strides: tuple[int, ...]
    ) -> None:
        """The strides are in bytes."""
        self.memory, self.address, self.dtype, self.shape, self.strides = memory, address, dtype, shape, strides

    @classmethod
    def dense(cls, memory: Memory, dtype: np.dtype, shape: tuple[int, ...]) -> Self:
        strides = [dtype.itemsize]
        for size in shape[:0:-1]:
            strides.append(strides[-1] * size)
        return cls(memory, memory.ptr, dtype, shape, tuple(strides[::-1]))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "Tensor":
        """As in NumPy, for whole numbers from 0, slices with no step, and None."""
        address, shape, strides, axis = self.address, [], [], 0
        for part in index if type(index) is tuple else (index,):
            if part is None:
                shape.append(1)
                strides.append(0)
                continue
            if type(part) is slice:
                part, stop, _ = part.indices(self.shape[axis])
                shape.append(max(0, stop - part))
                strides.append(self.strides[axis])
            elif not 0 <= part < self.shape[axis]:
                raise IndexError(f"{index} is outside {self.shape}")
            address += part * self.strides[axis]
            axis += 1
        return Tensor(self.memory, address, self.dtype, (*shape, *self.shape[axis:]), (*strides, *self.strides[axis:]))

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_dense(self) -> bool:
        dense = Tensor.dense(self.memory, self.dtype, self.shape).strides
        return all(size == 1 or a == b for size, a, b in zip(self.shape, self.strides, dense, strict=True))

    def transposed(self, *axes: int) -> "Tensor":
        return self._with(tuple(self.shape[axis] for axis in axes), tuple(self.strides[axis] for axis in axes))

    def split(self, axis: int, parts: int) -> "Tensor":
        """One axis as two, of which the first has this size."""
        shape, strides = self.shape, self.strides
        size, spare = divmod(shape[axis], parts)
        if spare:
            raise ValueError(f"axis {axis} of {shape} has no {parts} equal parts")
        return self._with(
            (*shape[:axis], parts, size, *shape[axis + 1 :]), (*strides[:axis], size * strides[axis], *strides[axis:])
        )

    def merged(self, axis: int) -> "Tensor":
        """An axis and the next as one."""
        shape, strides = self.shape, self.strides
        if shape[axis] > 1 and strides[axis] != shape[axis + 1] * strides[axis + 1]:
            raise ValueError(f"there are gaps after axis {axis} of {shape}")
        return self._with(
            (*shape[:axis], shape[axis] * shape[axis + 1], *shape[axis + 2 :]), strides[:axis] + strides[axis + 1 :]
        )

    def repeated(self, times: int) -> "Tensor":
        """Along a new first axis. Nothing is copied."""
        return self._with((times, *self.shape), (0, *self.strides))

    def widened(self, width: int) -> "Tensor":
        """Rows with some of the padding that follows each."""
        if width * self.dtype.itemsize > self.strides[0]:
            raise ValueError(f"rows of {self.shape} have no room for {width} values")
        return self._with((len(self), width), self.strides)

    def _with(self, shape: tuple[int, ...], strides: tuple[int, ...]) -> "Tensor":
        return Tensor(self.memory, self.address, self.dtype, shape, strides)
