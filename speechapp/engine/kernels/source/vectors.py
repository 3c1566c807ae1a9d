"""A Numba type for many floats at once, so that kernels are vectorised by construction and still read as Python.

One `Vector` is four registers, so a sum that waits for its last term still keeps the core busy. `+ - * /` work on
vectors and on a vector with a number. `load` and `store` stop at the end of a row, so rows may have any length.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from speechapp.engine.kernels.targets import AMX_ROWS, TARGET

WIDTH = 2 * AMX_ROWS if TARGET.has_matrix_unit else 4 * TARGET.lanes  # no wider than a tile of the matrix unit
LINE = 16  # floats in a cache line

I8, I16, I32, I64, F32 = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.IntType(64), ir.FloatType()
FLOATS, INTS = ir.VectorType(F32, WIDTH), ir.VectorType(I32, WIDTH)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Vector")


Vector = Any  # in annotations
VECTOR = VectorType()


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, FLOATS)


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    """Emit a call to one of LLVM's intrinsics."""
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def repeat(builder: ir.IRBuilder, value: ir.Value, count: int) -> ir.Value:
    """Emit a vector with `value` in every lane."""
    first = builder.insert_element(ir.VectorType(value.type, count)(ir.Undefined), value, I32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(I32, count)(None))


def emit_prefetch(builder: ir.IRBuilder, address: ir.Value, level: int, to_write: bool = False) -> None:
    """Into the first-level cache or the second. Any address will do: one that is not mapped is ignored."""
    locality, is_data = I32(4 - level), I32(1)
    call(builder, "llvm.prefetch.p0", ir.VoidType(), address, I32(int(to_write)), locality, is_data)


