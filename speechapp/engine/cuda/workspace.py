"""The GPU's twin of `kernels/workspace.py`. The layers that are written against that one run on this one unchanged.

Their `x` is then the rows of a whole batch: window after window, each padded to the same number of frames. Only
attention and convolutions look beyond a row, and they leave the padding out. The residual stream is float32, and all
that goes into a product is float16.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from speechapp.engine.cuda import VECTOR, WARPS_PER_BLOCK, GpuError
from speechapp.engine.cuda.compiler import Signature
from speechapp.engine.cuda.device import FLOAT16, FLOAT32, Device, Kernel, Matrices
from speechapp.engine.cuda.tensor import Memory, Tensor
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import PANEL, Depthwise, Linear, Norm, PositionKeys, round_up
from speechapp.engine.layers import Convolution

T = TypeVar("T")

HALF, FLOAT, INTEGER = np.dtype(np.float16), np.dtype(np.float32), np.dtype(np.int64)
FLOAT_BUFFERS = ("encoder", "logits", "token scores")  # the residual stream and the results, as the networks name them
SPARE = 1.25  # a buffer that grows takes so much, since freeing the old one waits for the GPU


class Windows(NamedTuple):
    """How the rows are divided."""

    number: int
    lengths: Tensor


class Weights(NamedTuple):
    matrix: Tensor  # float16 [inputs, outputs], with zeros up to a whole vector
    bias: Tensor
    biased: int  # the bias is zero from this output on


class CudaWorkspace:
    """For one thread. Weights are uploaded when they are first used, and buffers are kept by name."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.windows: Windows
        self._memory: dict[str, Memory] = {}
        self._resident: dict[tuple[int, str], tuple[object, Any]] = {}
        self._kernels: dict[tuple[str, Signature], Kernel] = {}
        self._recorded: list[Callable[[], None]] | None = None

    # Memory.

    @property
    def buffer_bytes(self) -> int:
        return sum(memory.size for memory in self._memory.values())

    def release(self, weights: bool = False) -> None:
        self._memory.clear()
        if weights:
            self._resident.clear()

    def new(self, *shape: int, dtype: np.dtype = HALF) -> Tensor:
        return Tensor.dense(self.device.allocate(math.prod(shape) * dtype.itemsize), dtype, shape)

    def buffer(self, name: str, *shape: int, dtype: np.dtype = HALF) -> Tensor:
        """With anything in it, and valid until the name is asked for again."""
        size = math.prod(shape) * dtype.itemsize
        if name not in self._memory or self._memory[name].size < size:
            self._memory.pop(name, None)
            self._memory[name] = self.device.allocate(max(1, int(SPARE * size)))
        return Tensor.dense(self._memory[name], dtype, shape)

    def frames(self, name: str, count: int, width: int) -> Tensor:
        rows = self.buffer(name, count, round_up(width, VECTOR), dtype=FLOAT if name in FLOAT_BUFFERS else HALF)
        return rows[:, :width] if width % VECTOR else rows

    def upload(self, array: np.ndarray, name: str | None = None) -> Tensor:
        """To a buffer, or with no name to memory of its own. An upload waits for the GPU, so a job starts with them."""
        array, shape = np.ascontiguousarray(array), array.shape
        tensor = self.buffer(name, *shape, dtype=array.dtype) if name else self.new(*shape, dtype=array.dtype)
        self.device.upload(array, tensor.address)
        return tensor

    def upload_padded(self, arrays: Sequence[np.ndarray], length: int, name: str) -> Tensor:
        """Float32 [window, length, …], with zeros after each window."""
        tensor = self.buffer(name, len(arrays), length, *arrays[0].shape[1:], dtype=FLOAT)
        self.device.clear(tensor.address, tensor.nbytes)
        for index, array in enumerate(arrays):
            self.device.upload(np.ascontiguousarray(array, FLOAT), tensor[index].address)
        return tensor

    def upload_lengths(self, lengths: Sequence[Sequence[int]]) -> list[Windows]:
        """For each stage of a network, how many frames each window has there."""
        table = self.upload(np.array(lengths, INTEGER), "lengths")
        return [Windows(len(stage), table[index]) for index, stage in enumerate(lengths)]

    def download(self, tensor: Tensor) -> np.ndarray:
        """It is dense, or made by `frames`."""
        whole = tensor if tensor.is_dense else tensor.widened(tensor.strides[0] // tensor.dtype.itemsize)
        array = np.empty(whole.shape, whole.dtype)
        self.device.download(whole.address, array)
        return array[..., : tensor.shape[-1]]

    def download_windows(self, rows: Tensor, lengths: Sequence[int]) -> list[np.ndarray]:
        """Without their padding."""
        padded = self.download(rows).reshape(len(lengths), -1, rows.shape[1])
        return [window[:length] for window, length in zip(padded, lengths, strict=True)]

    def resident(self, original: object, form: str, make: Callable[[], T]) -> T:
        """What `make` gave the first time for this part of a network."""
        if (key := (id(original), form)) not in self._resident:
            self._resident[key] = original, make()  # it is kept so that no other object gets its id
        return self._resident[key][1]

    def constant(self, array: np.ndarray) -> Tensor:
        return self.resident(array, "float32", lambda: self.upload(np.asarray(array, FLOAT)))

    def weights(self, *layers: Linear) -> Weights:
        """Several layers make one that takes their inputs side by side, and gives the sum of their outputs."""
        return self.resident(layers[0], "weights", lambda: self._unpacked(layers))

    def _unpacked(self, layers: Sequence[Linear]) -> Weights:
        """The GPU turns the float32 panels over and rounds them, which would take NumPy seconds."""
        panels, outputs = len(layers[0].panels), round_up(layers[0].outputs, VECTOR)
        matrix, first = self.new(sum(layer.panels.shape[1] for layer in layers), panels * PANEL), 0
        for layer in layers:
            by_input = self.upload(layer.panels, "panels").transposed(1, 0, 2)
            self.copy(by_input[:, None], matrix[first : first + len(by_input)].split(1, panels)[:, None])
            first += len(by_input)
        bias = np.pad(sum(layer.bias for layer in layers), (0, outputs - layers[0].outputs))
        return Weights(matrix[:, :outputs], self.upload(bias), round_up(len(np.trim_zeros(bias, "b")), VECTOR))

    # The two things that a GPU does.

    def launch(self, name: str, tasks: Sequence[int], *arguments: Tensor | float) -> None:
        """A kernel of `source`, with a warp for each task of a grid that has up to three axes."""
        signature: list[tuple[str, int]] = []
        words: list[float] = []
        for each in arguments:
            if isinstance(each, Tensor):
                dtype, shape = each.dtype, each.shape
                signature.append((dtype.char, len(shape)))
                words += (0, 0, math.prod(shape), dtype.itemsize, each.address, *shape, *each.strides)
            else:
                signature.append((FLOAT.char if isinstance(each, float) else INTEGER.char, 0))
                words.append(each)
        if (kernel := self._kernels.get(key := (name, tuple(signature)))) is None:
            kernel = self._kernels[key] = self.device.kernel(*key)
        rows, second, third = (*tasks, 1, 1)[:3]
        self._call(kernel, (-(-rows // WARPS_PER_BLOCK), second, third), words)

    def product(self, a: Tensor, b: Tensor, out: Tensor, *, scale: float = 1.0, add: bool = False) -> Tensor:
        """out = scale × a @ b, or that added to it, for matrices or stacks of them. `b` may be a transposed view."""
        (rows, inner), columns = a.shape[-2:], b.shape[-1]
        if (*a.shape[:-2], inner, columns) != b.shape or (*a.shape[:-1], columns) != out.shape:
            raise ValueError(f"arrays do not fit a product: {a.shape}, {b.shape}, {out.shape}")
        transposed = b.strides[-1] != HALF.itemsize
        # cuBLAS reads rows as columns, so it is asked for outᵀ = bᵀ aᵀ.
        sizes = (columns, rows, inner, math.prod(a.shape[:-2]))
        self._call(self.device.gemm, transposed, sizes, scale, _matrices(b), _matrices(a), float(add), _matrices(out))
        return out

    @contextmanager
    def recording(self) -> Iterator[list[Callable[[], None]]]:
        """The launches and products in the block are not made but listed, to be made many times with little Python."""
        self._recorded = []
        try:
            yield self._recorded
        finally:
            self._recorded = None

    def _call(self, function: Callable[..., None], *arguments: Any) -> None:
        if self._recorded is None:
            function(*arguments)
        else:
            self._recorded.append(partial(function, *arguments))

    # The operations of `Workspace`.

    def deferred(self) -> AbstractContextManager[None]:
        """Nothing is waited for anyway, until a download."""
        return nullcontext()

    def linear(
        self,
        x: Tensor,
        layer: Linear,
        out: Tensor,
        *,
        norm: Norm | None = None,
        activation: Activation = Activation.NONE,
        add: bool = False,
    ) -> Tensor:
        require_vectors(x.shape[1])
        if norm:
            x = self.layer_norm(x, norm, self.buffer("normalised", *x.shape))
        elif x.dtype != HALF:
            x = self.copy(x, self.buffer("normalised", *x.shape))
        matrix, bias, biased = self.weights(layer)
        wide = self.product(x, matrix, out.widened(len(bias)), add=add)
        if activation or biased:
            self.launch("rowwise.activate", (len(x),), bias, activation, wide if activation else wide[:, :biased])
        return out

    def layer_norm(self, x: Tensor, norm: Norm, out: Tensor, activation: Activation = Activation.NONE) -> Tensor:
        require_vectors(x.shape[1])
        gain, bias = self.constant(norm.gain), self.constant(norm.bias)
        self.launch("rowwise.normalise", (len(x),), x, gain, bias, float(norm.epsilon), activation, out)
        return out

    def attention(
        self,
        queries: Tensor,
        keys: Tensor,
        values: Tensor,
        heads: int,
        out: Tensor,
        mask: None = None,
        positions: PositionKeys | None = None,
        *,
        rounded: bool = False,
    ) -> Tensor:
        """Within each window. The scores are float32, since some checkpoints' reach the hundreds."""
        (count, lengths), size = self.windows, queries.shape[1] // heads
        require_vectors(size, frames := len(queries) // count)
        # cuBLAS takes one stride from each matrix to the next, so the heads are first laid one after another.
        by_head = self.buffer("heads", 3, heads, count, frames, size)
        for index, x in enumerate((queries, keys, values)):
            self.copy(_by_frame(x, count, heads), by_head[index].transposed(2, 1, 0, 3))
        q, k, v = (by_head[index].merged(0) for index in range(3))
        scores = self.buffer("scores", heads, count, frames, frames, dtype=FLOAT)
        self.product(q, k.transposed(0, 2, 1), scores.merged(0), scale=size**-0.5)
        by_distance = self.buffer("by distance", heads, count, frames, 2 * frames if positions else 0)
        bias = scores[:, 0, 0, :0]
        if positions:
            near, bias = self._position_keys(positions, frames)
            self.product(by_head[0].merged(1), near.transposed(0, 2, 1), by_distance.merged(1))
        weights = self.buffer("attention weights", *scores.shape)
        self.launch("attention.softmax", (frames, count, heads), scores, by_distance, bias, lengths, weights)
        self.product(weights.merged(0), v, q)
        self.copy(by_head[0].transposed(2, 1, 0, 3), _by_frame(out, count, heads))
        return out

    def write_cache(self, x: Tensor, cache: "Cache", sequences: Tensor, positions: Tensor) -> None:
        self.launch("attention.write_cache", (len(x),), x, sequences, positions, cache.entries)

    def cached_attention(
        self, queries: Tensor, cache: "Cache", sequences: Tensor, first: Tensor, stop: Tensor, out: Tensor
    ) -> Tensor:
        """The weights that it returns are padded to whole vectors, and valid until it is called again."""
        rows, heads = len(queries), cache.heads
        require_vectors(queries.shape[1] // heads)
        weights = self.buffer("cache weights", rows, heads, round_up(cache.entries.shape[1], VECTOR), dtype=FLOAT)
        arguments = (queries.split(1, heads), cache.entries, sequences, first, stop, weights, out.split(1, heads))
        self.launch("attention.attend_to_cache", (rows, heads), *arguments)
        return weights

    def depthwise(
        self,
        x: Tensor,
        layer: Depthwise,
        out: Tensor,
        stride: int = 1,
        top: int = 0,
        activation: Activation = Activation.NONE,
    ) -> Tensor:
        """From [window and time, band, channel] to the same."""
        taps, bias = (self.constant(part).repeated(self.windows.number) for part in (layer.taps, layer.bias))
        return self.filter(x, taps, bias, out, stride, top, activation)

    def gated_linear_unit(self, values: Tensor, gates: Tensor, out: Tensor) -> Tensor:
        self.launch("rowwise.gated_linear_unit", (len(out),), values, gates, out)
        return out

    # What the networks do with NumPy on the CPU.

    def filter(
        self, x: Tensor, taps: Tensor, bias: Tensor, out: Tensor, stride: int, top: int, activation: Activation
    ) -> Tensor:
        """As `depthwise`, with taps and a bias for each window."""
        count, lengths = self.windows
        require_vectors(out.shape[2])
        arguments = (x.split(0, count), lengths, taps, bias, stride, top, activation, out.split(0, count))
        self.launch("convolution.depthwise", (len(out) // count * out.shape[1], count), *arguments)
        return out

    def convolve(self, x: Tensor, layer: Convolution, out: Tensor, top: int, activation: Activation) -> Tensor:
        """The first output's taps start at row `top`. cuBLAS takes no rows that overlap, so they are copied apart."""
        count, lengths = self.windows
        require_vectors(x.shape[1])
        patches = self.buffer("patches", len(out), layer.kernel, x.shape[1])
        arguments = (x.split(0, count), lengths, layer.stride, top, patches.split(0, count))
        self.launch("convolution.unfold", (len(out) // count, count), *arguments)
        return self.linear(patches.merged(1), layer.linear, out, activation=activation)

    def add(self, x: Tensor, out: Tensor) -> None:
        """out += x, for [window, frame, channel]."""
        self.launch("rowwise.add", (out.shape[1], len(out)), x, out)

    def copy(self, x: Tensor, out: Tensor) -> Tensor:
        """Rows, or arrays of four axes."""
        views = (x, out) if len(x.shape) == 4 else (x[:, None, None], out[:, None, None])
        self.launch("rowwise.copy", views[1].shape[:2], *views)
        return out

    def _position_keys(self, positions: PositionKeys, frames: int) -> tuple[Tensor, Tensor]:
        """[head, distance, size] and the bias, for the distances from `frames` − 1 down to −`frames`."""

        def upload() -> tuple[Tensor, Tensor]:
            heads, _, size, _ = positions.panels.shape
            keys = positions.panels.transpose(0, 1, 3, 2).reshape(heads, -1, size)[:, : positions.bias.shape[1]]
            margins = ((0, 0), (VECTOR, VECTOR))  # for the padding of the longest window
            return self.upload(np.pad(keys.astype(HALF), (*margins, (0, 0)))), self.upload(
                np.pad(positions.bias, margins)
            )

        if (first := positions.reach + VECTOR + 1 - frames) < 1:
            raise ValueError(f"{frames} frames are more than the position keys reach")
        keys, bias = self.resident(positions, "keys", upload)
        return keys[:, first : first + 2 * frames], bias[:, first : first + 2 * frames]


class Cache(NamedTuple):
    """One decoder layer's keys and values."""

    entries: Tensor  # float16 [sequence, position, keys and then values]
    heads: int


def require_vectors(*widths: int) -> None:
    if any(width % VECTOR for width in widths):
        raise GpuError(f"the model's widths are not all multiples of {VECTOR}")


def attention_bytes(heads: int, frames: int) -> int:
    """For one window, at most: its scores, those by distance, and the weights."""
    return heads * frames**2 * (FLOAT.itemsize + 3 * HALF.itemsize)


def _by_frame(x: Tensor, windows: int, heads: int) -> Tensor:
    """[frame, window, head, size]."""
    (rows, width), (row, value) = x.shape, x.strides
    frames, size = rows // windows, width // heads
    return Tensor(
        x.memory, x.address, x.dtype, (frames, windows, heads, size), (row, frames * row, size * value, value)
    )


def _matrices(x: Tensor) -> Matrices:
    size = x.dtype.itemsize
    stride = x.strides[0] // size if len(x.shape) == 3 else 0
    return Matrices(x.address, FLOAT16 if size == HALF.itemsize else FLOAT32, max(x.strides[-2:]) // size, stride)
