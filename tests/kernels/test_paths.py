"""Every instruction set: run where this CPU can, and compiled for its own target everywhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import llvmlite.binding as llvm
import pytest
from llvmlite import ir

from speechapp.engine.kernels import targets
from speechapp.engine.kernels.source import amx
from speechapp.engine.kernels.source.tasks import emit_pause
from speechapp.engine.kernels.source.tiles import FLOAT32, INT8, INT16, Matrix, emit_tile
from speechapp.engine.kernels.source.vectors import I8, I64
from speechapp.engine.kernels.targets import TARGET, TARGETS, cpu_features, runnable_targets
from speechapp.storage import cache_folder

X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"


RUNNABLE = [target.name for target in runnable_targets(cpu_features())]


def sweep(*options, **environment):
    tests = Path(__file__).with_name("test_operations.py")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options, tests]
    result = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in RUNNABLE if name != TARGET.name])
def test_the_kernels_are_right_on_each_other_path_that_runs_here(name):
    sweep(SPEECHAPP_KERNELS=name)


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in ("avx512-vnni", "arm-dot") if name not in RUNNABLE])
def test_the_widest_tile_and_the_signed_one_are_right_with_their_instruction_emulated(name):
    sweep("-p", "tests.kernels.emulation", EMULATED=name, SPEECHAPP_CACHE=str(cache_folder() / "emulated"))


def assembly(target, arithmetic, triple, cpu):
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I8.as_pointer(), I64, I64] * 3 + [I64]), "tile")
    builder = ir.IRBuilder(function.append_basic_block())
    a, w, out = (Matrix(*function.args[first : first + 3]) for first in (0, 3, 6))
    emit_tile(builder, target, arithmetic, a, w, function.args[-1], out, ir.ArrayType(I64, 2)([4096, 64]), I64(64))
    builder.ret_void()
    return compiled(module, triple, cpu)


def compiled(module, triple, cpu):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    parsed = llvm.parse_assembly(str(module))
    parsed.triple = triple
    parsed.verify()
    return llvm.Target.from_triple(triple).create_target_machine(cpu=cpu).emit_assembly(parsed)


@pytest.mark.parametrize(
    ("name", "triple", "cpu", "int8_instruction", "float_instruction"),
    [
        ("avx512-vnni", X86, "cascadelake", "vpdpbusd", "vfmadd"),
        ("avx512", X86, "skylake-avx512", "vpmaddubsw", "vfmadd"),
        ("avx-vnni", X86, "alderlake", "{vex}\tvpdpbusd", "vfmadd"),
        ("avx2", X86, "haswell", "vpmaddubsw", "vfmadd"),
        ("arm-dot", ARM, "neoverse-n1", "sdot", "fmla"),
        ("portable", X86, "x86-64", "pmullw", "mulps"),
        ("portable", ARM, "cortex-a53", "mla", "fmla"),
    ],
)
def test_each_tile_compiles_to_the_instructions_that_it_is_for(name, triple, cpu, int8_instruction, float_instruction):
    target = next(target for target in TARGETS if target.name == name)
    assert int8_instruction in assembly(target, INT8[name], triple, cpu)
    assert float_instruction in assembly(target, FLOAT32, triple, cpu)


@pytest.mark.parametrize(
    ("name", "cpu", "instruction"),
    [
        ("avx512-vnni", "znver4", "vpdpwssd"),
        ("avx-vnni", "alderlake", "vpmaddwd|vpdpwssd"),
        ("avx2", "haswell", "vpmaddwd"),
    ],
)
def test_attentions_tile_compiles_to_products_of_pairs(name, cpu, instruction):
    target = next(target for target in TARGETS if target.name == name)
    assert re.search(instruction, assembly(target, INT16[name], X86, cpu))


@pytest.mark.parametrize(("triple", "cpu", "instruction"), [(X86, "x86-64", "pause"), (ARM, "cortex-a53", "isb")])
def test_a_waiting_thread_tells_its_core_so(triple, cpu, instruction):
    module = ir.Module()
    builder = ir.IRBuilder(ir.Function(module, ir.FunctionType(ir.VoidType(), []), "wait").append_basic_block())
    emit_pause(builder, triple)
    builder.ret_void()
    assert instruction in compiled(module, triple, cpu)


def test_the_matrix_units_step_compiles_to_four_loads_and_four_products():
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [I64] * 5), "step")
    builder = ir.IRBuilder(function.append_basic_block())
    amx.emit_step(builder, *function.args)
    builder.ret_void()
    text = compiled(module, X86, "sapphirerapids")
    assert (text.count("tileloadd"), text.count("tdpbusd")) == (4, 4)


def test_amx_is_left_alone_where_the_system_does_not_lend_it(monkeypatch):
    monkeypatch.setattr(targets, "may_use_amx", lambda: False)
    assert [target.name for target in runnable_targets(cpu_features())] == [name for name in RUNNABLE if name != "amx"]


@pytest.mark.parametrize(
    ("features", "name"),
    [
        ({"avx2", "avx512bw", "avx512vnni", "avxvnni", "amx-int8"}, "amx"),
        ({"avx2", "avx512bw", "avx512vnni", "avxvnni"}, "avx512-vnni"),
        ({"avx2", "avx512bw"}, "avx512"),
        ({"avx2", "avxvnni"}, "avx-vnni"),
        ({"avx2"}, "avx2"),
        ({"neon", "dotprod"}, "arm-dot"),
        ({"sse2"}, "portable"),
    ],
)
def test_the_fastest_path_is_chosen(features, name):
    assert runnable_targets(features)[0].name == name


def test_only_tiles_that_add_in_32_bits_get_full_range_weights():
    assert all(target.has_dot_product == (INT8[target.name].widen is None) for target in TARGETS)


@pytest.mark.parametrize(
    ("cores", "expected"),
    [
        (["fp asimd asimddp"] * 2, True),
        (["fp asimd crc32"] * 2, False),
        (["fp asimddp", "fp asimd"], False),
        ([], False),
    ],
)
def test_linux_on_arm_is_asked_whether_every_core_has_a_dot_product(cores, expected, tmp_path, monkeypatch):
    (tmp_path / "cpuinfo").write_text("".join(f"processor\t: 0\nFeatures\t: {core}\n\n" for core in cores))
    monkeypatch.setattr(targets, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(sys, "platform", "linux")
    assert targets.arm_has_dot_product() == expected
