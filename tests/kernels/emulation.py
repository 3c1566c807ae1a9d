"""A pytest plugin that runs the path named in EMULATED on a CPU without it.

The tile's shape, the weights' range and the activations' sign are the path's own. Only its multiply instruction is
replaced, by plain LLVM that does what the makers' manuals say it does.
"""

import os

from llvmlite import ir

from speechapp.engine.kernels import targets

targets.TARGET = TARGET = next(target for target in targets.TARGETS if target.name == os.environ["EMULATED"])

from speechapp.engine.kernels import tiles  # noqa: E402 (it reads TARGET as it is imported)


def dot_product(builder, sums, a, w):
    def byte(x, index, signed):
        top = builder.shl(x, tiles.every_lane(x, 24 - 8 * index))
        return (ir.IRBuilder.ashr if signed else ir.IRBuilder.lshr)(builder, top, tiles.every_lane(x, 24))

    for index in range(4):
        sums = builder.add(sums, builder.mul(byte(a, index, TARGET.lowest_code < 0), byte(w, index, True)))
    return sums


tiles.INT8[TARGET.name] = tiles.Arithmetic(dot_product) if TARGET.has_dot_product else tiles.INT8["portable"]
