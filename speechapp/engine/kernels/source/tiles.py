"""The innermost loop of every matrix product: a few rows times a few panels, with the sums held in registers.

With `amx.py`, this is the only code that differs between CPUs. Each instruction set supplies one step, which multiplies
four activation bytes by four weight bytes in every 32-bit lane; the loop around it is shared.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from speechapp.engine.kernels.packing import PANEL, RUN
from speechapp.engine.kernels.source.vectors import F32, I8, I16, I32, I64, call, emit_prefetch, repeat
from speechapp.engine.kernels.targets import TARGET, TARGETS, Target

STEP_BYTES = 64  # of a panel: 16 floats, or 16 × 4 codes

Step = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]  # (builder, sums, activations, weights) → sums


def split(builder: ir.IRBuilder, x: ir.Value, part: ir.IntType) -> ir.Value:
    """The same register, seen as narrower lanes."""
    return builder.bitcast(x, ir.VectorType(part, x.type.count * x.type.element.width // part.width))


def every_lane(like: ir.Value, number: int) -> ir.Value:
    return like.type([number] * like.type.count)


def vnni_step(builder: ir.IRBuilder, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    return call(builder, f"llvm.x86.avx512.vpdpbusd.{32 * sums.type.count}", sums.type, sums, a, w)


def arm_step(builder: ir.IRBuilder, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    name = "llvm.aarch64.neon.sdot.v4i32.v16i8"
    return call(builder, name, sums.type, sums, split(builder, w, I8), split(builder, a, I8))


def pairs_step(builder: ir.IRBuilder, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    """vpmaddubsw: two products into each 16-bit lane."""
    name = "llvm.x86.avx512.pmaddubs.w.512" if a.type.count == 16 else "llvm.x86.avx2.pmadd.ub.sw"
    sums = builder.add(sums, call(builder, name, sums.type, split(builder, a, I8), split(builder, w, I8)))
    # An empty piece of assembly pins the sum here. Left alone, LLVM regroups the additions and runs out of registers.
    return builder.asm(ir.FunctionType(sums.type, [sums.type]), "", "=v,0", [sums], side_effect=True)


def multiply_halves(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """vpmaddwd: the products of neighbouring 16-bit lanes into one of 32 bits."""
    name = "llvm.x86.avx512.pmaddw.d.512" if a.type.count == 32 else "llvm.x86.avx2.pmadd.wd"
    return call(builder, name, ir.VectorType(I32, a.type.count // 2), a, b)


def pairs_widen(builder: ir.IRBuilder, sums: ir.Value) -> ir.Value:
    return multiply_halves(builder, sums, every_lane(sums, 1))


def signed_halves(builder: ir.IRBuilder, x: ir.Value) -> tuple[ir.Value, ir.Value]:
    bits = every_lane(x, x.type.element.width // 2)
    return builder.ashr(builder.shl(x, bits), bits), builder.ashr(x, bits)


def portable_step(builder: ir.IRBuilder, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    """What vpmaddubsw does, from shifts and 16-bit products, which every CPU has."""
    a = split(builder, a, I16)
    low, high = signed_halves(builder, split(builder, w, I16))
    sums = builder.add(sums, builder.mul(builder.and_(a, every_lane(a, 0xFF)), low))
    return builder.add(sums, builder.mul(builder.lshr(a, every_lane(a, 8)), high))


def portable_widen(builder: ir.IRBuilder, sums: ir.Value) -> ir.Value:
    return builder.add(*signed_halves(builder, builder.bitcast(sums, ir.VectorType(I32, sums.type.count // 2))))


def vnni_halves_step(builder: ir.IRBuilder, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    """vpdpwssd: two products of 16-bit integers into each lane."""
    return call(builder, f"llvm.x86.avx512.vpdpwssd.{32 * sums.type.count}", sums.type, sums, a, w)


def halves_step(builder: ir.IRBuilder, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    """The same from vpmaddwd and an addition, which needs no multiplier."""
    return builder.add(sums, multiply_halves(builder, split(builder, a, I16), split(builder, w, I16)))


def float_step(builder: ir.IRBuilder, sums: ir.Value, a: ir.Value, w: ir.Value) -> ir.Value:
    return call(builder, f"llvm.fmuladd.v{sums.type.count}f32", sums.type, a, w, sums)


@dataclass(frozen=True)
class Arithmetic:
    step: Step
    lane: ir.Type = I32
    steps_per_pass: int = RUN // 4
    # Set where `step` adds in 16 bits, which packing.LANE_LIMIT makes exact for one pass. Widening takes a multiplier
    # too, so doing it once a pass and not once a step needs 5 multiplications where the usual way needs 8.
    widen: Callable[[ir.IRBuilder, ir.Value], ir.Value] | None = None


FLOAT32 = Arithmetic(float_step, F32, steps_per_pass=1)
INT8 = {
    "amx": Arithmetic(vnni_step),  # for the products that do not suit its matrix unit
    "avx512-vnni": Arithmetic(vnni_step),
    "avx512": Arithmetic(pairs_step, widen=pairs_widen),
    "avx-vnni": Arithmetic(vnni_step),
    "avx2": Arithmetic(pairs_step, widen=pairs_widen),
    "arm-dot": Arithmetic(arm_step),
    "portable": Arithmetic(portable_step, widen=portable_widen),
}
# For attention. The other paths have no such instruction, and attend in float32.
INT16 = {
    name: Arithmetic(vnni_halves_step if INT8[name].step is vnni_step else halves_step, steps_per_pass=1)
    for name in (target.name for target in TARGETS if target.has_pair_product)
}


@dataclass(frozen=True)
class Matrix:
    """The first two axes of an array, in LLVM values."""

    data: ir.Value  # a pointer to bytes
    rows: ir.Value
    stride: ir.Value  # in bytes

    def row(self, builder: ir.IRBuilder, index: int) -> ir.Value:
        """The address of a row. Past the end, it is the last row again: a tile's spare rows repeat its work."""
        last = builder.sub(self.rows, I64(1))
        clamped = builder.select(builder.icmp_signed("<", last, I64(index)), last, I64(index))
        return builder.gep(self.data, [builder.mul(clamped, self.stride)])


