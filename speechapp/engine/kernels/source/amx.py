"""The int8 product on AMX, the matrix unit of Intel's Xeons. It equals `matmul.int8_product` to the bit.

AMX has eight registers of 16 rows × 64 bytes, and one instruction multiplies 16 frames by 16 outputs over 64 inputs.
It wants the weights just as 16 steps of a panel already lie, so the packed model is the same.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from speechapp.engine.kernels.packing import BLOCK, PANEL
from speechapp.engine.kernels.source.matmul import finish_int8, prefetch_rows, task_corner, task_count
from speechapp.engine.kernels.source.signatures import BytePanels, Claims, Codes, Int, OutRows, Row, Scratch, inline
from speechapp.engine.kernels.source.tasks import address, share
from speechapp.engine.kernels.source.vectors import I8, I64, call, emit_prefetch
from speechapp.engine.kernels.targets import AMX_ROWS

ROWS, ROW_BYTES = AMX_ROWS, 64  # of a register
TILE = 2 * ROWS  # frames, and as many outputs: four registers of sums, two of frames and two of weights
SUMS, FRAMES, WEIGHTS = ((0, 1), (2, 3)), (4, 5), (6, 7)  # the registers' numbers

# What `ldtilecfg` reads: a version, then each register's bytes a row, then its rows.
SHAPES = bytes([1]).ljust(16, b"\0") + bytes([ROW_BYTES, 0] * 8).ljust(32, b"\0") + bytes([ROWS] * 8).ljust(16, b"\0")


def instruction(builder: ir.IRBuilder, name: str, *operands: ir.Value) -> None:
    call(builder, f"llvm.x86.{name}", ir.VoidType(), *operands)


def pointer(builder: ir.IRBuilder, address: ir.Value, offset: int = 0) -> ir.Value:
    return builder.inttoptr(builder.add(address, I64(offset)), I8.as_pointer())


def emit_claim_registers(builder: ir.IRBuilder) -> None:
    """Give this thread's registers their shape, and clear them."""
    shapes = cgutils.global_constant(builder, "amx_shapes", cgutils.make_bytearray(SHAPES))
    instruction(builder, "ldtilecfg", builder.bitcast(shapes, I8.as_pointer()))


def emit_step(builder: ir.IRBuilder, upper: Any, lower: Any, stride: Any, left: Any, right: Any) -> None:
    """Add 64 inputs' products to the sums, given the addresses of two sets of 16 frames and of two panels."""
    for row, frames in enumerate((upper, lower)):
        instruction(builder, "tileloadd64", I8(FRAMES[row]), pointer(builder, frames), stride)
        for column, panel in enumerate((left, right)):
            if row == 0:  # "t1": the weights stream by, and leave the first-level cache to the frames
                instruction(builder, "tileloaddt164", I8(WEIGHTS[column]), pointer(builder, panel), I64(ROW_BYTES))
            instruction(builder, "tdpbusd", I8(SUMS[row][column]), I8(FRAMES[row]), I8(WEIGHTS[column]))


def emit_take_sums(builder: ir.IRBuilder, upper: Any, lower: Any, stride: Any) -> None:
    """Store the sums, as integers, and start again from 0."""
    for registers, start in zip(SUMS, (upper, lower), strict=True):
        for column, register in enumerate(registers):
            instruction(builder, "tilestored64", I8(register), pointer(builder, start, column * ROW_BYTES), stride)
            instruction(builder, "tilezero", I8(register))


def on_integers(emit: Callable[..., None]) -> Any:
    """An intrinsic that takes one tuple, of addresses and sizes."""

    @intrinsic
    def operation(typing: Any, integers: Any) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
            emit(builder, *cgutils.unpack_tuple(builder, arguments[0], len(integers)))

        return types.none(integers), generate

    return operation


step, take_sums = on_integers(emit_step), on_integers(emit_take_sums)
prefetch_line = on_integers(lambda builder, line: emit_prefetch(builder, pointer(builder, line), level=2))
release_registers = on_integers(lambda builder: instruction(builder, "tilerelease"))
claim_registers = on_integers(emit_claim_registers)


@inline
def row_address(x: np.ndarray, row: int) -> int:
    return address(x) + row * x.strides[0]


def int8_product(
    claims: Claims,
    codes: Codes,
    row_scale: Row,
    row_zero: Row,
    panels: BytePanels,
    scale: Row,
    code_sum: Row,
    bias: Row,
    activation: Int,
    add: Int,
    out: OutRows,
    band: Int,
    sums: Scratch,
) -> None:
    """While the matrix unit makes a tile, the vector unit finishes the one before it, a few rows after each step."""
    claim_registers(())
    terms = (row_scale, row_zero, scale, code_sum, bias, activation, add, out)
    steps = panels.strides[0] // (ROWS * ROW_BYTES)
    rows_a_step = (TILE + steps - 1) // steps
    # The tile that waits in `sums`: the row and columns of `out` that it has, and its rows still to be finished.
    corner, columns, done, end = 0, (0, 0), 0, 0
    for task in share(claims, task_count(band, out), 1):
        top, block = task_corner(task, band, out)
        bottom = min(top + band, len(out))
        # The next block's weights arrive from memory during this one. A step reads 2 × ROWS lines of its own.
        coming, strips = row_address(panels, (block + BLOCK) // PANEL), (bottom - top + TILE - 1) // TILE
        lines_a_step = (2 * ROWS + strips - 1) // strips
        for first in range(top, bottom, TILE):
            last = min(first + TILE, bottom)
            upper, lower = min(first, len(out) - ROWS), min(first + ROWS, len(out) - ROWS)  # never past the last frame
            for left in range(block, block + BLOCK, TILE):
                for i in range(steps):
                    frames = (row_address(codes, upper) + i * ROW_BYTES, row_address(codes, lower) + i * ROW_BYTES)
                    panel = row_address(panels, left // PANEL) + i * ROWS * ROW_BYTES
                    step((*frames, codes.strides[0], panel, panel + panels.strides[0]))
                    for _ in range(lines_a_step):
                        prefetch_line((coming,))
                        coming += ROW_BYTES
                    prefetch_rows(out[first + i * rows_a_step : last, left : left + TILE][:rows_a_step])
                    rows = (done, min(done + rows_a_step, end))
                    finish_int8(sums[done - corner :], rows, columns, *terms)
                    done = rows[1]
                take_sums((row_address(sums, 0), row_address(sums, lower - upper), sums.strides[0]))
                corner, columns, done, end = upper, (left, left + TILE), first, last
    finish_int8(sums[done - corner :], (done, end), columns, *terms)
    release_registers(())
