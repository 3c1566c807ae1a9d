"""A vector of eight float32 values, and its intrinsics.

Numba would load a float16 at a time, which keeps too few bytes in flight to use the memory's bandwidth. A vector is
loaded and stored 16 bytes at a time, so its address must be a multiple of 16. No index is checked or wraps around.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba.cuda import cgutils, types
from numba.cuda.extending import intrinsic, lower_builtin, models, register_model, type_callable

from speechapp.engine.cuda import VECTOR

FLOAT, HALF_BITS, INT = ir.FloatType(), ir.IntType(16), ir.IntType(32)
FLOATS = ir.VectorType(FLOAT, VECTOR)

Lanes = list[ir.Value]


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


vector = VectorType()


@register_model(VectorType)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: VectorType) -> None:
        super().__init__(manager, numba_type, FLOATS)


def _split(builder: ir.IRBuilder, value: ir.Value) -> Lanes:
    return [builder.extract_element(value, INT(lane)) for lane in range(value.type.count)]


def _joined(builder: ir.IRBuilder, lanes: Lanes) -> ir.Value:
    value = ir.Constant(ir.VectorType(lanes[0].type, len(lanes)), ir.Undefined)
    for lane, each in enumerate(lanes):
        value = builder.insert_element(value, each, INT(lane))
    return value


def _operands(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> list[Lanes]:
    """A number stands for a vector with it in every lane."""
    return [
        _split(builder, value) if kind == vector else [context.cast(builder, value, kind, types.float32)] * VECTOR
        for value, kind in zip(arguments, signature.args, strict=True)
    ]


def _libdevice(name: str) -> Callable[..., ir.Value]:
    def call(builder: ir.IRBuilder, *values: ir.Value) -> ir.Value:
        kind = ir.FunctionType(FLOAT, [FLOAT] * len(values))
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"__nv_{name}"), values)

    return call


def _lanewise(operation: Callable[..., ir.Value]) -> Callable[..., ir.Value]:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> ir.Value:
        operands = _operands(context, builder, signature, arguments)
        return _joined(builder, [operation(builder, *values) for values in zip(*operands, strict=True)])

    return generate


def _define(function: Callable[..., Any], operation: Callable[..., ir.Value]) -> None:
    type_callable(function)(lambda context: lambda left, right: vector if vector in (left, right) else None)
    for kinds in ((VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType)):
        lower_builtin(function, *kinds)(_lanewise(operation))


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, _libdevice("fast_fdividef"))


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    return vector(number), _lanewise(lambda builder, value: value)


@intrinsic
def exp(typing: Any, x: Any) -> Any:
    return vector(x), _lanewise(_libdevice("fast_expf"))


@intrinsic
def erf(typing: Any, x: Any) -> Any:
    return vector(x), _lanewise(_libdevice("erff"))


@intrinsic
def at_least(typing: Any, x: Any, floor: Any) -> Any:
    """It keeps a NaN, so that an overflow shows in the result."""
    return vector(x, floor), _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), b, a))


@intrinsic
def first_lanes(typing: Any, x: Any, count: Any, rest: Any) -> Any:
    """`x` in the first `count` lanes, and `rest` in the others."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> ir.Value:
        values, limit, fill = arguments
        inside = (builder.icmp_signed("<", limit.type(lane), limit) for lane in range(VECTOR))
        return _joined(
            builder, [builder.select(*pair, fill) for pair in zip(inside, _split(builder, values), strict=True)]
        )

    return vector(vector, types.int64, types.float32), generate


def _reduction(operation: Callable[..., ir.Value]) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> ir.Value:
        return reduce(lambda a, b: operation(builder, a, b), _split(builder, arguments[0]))

    return types.float32(vector), generate


@intrinsic
def total(typing: Any, x: Any) -> Any:
    return _reduction(ir.IRBuilder.fadd)


@intrinsic
def largest(typing: Any, x: Any) -> Any:
    return _reduction(_libdevice("fmaxf"))


def _pointer(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> ir.Value:
    """To the element that the first two arguments name. Its row is taken to be dense."""
    array_type, index_type = signature.args[:2]
    index = cgutils.unpack_tuple(builder, arguments[1])
    *row, column = (
        context.cast(builder, value, kind, types.intp) for value, kind in zip(index, index_type, strict=True)
    )
    array = context.make_array(array_type)(context, builder, arguments[0])
    start = cgutils.get_item_pointer(context, builder, array_type, array, [*row, column.type(0)], wraparound=False)
    return builder.gep(start, [column])


def _pieces(builder: ir.IRBuilder, pointer: ir.Value) -> list[ir.Value]:
    """Pointers to a vector's pieces of 16 bytes. They are words, since PTX has no load of eight float16s."""
    first = builder.bitcast(pointer, ir.VectorType(INT, 4).as_pointer())
    return [builder.gep(first, [INT(piece)]) for piece in range(2 if pointer.type.pointee == FLOAT else 1)]


def _ptx(builder: ir.IRBuilder, text: str, result: ir.Type, *values: ir.Value) -> ir.Value:
    letters = {FLOAT: "f", INT: "r", HALF_BITS: "h"}
    constraints = ",".join([f"={letters[result]}", *(letters[value.type] for value in values)])
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(ir.InlineAsm(kind, f"{{ .reg .b16 low, high; {text} }}", constraints), values)


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    """The vector that starts at an index, which is a tuple."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> ir.Value:
        pieces = _pieces(builder, _pointer(context, builder, signature, arguments))
        words = [word for piece in pieces for word in _split(builder, builder.load(piece, align=16))]
        if array.dtype == types.float32:
            return _joined(builder, [builder.bitcast(word, FLOAT) for word in words])
        halves = [f"mov.b32 {{low, high}}, $1; cvt.f32.f16 $0, {half};" for half in ("low", "high")]
        return _joined(builder, [_ptx(builder, half, FLOAT, word) for word in words for half in halves])

    return (vector(array, index), generate) if len(index) == array.ndim else None


@intrinsic
def load_unaligned(typing: Any, array: Any, index: Any) -> Any:
    """As `load`, a value at a time."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> ir.Value:
        first = _pointer(context, builder, signature, arguments)
        lanes = [builder.load(builder.gep(first, [INT(lane)])) for lane in range(VECTOR)]
        if array.dtype == types.float16:
            lanes = [_ptx(builder, "cvt.f32.f16 $0, $1;", FLOAT, lane) for lane in lanes]
        return _joined(builder, lanes)

    return (vector(array, index), generate) if len(index) == array.ndim else None


@intrinsic
def store(typing: Any, array: Any, index: Any, x: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Lanes) -> None:
        lanes = _split(builder, arguments[2])
        if array.dtype == types.float32:
            words = [builder.bitcast(lane, INT) for lane in lanes]
        else:
            rounding = "cvt.rn.f16.f32 low, $1; cvt.rn.f16.f32 high, $2; mov.b32 $0, {low, high};"
            words = [_ptx(builder, rounding, INT, *lanes[lane : lane + 2]) for lane in range(0, VECTOR, 2)]
        for number, piece in enumerate(_pieces(builder, _pointer(context, builder, signature, arguments))):
            builder.store(_joined(builder, words[4 * number :][:4]), piece, align=16)

    return (types.void(array, index, vector), generate) if len(index) == array.ndim else None
