"""Splits one window by stage, and sets each matrix product against the cores' peak.

python -m benchmarks.stages [--model large] [--threads 2] [--seconds 5]
"""

import argparse
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from benchmarks.machine import cpu_name
from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.source import amx
from speechapp.engine.kernels.source.tiles import FLOAT32, INT8, INT16, Arithmetic
from speechapp.engine.kernels.source.vectors import I8, I16
from speechapp.engine.kernels.targets import TARGET
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.features import normalise
from speechapp.engine.parakeet.network import Parakeet
from speechapp.models.catalogue import find_source
from speechapp.models.loading import load_network

CHAINS = 12  # independent sums, enough to hide any multiplier's latency


def peak(arithmetic: Arithmetic, products_per_lane: int) -> float:
    """Operations a second that one core reaches with the tile's multiply instruction and no memory to read."""

    @intrinsic
    def multiply(typing: Any, passes: Any, memory: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            register = ir.VectorType(arithmetic.lane, TARGET.lanes)
            kind = ir.VectorType(I16, 2 * TARGET.lanes) if arithmetic.widen else register
            data = builder.bitcast(context.make_array(memory)(context, builder, arguments[1]).data, kind.as_pointer())
            places = [builder.gep(data, [I16(chain)]) for chain in range(CHAINS + 1)]
            weight, *firsts = (builder.load(place, align=4) for place in places)
            chains = [cgutils.alloca_once_value(builder, first) for first in firsts]
            with cgutils.for_range(builder, arguments[0]):
                for chain in chains:
                    sums = builder.load(chain)
                    operands = (builder.bitcast(x, register) for x in (sums, weight))
                    builder.store(arithmetic.step(builder, sums, *operands), chain)
            for chain, place in zip(chains, places, strict=False):
                builder.store(builder.load(chain), place, align=4)

        return types.none(passes, memory), generate

    run, memory, passes = numba.njit(lambda n, x: multiply(n, x)), np.zeros(16 * (CHAINS + 1), np.float32), 3_000_000
    fastest = min(seconds_for(lambda: run(passes, memory)) for _ in range(8))
    return 2 * products_per_lane * TARGET.lanes * CHAINS * passes / fastest


def matrix_unit_peak() -> float:
    """The same for AMX's multiply instruction."""

    @amx.on_integers
    def multiply(builder: ir.IRBuilder) -> None:
        for sums, frames in zip(amx.SUMS, amx.FRAMES, strict=True):
            for register, weights in zip(sums, amx.WEIGHTS, strict=True):
                amx.instruction(builder, "tdpbusd", I8(register), I8(frames), I8(weights))

    @numba.njit
    def run(passes: int) -> None:
        amx.claim_registers(())
        for _ in range(passes):
            multiply(())
        amx.release_registers(())

    passes = 500_000
    return 2 * amx.TILE**2 * amx.ROW_BYTES * passes / min(seconds_for(lambda: run(passes)) for _ in range(8))


def seconds_for(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


class Stopwatch(Workspace):
    """Adds up each operation's own time, less that of the operations inside it."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.network = ""
        self.seconds: dict[str, float] = defaultdict(float)
        self.operations: dict[str, float] = defaultdict(float)

    def deferred(self) -> Any:
        return nullcontext()  # so that each operation can be timed, with its call from Python

    def _timed(self, name: str, operations: float, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        start, inner = time.perf_counter(), sum(self.seconds.values())
        result = method(*arguments, **options)
        elapsed = time.perf_counter() - start - (sum(self.seconds.values()) - inner)
        self.seconds[f"{self.network}: {name}"] += elapsed
        self.operations[f"{self.network}: {name}"] += operations
        return result

    def linear(self, x: Frames, layer: Linear, *rest: Any, **options: Any) -> Frames:
        name = f"{x.shape[1]} → {layer.outputs}, {layer.panels.dtype}"
        return self._timed(name, 2 * x.size * layer.outputs, super().linear, x, layer, *rest, **options)

    def attention(self, queries: Frames, *rest: Any, rounded: bool) -> Frames:
        products = 3 if rest[-1] else 2  # relative positions need one more
        operations = 2 * products * queries.size * len(queries)
        kind = "int16" if rounded and TARGET.has_pair_product else "float32"
        return self._timed(f"attention, {kind}", operations, super().attention, queries, *rest, rounded=rounded)

    def depthwise(self, *arguments: Any, **options: Any) -> np.ndarray:
        return self._timed("depthwise convolution", 0, super().depthwise, *arguments, **options)

    def gated_linear_unit(self, *arguments: Any) -> Frames:
        return self._timed("GLU", 0, super().gated_linear_unit, *arguments)

    def quantise(self, *arguments: Any) -> Any:
        return self._timed("quantising", 0, super().quantise, *arguments)

    def layer_norm(self, *arguments: Any) -> Frames:
        return self._timed("LayerNorm", 0, super().layer_norm, *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="large")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, default=5)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    model = load_network(find_source(options.model))
    window = np.random.default_rng(0).standard_normal(round(16_000 * options.seconds), np.float32)
    work = Stopwatch(options.threads)

    def run() -> None:
        work.seconds.clear()
        work.operations.clear()
        work.network = "frontend"
        if isinstance(model, Parakeet):
            states = model.states(normalise(model.log_mel(window, work)), 0, work)
            work.network = "encoder"
            model.finish(states, 0, work)
        else:
            features = model.frontend.features(window, work)
            work.network = "encoder"
            model.encoder.logits(features, work)

    runs = [{"whole window": seconds_for(run), **work.seconds} for _ in range(options.repeats + 1)][1:]
    int8_peak = matrix_unit_peak() if TARGET.has_matrix_unit else peak(INT8[TARGET.name], 4)
    peaks = {"int8": int8_peak, "float32": peak(FLOAT32, 1)}
    if TARGET.has_pair_product:
        peaks["int16"] = peak(INT16[TARGET.name], 2)
    print(f"{cpu_name()}, {TARGET.name}, {options.threads} threads, medians of {options.repeats}")
    print("One core's peak:", ", ".join(f"{kind} {rate / 1e9:.0f} GOPS" for kind, rate in peaks.items()), "\n")
    print("| Stage | ms | GOPS | Of peak |\n| --- | ---: | ---: | ---: |")
    for name in [*work.seconds, "whole window"]:
        seconds = statistics.median(run[name] for run in runs)
        rate = work.operations[name] / seconds
        figures = f"{rate / 1e9:.0f} | {rate / peaks[name.split()[-1]] / options.threads:.0%}" if rate else " | "
        print(f"| {name} | {1000 * seconds:.1f} | {figures} |")


if __name__ == "__main__":
    main()