def _as_vectors(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> list[ir.Value]:
    return [
        value if kind == VECTOR else repeat(builder, context.cast(builder, value, kind, types.float32), WIDTH)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _lanewise(emit: Callable[..., ir.Value]) -> Any:
    """Numba's code generator for an operation on vectors, with numbers repeated across the lanes."""
    return lambda context, builder, *operands: emit(builder, *_as_vectors(context, builder, *operands))


def _define_operator(function: Any, instruction: str) -> None:
    @type_callable(function)
    def infer(context: Any) -> Any:
        return lambda a, b: VECTOR if VECTOR in (a, b) else None

    # "contract" lets a product and a sum become one fused multiply-add. Nothing else may be reordered.
    generate = _lanewise(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for operands in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(function, *operands)(generate)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
    _define_operator(getattr(operator, f"i{_name}"), _instruction)


def _larger(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


def _smaller(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def _across_lanes(combine: Callable[..., ir.Value]) -> Any:
    """Fold a vector in halves until one number is left."""

    def emit(builder: ir.IRBuilder, x: ir.Value) -> ir.Value:
        while (half := x.type.count // 2) > 0:
            lanes = ir.VectorType(I32, half)
            x = combine(builder, *(builder.shuffle_vector(x, x, lanes([*range(i, i + half)])) for i in (0, half)))
        return builder.extract_element(x, I32(0))

    return _lanewise(emit)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    return VECTOR(number), _lanewise(lambda builder, x: x)


@intrinsic
def maximum(typing: Any, a: Any, b: Any) -> Any:
    return VECTOR(a, b), _lanewise(_larger)


@intrinsic
def minimum(typing: Any, a: Any, b: Any) -> Any:
    return VECTOR(a, b), _lanewise(_smaller)


@intrinsic
def absolute(typing: Any, x: Any) -> Any:
    return VECTOR(x), _lanewise(lambda builder, x: call(builder, f"llvm.fabs.v{WIDTH}f32", FLOATS, x))


@intrinsic
def square_root(typing: Any, number: Any) -> Any:
    """Of one number. NumPy's would call the C library."""
    return types.float32(types.float32), lambda context, builder, _, x: call(builder, "llvm.sqrt.f32", F32, *x)


@intrinsic
def from_integers(typing: Any, x: Any) -> Any:
    """The floats, for lanes whose bits are those of 32-bit integers."""
    return VECTOR(x), _lanewise(lambda builder, x: builder.sitofp(builder.bitcast(x, INTS), FLOATS))


@intrinsic
def within(typing: Any, x: Any, count: Any, fill: Any) -> Any:
    """The first `count` lanes of x, and `fill` in the rest."""

    def emit(builder: ir.IRBuilder, x: ir.Value, count: ir.Value, fill: ir.Value) -> ir.Value:
        return builder.select(builder.fcmp_ordered("<", FLOATS([*map(float, range(WIDTH))]), count), x, fill)

    return VECTOR(x, count, fill), _lanewise(emit)


@intrinsic
def total(typing: Any, x: Any) -> Any:
    return types.float32(x), _across_lanes(ir.IRBuilder.fadd)


@intrinsic
def largest(typing: Any, x: Any) -> Any:
    return types.float32(x), _across_lanes(_larger)


@intrinsic
def smallest(typing: Any, x: Any) -> Any:
    return types.float32(x), _across_lanes(_smaller)


# At this size a float has no bits left for a fraction: adding it rounds, and leaves the integer in the lowest bits.
ROUNDER = 1.5 * 2**23


@intrinsic
def times_power_of_two(typing: Any, x: Any, exponent_plus_rounder: Any) -> Any:
    """x × 2ⁿ, by adding n to the exponent's bits."""

    def emit(builder: ir.IRBuilder, x: ir.Value, exponent: ir.Value) -> ir.Value:
        shifted = builder.shl(builder.bitcast(exponent, INTS), INTS([23] * WIDTH))
        return builder.bitcast(builder.add(builder.bitcast(x, INTS), shifted), FLOATS)

    return VECTOR(x, exponent_plus_rounder), _lanewise(emit)


@intrinsic
def in_pairs(typing: Any, low_plus_rounder: Any, high_plus_rounder: Any) -> Any:
    """Two 16-bit integers in each lane."""

    def emit(builder: ir.IRBuilder, low: ir.Value, high: ir.Value) -> ir.Value:
        low = builder.and_(builder.bitcast(low, INTS), INTS([0xFFFF] * WIDTH))
        return builder.bitcast(builder.or_(low, builder.shl(builder.bitcast(high, INTS), INTS([16] * WIDTH))), FLOATS)

    return VECTOR(low_plus_rounder, high_plus_rounder), _lanewise(emit)


def _place(context: Any, builder: ir.IRBuilder, row_type: Any, row: ir.Value, start: ir.Value) -> tuple[Any, Any, Any]:
    """The address of row[start], whether a whole vector lies there, and otherwise which lanes do."""
    array = context.make_array(row_type)(context, builder, row)
    left = builder.sub(builder.extract_value(array.shape, 0), start)
    address = builder.bitcast(builder.gep(array.data, [start]), FLOATS.as_pointer())
    inside = builder.icmp_signed("<", INTS([*range(WIDTH)]), repeat(builder, builder.trunc(left, I32), WIDTH))
    return address, builder.icmp_signed(">=", left, I64(WIDTH)), inside


@intrinsic
def load(typing: Any, row: Any, start: Any, fill: Any = 0.0) -> Any:
    """row[start : start + WIDTH], with `fill` in the lanes past the row's end."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        address, whole, inside = _place(context, builder, row, *arguments[:2])
        given = isinstance(fill, types.Number)
        filler = repeat(builder, arguments[2], WIDTH) if given else FLOATS(None)
        result = cgutils.alloca_once(builder, FLOATS)
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                builder.store(builder.load(address, align=4), result)
            with otherwise:
                part = call(builder, f"llvm.masked.load.v{WIDTH}f32.p0", FLOATS, address, I32(4), inside, filler)
                builder.store(part, result)
        return builder.load(result)

    return VECTOR(row, types.int64, types.float32 if isinstance(fill, types.Number) else types.Omitted(0.0)), generate


@intrinsic
def store(typing: Any, row: Any, start: Any, x: Any) -> Any:
    """row[start : start + WIDTH] = x, dropping the lanes past the row's end."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        address, whole, inside = _place(context, builder, row, *arguments[:2])
        with builder.if_else(whole, likely=True) as (then, otherwise):
            with then:
                builder.store(arguments[2], address, align=4)
            with otherwise:
                call(builder, f"llvm.masked.store.v{WIDTH}f32.p0", ir.VoidType(), arguments[2], address, I32(4), inside)

    return types.none(row, types.int64, x), generate


@intrinsic
def prefetch(typing: Any, row: Any, start: Any) -> Any:
    """Ask for the cache line of row[start], without waiting for it. An address past the row's end does no harm."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        address, _, _ = _place(context, builder, row, *arguments)
        emit_prefetch(builder, builder.bitcast(address, I8.as_pointer()), level=1, to_write=row.mutable)

    return types.none(row, types.int64), generate


def _narrow_store(kept: ir.IntType) -> Any:
    @intrinsic
    def narrow_store(typing: Any, row: Any, start: Any, x_plus_rounder: Any) -> Any:
        """Store the lowest bits of each lane, from row[start] on. The row must have room for them all."""

        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            address, _, _ = _place(context, builder, row, *arguments[:2])
            low = builder.trunc(builder.bitcast(arguments[2], INTS), ir.VectorType(kept, WIDTH))
            builder.store(low, builder.bitcast(address, low.type.as_pointer()), align=1)

        return types.none(row, types.int64, x_plus_rounder), generate

    return narrow_store


store_bytes, store_halves = _narrow_store(I8), _narrow_store(I16)
