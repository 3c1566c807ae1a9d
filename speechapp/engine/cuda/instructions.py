"""What numba-cuda has no word for: a row's address, a 16-byte load and the tensor cores' int8 product."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.cuda.extending import intrinsic

BYTE, WORD = ir.IntType(8), ir.IntType(32)


@intrinsic
def row_of(typing: Any, matrix: Any, index: Any) -> Any:
    """A pointer to the start of a row."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data, stride = (builder.extract_value(arguments[0], field) for field in (0, 3))
        offset = builder.mul(arguments[1], builder.sext(stride, arguments[1].type))
        return builder.bitcast(builder.gep(builder.bitcast(data, BYTE.as_pointer()), [offset]), data.type)

    return matrix[0](matrix, types.int64), emit


@intrinsic
def load_four(typing: Any, pointer: Any, index: Any) -> Any:
    """pointer[index : index + 4], in one instruction. They must start on a multiple of 16 bytes."""
    four = types.UniTuple(pointer.dtype, 4)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.gep(arguments[0], [arguments[1]])
        vector = ir.VectorType(context.get_value_type(pointer.dtype), 4)
        values = builder.load(builder.bitcast(first, vector.as_pointer()), align=16)
        return context.make_tuple(builder, four, [builder.extract_element(values, WORD(i)) for i in range(4)])

    return four(pointer, types.int64), emit


@intrinsic
def multiply_add(typing: Any, codes: Any, weights: Any, even: Any, odd: Any) -> Any:
    """One warp does sums[8, 8] += codes[8, 16] × weights[16, 8], with the three spread over its lanes.

    Lane 4g + t gives codes[g, 4t : 4t + 4] and weights[4t : 4t + 4, g], and keeps sums[g, 2t] and sums[g, 2t + 1].
    """
    pair = types.UniTuple(types.int32, 2)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.LiteralStructType([WORD, WORD]), [WORD] * 4)
        text = "mma.sync.aligned.m8n8k16.row.col.s32.u8.s8.s32 {$0, $1}, {$2}, {$3}, {$4, $5};"
        sums = builder.asm(kind, text, "=r,=r,r,r,r,r", arguments, side_effect=True)
        return context.make_tuple(builder, pair, [builder.extract_value(sums, i) for i in range(2)])

    return pair(types.int32, types.int32, types.int32, types.int32), emit
