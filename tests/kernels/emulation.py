"""A pytest plugin that runs the path named in EMULATED on a CPU without it.

The tile's shape, the weights' range and the activations' sign are the path's own. Only its multiply instruction is
replaced, by plain LLVM that does what the makers' manuals say it does.
"""

import os

from llvmlite import ir

from speechapp.engine.kernels import targets

targets.TARGET = TARGET = next(target for target in targets.TARGETS if target.name == os.environ["EMULATED"])

os.environ["NUMBA_OPT"] = "0"  # as for any compiler

from speechapp.engine.kernels.jit import COMMON_KERNELS, code_folder  # noqa: E402 (they read TARGET as they are imported)
from speechapp.engine.kernels.source import tiles  # noqa: E402


def dot_product(builder, sums, a, w):
    def byte(x, index, signed):
        top = builder.shl(x, tiles.every_lane(x, 24 - 8 * index))
        return (ir.IRBuilder.ashr if signed else ir.IRBuilder.lshr)(builder, top, tiles.every_lane(x, 24))

    for index in range(4):
        sums = builder.add(sums, builder.mul(byte(a, index, TARGET.lowest_code < 0), byte(w, index, True)))
    return sums


def pair_product(builder, sums, a, w):
    for left, right in zip(tiles.signed_halves(builder, a), tiles.signed_halves(builder, w), strict=True):
        sums = builder.add(sums, builder.mul(left, right))
    return sums


tiles.INT8[TARGET.name] = tiles.Arithmetic(dot_product) if TARGET.has_dot_product else tiles.INT8["portable"]
if TARGET.has_pair_product:
    tiles.INT16[TARGET.name] = tiles.Arithmetic(pair_product, steps_per_pass=1)

from speechapp.engine.kernels.source.compiler import compile_missing  # noqa: E402

code_folder().mkdir(parents=True, exist_ok=True)
compile_missing(code_folder(), COMMON_KERNELS)  # here, since a compiler of its own would not emulate
