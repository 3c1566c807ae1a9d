"""Compiles the kernels that a folder lacks: `python -m speechapp.engine.kernels.source.compiler FOLDER`.

Any number of these processes can share the work.
"""

import gc
import importlib
import sys
import typing
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
from filelock import FileLock, Timeout
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from speechapp.engine.kernels.jit import KERNELS, ObjectCode, Parameter
from speechapp.engine.kernels.source.signatures import OPTIONS, inline
from speechapp.engine.kernels.source.vectors import F32, I32, I64
from speechapp.engine.kernels.targets import target_machine

# Words of NumPy's PyArrayObject, which is part of its binary interface, after Python's own header.
DATA, SHAPE, STRIDES = (object.__basicsize__ // 8 + word for word in (0, 2, 3))
SYMBOL = "kernel"
# No kernel raises. Numba would first take the GIL to report it, so with this in its place all of that code goes.
NO_REPORTS = """
declare void @llvm.trap()
define void @numba_gil_ensure(ptr %state) alwaysinline {
  call void @llvm.trap()
  unreachable
}
"""


def numba_type(parameter: Parameter) -> types.Type:
    if parameter.kind == "array":
        element = numba.from_dtype(parameter.dtype)
        return types.Array(element, parameter.dimensions, "A", readonly=not parameter.is_written)
    return {"int": types.int64, "float": types.float32, "scratch": types.Array(types.float32, 2, "A")}[parameter.kind]


def decoder(parameters: tuple[Parameter, ...]) -> Any:
    """An intrinsic that undoes `Kernel.encode`."""
    kinds = types.Tuple([numba_type(parameter) for parameter in parameters])

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        def word(address: ir.Value, index: int) -> ir.Value:
            return builder.load(builder.gep(builder.inttoptr(address, I64.as_pointer()), [I64(index)]))

        def make_array(kind: types.Array, data: ir.Value, shape: list[ir.Value], strides: list[ir.Value]) -> ir.Value:
            array, size = context.make_array(kind)(context, builder), I64(kind.dtype.bitwidth // 8)
            array.data, array.itemsize = builder.inttoptr(data, array.data.type), size
            array.shape, array.strides = (cgutils.pack_array(builder, each) for each in (shape, [*strides, size]))
            array.nitems = reduce(builder.mul, shape)
            return array._getvalue()

        (call, scratch), values = arguments, []
        for index, (parameter, kind) in enumerate(zip(parameters, kinds, strict=True), start=1):
            value = word(call, index)
            if parameter.kind == "float":
                value = builder.fptrunc(builder.bitcast(value, ir.DoubleType()), F32)
            elif parameter.kind == "array":
                shape, strides = ([word(word(value, field), i) for i in range(kind.ndim)] for field in (SHAPE, STRIDES))
                value = make_array(kind, word(value, DATA), shape, strides[:-1])
            elif parameter.kind == "scratch":
                rows, columns = builder.lshr(value, I64(32)), builder.zext(builder.trunc(value, I32), I64)
                stride = builder.mul(columns, I64(4))
                value = make_array(kind, scratch, [rows, columns], [stride])
                scratch = builder.add(scratch, builder.mul(rows, stride))
            values.append(value)
        return context.make_tuple(builder, kinds, values)

    return intrinsic(lambda typing, call, scratch: (kinds(types.int64, types.int64), generate))


def compile_kernel(name: str) -> ObjectCode:
    module, _, function_name = name.partition(".")
    source = getattr(importlib.import_module(f"{__package__}.{module}"), function_name)
    hints = typing.get_type_hints(source, include_extras=True)
    parameters = tuple(hint.__metadata__[0] for key, hint in hints.items() if key not in ("claims", "return"))
    function, decode = inline(source), decoder(parameters)

    def entry(call: int, claims: int, parts: int, home: int, scratch: int) -> None:
        function((claims, parts, home), *decode(call, scratch))

    compiled = numba.cfunc(types.none(*[types.int64] * 5), **OPTIONS)(entry)
    return ObjectCode(SYMBOL, parameters, machine_code(compiled.inspect_llvm(), compiled.native_name))


def machine_code(assembly: str, entry: str) -> bytes:
    """An object file with the one function, which needs neither Numba nor Python."""
    module, machine = llvm.parse_assembly(assembly), target_machine()
    module.link_in(llvm.parse_assembly(NO_REPORTS))
    for value in (*module.functions, *module.global_variables):
        if value.name == entry:
            value.name = SYMBOL
        elif not value.is_declaration:
            value.linkage = llvm.Linkage.internal
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = options.loop_unrolling = False  # `Vector` does all that
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    outside = [value.name for value in module.functions if value.is_declaration and not value.name.startswith("llvm.")]
    if outside:
        raise TypeError(f"a kernel calls a library: {outside}")
    return machine.emit_object(module)


def compile_missing(folder: Path, names: Sequence[str] = KERNELS) -> None:
    """First those that no one else is compiling. Then wait for the rest, in case their compiler dies."""
    for blocking in (False, True):
        for name in names:
            with suppress(Timeout), FileLock(folder / f".{name}.lock").acquire(blocking=blocking):
                if ObjectCode.read(folder / name) is None:
                    compile_kernel(name).save(folder / name)


if __name__ == "__main__":
    gc.disable()  # the process is short-lived, and collecting takes a tenth of its time
    compile_missing(Path(sys.argv[1]))
