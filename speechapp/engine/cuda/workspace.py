"""The operations of the CPU's Workspace that the acoustic model needs, so that one forward pass serves both.

A buffer here is a stand-in: a read-only NumPy array that holds nothing, and has a twin on the card. The forward passes
slice it and take patches of it as they would any other, and where a view lies in the stand-in says where it lies in the
twin. Weights are real arrays, which are copied to the card when first used.
"""

import math
from dataclasses import replace

import numpy as np

from speechapp.engine.cuda import attention, matmul, rowwise
from speechapp.engine.cuda.card import Card, Graph, Memory
from speechapp.engine.cuda.jit import WARP, Matrix
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import PANEL, RUN, Linear, round_up
from speechapp.engine.kernels.workspace import Frames, Norm, check_shapes
from speechapp.errors import SpeechappError


class Buffer:
    def __init__(self, size: int) -> None:
        self.stand_in = np.zeros(size, np.uint8)  # pages that are never touched take no memory
        self.stand_in.flags.writeable = False
        self.start = self.stand_in.ctypes.data
        self.twin = Memory(size)


class GpuWorkspace:
    """For one caller at a time."""

    def __init__(self) -> None:
        self._card = Card()
        self._buffers: dict[str, Buffer] = {}
        self._outgrown: list[Buffer] = []  # graphs may still use them. Sizes double, so they add up to little
        self._weights: dict[int, tuple[Memory, np.ndarray]] = {}

    def buffer(self, name: str, *shape: int, dtype: type = np.float32) -> np.ndarray:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if name in self._buffers and len(self._buffers[name].stand_in) < size:
            self._outgrown.append(self._buffers.pop(name))
        if name not in self._buffers:
            self._buffers[name] = Buffer(1 << size.bit_length())
        return np.ndarray(shape, dtype, self._buffers[name].stand_in)

    def upload(self, x: Frames, out: Frames) -> Frames:
        """Copy a real array into a whole buffer."""
        check_shapes(fits=x.shape == out.shape and x.dtype == out.dtype and out.flags.c_contiguous)
        self._card.run_gathered()
        self._card.upload(x, self._twin(out).data)
        return out

    def download(self, x: Frames) -> Frames:
        """A real array with what a whole buffer holds, after all the operations asked for so far."""
        check_shapes(fits=x.flags.c_contiguous)
        copy = np.empty(x.shape, x.dtype)
        self._card.run_gathered()
        self._card.download(self._twin(x).data, copy)
        return copy

    def take_graph(self) -> Graph:
        """The operations asked for since the last upload or download. They are then the caller's to run."""
        return self._card.take_graph()

    def linear(
        self,
        x: Frames,
        layer: Linear,
        out: Frames,
        *,
        norm: Norm | None = None,
        activation: Activation = Activation.NONE,
        add: bool = False,
    ) -> Frames:
        rows, inputs = x.shape
        packed_inputs = inputs if layer.scale is None else round_up(inputs, RUN) // 4
        check_shapes(x, out, fits=out.shape == (rows, layer.outputs) and layer.panels.shape[1] == packed_inputs)
        if self._address(x) is None:  # the window's samples, whose layer may have been made for this window alone
            x = self._copy(x, "samples")
            layer = replace(layer, panels=self._copy(layer.panels, "panels"), bias=self._copy(layer.bias, "bias"))
        if norm:
            x = self.layer_norm(x, norm, self.buffer("normalised", rows, inputs))
        panels, store = self._weight(layer.panels), (self._weight(layer.bias), int(activation), add, self._twin(out))
        if layer.scale is None or layer.code_sum is None:
            blocks = (math.ceil(rows / matmul.FLOAT_ROWS), math.ceil(layer.outputs / PANEL))
            shares = min(2 * math.ceil(inputs / 128), matmul.MOST_SHARES)  # two make a warp
            self._card.gather(matmul.float_product, blocks, (PANEL, shares), self._twin(x), panels, *store)
        else:
            codes = self._twin(self.buffer("codes", rows, round_up(inputs, matmul.STEP), dtype=np.uint8))
            scales = self._twin(self.buffer("scales", rows, 2))
            self._card.gather(rowwise.quantise, (rows,), (rowwise.THREADS,), self._twin(x), codes, scales)
            blocks = (math.ceil(rows / matmul.TILE), math.ceil(layer.outputs / matmul.TILE))
            weights = (panels, self._weight(layer.scale), self._weight(layer.code_sum))
            self._card.gather(matmul.int8_product, blocks, (WARP, matmul.WARPS), codes, scales, *weights, *store)
        return out

    def layer_norm(self, x: Frames, norm: Norm, out: Frames, activation: Activation = Activation.NONE) -> Frames:
        check_shapes(x, out, fits=out.shape == x.shape and len(norm.gain) == x.shape[1])
        settings = (self._weight(norm.gain), self._weight(norm.bias), norm.epsilon, int(activation))
        self._card.gather(rowwise.normalise, (len(x),), (rowwise.THREADS,), self._twin(x), *settings, self._twin(out))
        return out

    def attention(
        self, queries: Frames, keys: Frames, values: Frames, heads: int, out: Frames, mask: None = None
    ) -> Frames:
        """The acoustic model hides no key, so there is no mask."""
        size, groups = queries.shape[1] // heads, math.ceil(len(queries) / attention.QUERIES)
        fits = keys.shape == values.shape == (len(keys), heads * size) and out.shape == queries.shape
        check_shapes(queries, keys, values, out, fits=fits and mask is None)
        if size % 4:
            raise SpeechappError(f"the model's attention heads are {size} wide, and the GPU needs a multiple of 4")
        scores = self._twin(self.buffer("scores", heads * groups * attention.QUERIES, len(keys)))
        arguments = (*map(self._twin, (queries, keys, values)), size, scores, self._twin(out))
        self._card.gather(attention.attend, (groups, heads), (attention.THREADS,), *arguments)
        return out

    def pad(self, x: Frames, margin: int, out: Frames) -> Frames:
        check_shapes(x, out, fits=out.shape[1] == x.shape[1])
        self._card.gather(rowwise.pad, (len(out),), (rowwise.THREADS,), self._twin(x), margin, self._twin(out))
        return out

    def _copy(self, array: np.ndarray, name: str) -> np.ndarray:
        return self.upload(array, self.buffer(name, *array.shape, dtype=array.dtype.type))

    def _address(self, x: np.ndarray) -> int | None:
        """Where a view of a buffer starts on the card. None for a real array."""
        start = x.ctypes.data
        for buffer in (*self._buffers.values(), *self._outgrown):
            if 0 <= start - buffer.start < len(buffer.stand_in):
                return buffer.twin.address + start - buffer.start
        return None

    def _twin(self, x: np.ndarray) -> Matrix:
        if (address := self._address(x)) is None:
            raise ValueError("the array is not a view of a buffer of this workspace")
        return Matrix(address, len(x), x[0].size, x.strides[0])

    def _weight(self, array: np.ndarray) -> Matrix:
        """A vector as one row, or panels as a row each, counted in 4-byte words."""
        if (address := self._address(array)) is None:
            if id(array) not in self._weights:
                self._weights[id(array)] = Memory(array.nbytes), array  # kept, so that no other array takes its id
                self._card.upload(array, self._weights[id(array)][0].address)
            address = self._weights[id(array)][0].address
        rows = len(array) if array.ndim > 1 else 1
        return Matrix(address, rows, array.nbytes // rows // 4, array.nbytes // rows)