def at(builder: ir.IRBuilder, address: ir.Value, offset: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(address, [offset]), kind.as_pointer())


def emit_tile(
    builder: ir.IRBuilder,
    target: Target,
    arithmetic: Arithmetic,
    a: Matrix,
    w: Matrix,
    steps: ir.Value,
    out: Matrix,
    coming: ir.Value,
    step_bytes: ir.Value,
) -> None:
    """out[row, column] = Σ a[row, input] × w[input, column], for one tile.

    Meanwhile it prefetches the `coming` weights: an address and a number of bytes. A line now and then between the
    multiplications is free, where a burst of them would stall the core until memory had answered.
    """
    register = ir.VectorType(arithmetic.lane, target.lanes)
    narrow = ir.VectorType(I16, 2 * target.lanes)
    rows = [a.row(builder, row) for row in range(target.tile_rows)]
    firsts = range(0, target.tile_columns, target.lanes)
    columns = [builder.gep(w.row(builder, first // PANEL), [I64(4 * (first % PANEL))]) for first in firsts]
    cells = [(row, column) for row in range(len(rows)) for column in range(len(columns))]
    results = {(r, c): at(builder, out.row(builder, r), I64(4 * firsts[c]), register) for r, c in cells}

    # While 16-bit sums fill the registers, the 32-bit totals wait in `out`, which stays in the first-level cache.
    totals = results if arithmetic.widen else {cell: cgutils.alloca_once(builder, register) for cell in cells}
    for cell in cells:
        builder.store(register(None), totals[cell], align=4)

    coming_start = builder.inttoptr(builder.extract_value(coming, 0), I8.as_pointer())
    pace = builder.udiv(builder.extract_value(coming, 1), steps)  # bytes a step
    prefetches_per_pass = 0 if arithmetic.steps_per_pass == 1 else target.tile_columns // PANEL

    with cgutils.for_range_slice(builder, I64(0), steps, I64(arithmetic.steps_per_pass)) as (first_step, _):
        sums = {cell: narrow(None) if arithmetic.widen else builder.load(totals[cell]) for cell in cells}
        for ahead in range(arithmetic.steps_per_pass):
            step = builder.add(first_step, I64(ahead))
            if ahead < prefetches_per_pass:
                emit_prefetch(builder, builder.gep(coming_start, [builder.mul(step, pace)]), level=2)
            in_panel, in_row = builder.mul(step, step_bytes), builder.mul(step, I64(4))
            weights = [builder.load(at(builder, column, in_panel, register), align=4) for column in columns]
            for r, row in enumerate(rows):
                inputs = repeat(builder, builder.load(at(builder, row, in_row, arithmetic.lane), align=1), target.lanes)
                for c, weight in enumerate(weights):
                    sums[r, c] = arithmetic.step(builder, sums[r, c], inputs, weight)
        for cell in cells:
            if arithmetic.widen:
                sums[cell] = builder.add(builder.load(totals[cell], align=4), arithmetic.widen(builder, sums[cell]))
            builder.store(sums[cell], totals[cell], align=4)

    if not arithmetic.widen:
        for cell in cells:
            builder.store(builder.load(totals[cell]), results[cell], align=4)


def _tile_of(target: Target, has_pairs: bool = False) -> Any:
    @intrinsic
    def tile(typing: Any, a: Any, weights: Any, column: Any, out: Any, coming: Any) -> Any:
        """Multiply the first rows of `a` by the weights from `column` on, into the corner of `out`.

        The weights are panels, or a plain [step, column] that is padded to a whole tile. Integers give integers.
        """
        for_floats = INT16[target.name] if has_pairs else FLOAT32
        arithmetic = for_floats if weights.dtype == types.float32 else INT8[target.name]

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            arrays = [context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 1, 3)]
            rows, w, results = (
                Matrix(
                    builder.bitcast(array.data, I8.as_pointer()),
                    builder.extract_value(array.shape, 0),
                    builder.extract_value(array.strides, 0),
                )
                for array in arrays
            )
            if weights.ndim == 3:
                steps, step_bytes = builder.extract_value(arrays[1].shape, 1), I64(STEP_BYTES)
            else:
                steps, step_bytes, w = w.rows, w.stride, Matrix(w.data, I64(2**31), I64(STEP_BYTES))
            panel = builder.udiv(arguments[2], I64(PANEL))
            w = Matrix(builder.gep(w.data, [builder.mul(panel, w.stride)]), builder.sub(w.rows, panel), w.stride)
            emit_tile(builder, target, arithmetic, rows, w, steps, results, arguments[4], step_bytes)

        return types.none(a, weights, types.int64, out, types.UniTuple(types.int64, 2)), generate

    return tile


tile = _tile_of(TARGET)
pair_tile = _tile_of(TARGET, TARGET.has_pair_product)  # for two 16-bit integers in the place of each float
# For a decoder's step and for the last rows, where the whole tile would do the same rows over again.
half_tile, row_tile = (_tile_of(replace(TARGET, tile_rows=rows)) for rows in (TARGET.tile_rows // 2, 1))
