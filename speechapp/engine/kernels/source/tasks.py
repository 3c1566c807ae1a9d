"""How threads share a program, and the tasks of each kernel in it.

Every thread enters the same kernel. It claims numbered tasks from its own part of the work, which keeps neighbouring
data in one core's cache, and then from the others' parts, so a core that is slow or busy simply does fewer. A task's
result never depends on who ran it. A kernel is over when the last thread inside has left, so no one ever waits for a
thread that has yet to arrive.
"""

from collections.abc import Callable, Iterator
from typing import Annotated, Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from speechapp.engine.kernels.program import COUNTER_GAP
from speechapp.engine.kernels.source.signatures import Claims, Int, array, inline
from speechapp.engine.kernels.source.vectors import I32, I64, call

# A thread looks this many times whether the others have finished their last tasks, and then sleeps. That is 0.1 to 0.5
# ms, by CPU: longer than most tasks, and far shorter than a thread that has lost its core stays away.
PATIENCE = 10_000

Calls = Annotated[np.ndarray, array(np.int64, 2)]
Counters = Annotated[np.ndarray, array(np.int64, 3, is_written=True)]  # [call, threads inside and then each part, gap]
Word = Annotated[np.ndarray, array(np.int64, 1, is_written=True)]
Memory = Annotated[np.ndarray, array(np.uint8, 1, is_written=True)]


def on_word(emit: Callable[[ir.IRBuilder, ir.Value, ir.Value], ir.Value]) -> Any:
    """An intrinsic that takes a word's address and a number, and returns what the word was."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return emit(builder, builder.inttoptr(arguments[0], I64.as_pointer()), arguments[1])

    return intrinsic(lambda typing, address, number: (types.int64(types.int64, types.int64), generate))


atomic_add = on_word(lambda builder, word, number: builder.atomic_rmw("add", word, number, "seq_cst"))
atomic_max = on_word(lambda builder, word, number: builder.atomic_rmw("max", word, number, "seq_cst"))


@intrinsic
def peek(typing: Any, address: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.load_atomic(builder.inttoptr(arguments[0], I64.as_pointer()), "seq_cst", 8)

    return types.int64(types.int64), generate


def emit_pause(builder: ir.IRBuilder, triple: str) -> None:
    """Tell the core that this is only a wait, so that it saves power and gives way to its other hardware thread."""
    if triple.startswith("x86"):
        call(builder, "llvm.x86.sse2.pause", ir.VoidType())
    elif triple.startswith(("aarch64", "arm64")):
        call(builder, "llvm.aarch64.isb", ir.VoidType(), I32(15))


@intrinsic
def pause(typing: Any) -> Any:
    return types.none(), lambda context, builder, *rest: emit_pause(builder, llvm.get_process_triple())


@intrinsic
def call_kernel(typing: Any, function: Any, words: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [I64] * 5)
        operands = [builder.extract_value(arguments[1], index) for index in range(5)]
        builder.call(builder.inttoptr(arguments[0], kind.as_pointer()), operands)

    return types.none(types.int64, types.UniTuple(types.int64, 5)), generate


@intrinsic
def address(typing: Any, x: Any) -> Any:
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        return builder.ptrtoint(context.make_array(x)(context, builder, arguments[0]).data, I64)

    return types.int64(x), generate


@inline
def share(claims: Claims, count: int, at_a_time: int) -> Iterator[int]:
    """This thread's tasks from `range(count)`: its own part first, then what is left of the others'."""
    counters, parts, home = claims
    for ahead in range(parts):
        part = (home + ahead) % parts
        start, end = part * count // parts, (part + 1) * count // parts
        counter = counters + 8 * COUNTER_GAP * part
        while start + peek(counter) < end:  # looking is cheaper than claiming, which takes the line from the others
            first = start + atomic_add(counter, at_a_time)
            for task in range(first, min(first + at_a_time, end)):  # noqa: UP028 (Numba has no `yield from`)
                yield task


def execute(
    claims: Claims, calls: Calls, counters: Counters, finished: Word, leave: Word, home: Int, scratch: Memory
) -> None:
    """Return when all the calls are finished, when `leave` is set, or after waiting too long for another thread."""
    done, parts = address(finished), counters.shape[1] - 1
    while not peek(address(leave)):
        step = peek(done)
        if step >= len(calls):
            return
        inside = address(counters[step])
        atomic_add(inside, 1)
        if peek(done) == step:
            call_kernel(calls[step, 0], (address(calls[step]), inside + 8 * COUNTER_GAP, parts, home, address(scratch)))
        if atomic_add(inside, -1) == 1:
            atomic_max(done, step + 1)
        looks = 0
        while peek(done) == step:
            looks += 1
            if looks == PATIENCE:
                return
            pause()
