"""The kernels as the networks see them: a few operations, with the threads and buffers that they need."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.cached_attention import HEAD_SIZE, KeyValueCache
from speechapp.engine.kernels.jit import CACHE_LINE, kernel
from speechapp.engine.kernels.packing import BLOCK, PANEL, Depthwise, Linear, Norm, PositionKeys, pair_limit, round_up
from speechapp.engine.kernels.program import Program, aligned_bytes
from speechapp.engine.kernels.targets import AMX_ROWS, TARGET
from speechapp.engine.kernels.threads import Seat, Team

Frames = np.ndarray  # float32 [frames, channels]; rows may overlap or lie apart, but each row is dense

PAGE = 4096  # bytes
TILE_ROWS = TARGET.tile_rows

# A task is one block of outputs for a band of rows. A window's frames fit in one band, so an encoder reads each weight
# from memory once; a frontend's thousands of rows go by in bands that stay in the cache.
TALLEST_BAND = 384
TASKS_PER_THREAD = 4  # at least, or the last task leaves the other threads idle for long

# About what one core does in a nanosecond. It only decides how many threads a program is worth.
INT8_PRODUCTS, FLOAT_PRODUCTS, WEIGHT_BYTES, VALUES = 350, 90, 30, 4
LONGEST_PROGRAM = 1e8  # nanoseconds for each thread. Python sees no Ctrl-C while one runs

NO_NORM = Norm(np.empty(0, np.float32), np.empty(0, np.float32))
NO_MASK = np.empty((0, 0), np.float32)
NO_POSITIONS = PositionKeys(np.empty((0, 0, 0, 0), np.float32), NO_MASK, np.empty(0, np.float32))


class Workspace:
    """For one caller at a time. Buffers are kept by name, so after the first window nothing is allocated."""

    def __init__(self, threads: int | Team = 1) -> None:
        self.seat = Seat()
        self._team = threads if isinstance(threads, Team) else Team(threads)
        self._memory: dict[str, np.ndarray] = {}
        self._program, self._defers = Program(), False

    @contextmanager
    def deferred(self) -> Iterator[None]:
        """Operations in the block may wait until its end, and then run with no Python between them.

        So only other operations may read what they write, or change what they read. NumPy may take views meanwhile.
        """
        outer, self._defers = self._defers, True
        try:
            yield
        except BaseException:
            self._program = Program()
            raise
        finally:
            self._defers = outer
        if not outer:
            self._flush()

    def buffer(self, name: str, *shape: int, dtype: type = np.float32) -> np.ndarray:
        """An array with anything in it, which is valid until the name is asked for again."""
        try:
            return np.ndarray(shape, dtype, self._memory[name])
        except (KeyError, TypeError):  # the memory is missing, or too small
            self._memory[name] = aligned_bytes(math.prod(shape) * np.dtype(dtype).itemsize)
            return np.ndarray(shape, dtype, self._memory[name])

    def release(self) -> None:
        """Let go of the buffers. One that is still in use stays valid."""
        self._memory.clear()

    def frames(self, name: str, count: int, width: int) -> Frames:
        """A buffer of rows. Rows that lay whole pages apart would all compete for the same few places in the cache."""
        spare = CACHE_LINE // 4 if 4 * width % PAGE == 0 else 0
        return self.buffer(name, count, width + spare)[:, :width]

    def linear(
        self,
        x: Frames,
        layer: Linear,
        out: Frames,
        *,
        norm: Norm | None = None,
        activation: Activation = Activation.NONE,
        add: bool = False,
        one_scale: bool = False,
    ) -> Frames:
        """out = activation(layer(norm(x))), or with `add`, activation(out + layer(norm(x)))."""
        inputs = layer.panels.shape[1] * (1 if layer.scale is None else 4)
        check_shapes(x, out, fits=out.shape == (len(x), layer.outputs) and 0 <= inputs - x.shape[1] < PANEL)
        products, reading = x.size * layer.outputs, layer.panels.nbytes / WEIGHT_BYTES
        on_amx = TARGET.has_matrix_unit and layer.scale is not None and len(x) >= AMX_ROWS and inputs % BLOCK == 0
        tile_rows = 2 * AMX_ROWS if on_amx else TILE_ROWS
        band = self._band_height(len(x), math.ceil(layer.outputs / BLOCK), tile_rows)
        store = (layer.bias, activation, add, out, band, (tile_rows, BLOCK))
        if layer.scale is None:
            check_shapes(fits=inputs == x.shape[1])
            if norm:
                x = self.layer_norm(x, norm, self.buffer("normalised", *x.shape))
            self._run("matmul.float_product", reading + products / FLOAT_PRODUCTS, x, layer.panels, *store)
        else:
            quantised = self.quantise_together(x) if one_scale else self.quantise(x, norm)
            name, weights = "amx" if on_amx else "matmul", (layer.panels, layer.scale, layer.code_sum)
            self._run(f"{name}.int8_product", reading + products / INT8_PRODUCTS, *quantised, *weights, *store)
        return out

    def quantise(self, x: Frames, norm: Norm | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Codes, and each row's scale and zero point, with norm(x) ≈ scale × (code − zero)."""
        check_shapes(x, fits=norm is None or len(norm.gain) == x.shape[1])
        norm = norm or NO_NORM
        # With a spare cache line a row, for the reason in `frames`.
        codes = self.buffer("codes", len(x), round_up(x.shape[1], CACHE_LINE) + CACHE_LINE, dtype=np.uint8)
        scales = self.buffer("scales", 2, len(x))
        scale, zero = scales[0], scales[1]
        arguments = (x, norm.gain, norm.bias, norm.epsilon, codes, scale, zero, (1, x.shape[1]))
        self._run("rowwise.quantise", x.size / VALUES, *arguments)
        return codes, scale, zero

    def quantise_together(self, x: Frames) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """As `quantise`, for rows that overlap. They share one scale, so each value is read once, not once a row."""
        step = x.strides[0] // x.itemsize
        check_shapes(x, fits=0 < step <= x.shape[1] and len(x) > 0)
        codes, scale, zero = self.quantise(as_strided(x, (1, (len(x) - 1) * step + x.shape[1])))
        repeated = self.buffer("repeated scales", 2, len(x))
        self._flush()
        repeated[0], repeated[1] = scale, zero
        return as_strided(codes, x.shape, (step, 1)), repeated[0], repeated[1]

    def layer_norm(self, x: Frames, norm: Norm, out: Frames, activation: Activation = Activation.NONE) -> Frames:
        """out = activation(norm(x)). `out` may be `x`."""
        check_shapes(x, out, fits=out.shape == x.shape and len(norm.gain) == x.shape[1])
        self._run("rowwise.normalise", x.size / VALUES, x, norm.gain, norm.bias, norm.epsilon, activation, out)
        return out

    def attention(
        self,
        queries: Frames,
        keys: Frames,
        values: Frames,
        heads: int,
        out: Frames,
        mask: Frames | None = None,
        positions: PositionKeys | None = None,
        *,
        rounded: bool = False,
    ) -> Frames:
        """`mask[query, key]` is added to the scores: 0 to show a key, −inf to hide it.

        If it may be `rounded`, it works in 16-bit integers where the CPU is faster with them. `positions` must be too.
        """
        count, size = len(keys), queries.shape[1] // heads
        fits = keys.shape == values.shape == (count, heads * size) and out.shape == queries.shape and count > 0
        check_shapes(queries, keys, values, out, fits=fits)
        if mask is not None:
            check_shapes(mask, fits=mask.shape == (len(queries), count))
        limit = pair_limit(size) if rounded and TARGET.has_pair_product else 0
        depth, length = (math.ceil(size / 2), math.ceil(count / 2)) if limit else (size, count)
        if positions:
            fits = positions.panels.shape[::2] == (heads, depth) and positions.is_rounded == bool(limit)
            check_shapes(fits=fits and len(queries) == count <= positions.reach + 1)
        packed = (
            self.buffer("keys", heads, round_up(count, PANEL) // PANEL, depth, PANEL),
            self.buffer("values", heads, length, round_up(size, BLOCK)),
            self.buffer("steps", heads, 2),
        )
        strip, scores = (TILE_ROWS, round_up(size, BLOCK)), (TILE_ROWS, round_up(count, BLOCK) + PANEL)
        sums = (TILE_ROWS, round_up(max(size, count + TILE_ROWS + PANEL), BLOCK) + BLOCK + PANEL)
        positions = positions or NO_POSITIONS
        terms = (NO_MASK if mask is None else mask, positions.panels, positions.steps, positions.bias)
        arguments = (queries, *packed, count, limit, self._band_height(len(queries), heads), *terms, out)
        self._run("attention.pack_heads", 2 * keys.size / VALUES, keys, values, limit, *packed, strip)
        self._run("attention.attend", 2 * queries.size * count / FLOAT_PRODUCTS, *arguments, strip, scores, sums)
        return out

    def write_cache(self, x: Frames, cache: KeyValueCache, sequences: np.ndarray, positions: np.ndarray) -> None:
        """Each row of `x` is the keys, and then the values, for a position of a sequence."""
        size, spare = divmod(x.shape[1], 2 * cache.heads)
        fits = size <= HEAD_SIZE and not spare and len(x) == len(sequences) == len(positions)
        check_shapes(x, sequences, positions, fits=fits and cache.holds(sequences, positions, positions + 1))
        name = "cached_attention.write_" + ("int8" if cache.entries.dtype == np.int8 else "float")
        self._run(name, x.size / VALUES, x, sequences, positions, cache.entries, cache.scales)

    def cached_attention(
        self,
        queries: Frames,
        cache: KeyValueCache,
        sequences: np.ndarray,
        first: np.ndarray,
        stop: np.ndarray,
        out: Frames,
    ) -> np.ndarray:
        """Each query attends to its sequence from `first` to `stop`. Returns the weights: [query, head, position]."""
        size, spare = divmod(queries.shape[1], cache.heads)
        fits = size <= HEAD_SIZE and not spare and out.shape == queries.shape
        fits = fits and len(queries) == len(sequences) == len(first) == len(stop)
        check_shapes(queries, out, sequences, first, stop, fits=fits and cache.holds(sequences, first, stop))
        weights = np.zeros((len(queries), cache.heads, cache.positions), np.float32)
        name = "cached_attention.attend_" + ("int8" if cache.entries.dtype == np.int8 else "float")
        reading = 2 * int((stop - first).sum()) * queries.shape[1] * cache.entries.itemsize / WEIGHT_BYTES
        self._run(name, reading, queries, cache.entries, cache.scales, sequences, first, stop, weights, out)
        return weights

    def depthwise(
        self,
        x: np.ndarray,
        layer: Depthwise,
        out: np.ndarray,
        stride: int = 1,
        top: int = 0,
        activation: Activation = Activation.NONE,
    ) -> np.ndarray:
        """From [time, band, channel] to the same. The first output's taps start at row `top`, which may be negative."""
        fits = x.shape[2] == out.shape[2] == len(layer.bias) and not np.may_share_memory(x, out)
        check_shapes(x, out, fits=fits)
        self._run("convolution.depthwise", out.size / VALUES, x, layer.taps, layer.bias, stride, top, activation, out)
        return out

    def gated_linear_unit(self, values: Frames, gates: Frames, out: Frames) -> Frames:
        """out = values × sigmoid(gates). `out` may be either."""
        check_shapes(values, gates, out, fits=values.shape == gates.shape == out.shape)
        self._run("gating.gated_linear_unit", out.size / VALUES, values, gates, out)
        return out

    def lstm_cell(self, gates: Frames, cell: Frames, hidden: Frames) -> Frames:
        """Advance `cell` in place, and give the next `hidden`. The gates are input, forget, candidate and output."""
        fits = cell.shape == hidden.shape and gates.shape == (len(cell), 4 * cell.shape[1])
        check_shapes(gates, cell, hidden, fits=fits)
        self._run("gating.lstm_cell", gates.size / VALUES, gates, cell, hidden)
        return hidden

    def log_sum_exp(self, x: Frames) -> np.ndarray:
        """What to subtract from each row to get its log-softmax. It is never deferred."""
        check_shapes(x, fits=True)
        peaks, sums = np.empty((2, len(x)), np.float32)
        self._run("rowwise.exponential_sums", x.size / VALUES, x, peaks, sums, (1, x.shape[1]))
        self._flush()
        return peaks + np.log(sums)

    def _band_height(self, rows: int, blocks: int, tile_rows: int = TILE_ROWS) -> int:
        bands = max(math.ceil(rows / TALLEST_BAND), math.ceil(TASKS_PER_THREAD * self._team.threads_each / blocks))
        return round_up(max(1, math.ceil(rows / bands)), tile_rows)

    def _run(self, name: str, nanoseconds: float, *arguments: Any) -> None:
        self._program.add(kernel(name), arguments, nanoseconds)
        if not self._defers or self._program.nanoseconds > LONGEST_PROGRAM * self._team.threads_each:
            self._flush()

    def _flush(self) -> None:
        program, self._program = self._program, Program()
        if program.calls:
            self._team.run(program, self.seat)


def check_shapes(*arrays: Frames, fits: bool) -> None:
    """Compiled code checks no bounds, so a mistake must stop here."""
    for x in arrays:
        fits = fits and (x.strides[-1] == x.itemsize or x.shape[-1] <= 1 or not x.size)
    if not fits:
        raise ValueError(f"arrays do not fit the operation, or a row is not dense: {[x.shape for x in arrays]}")
