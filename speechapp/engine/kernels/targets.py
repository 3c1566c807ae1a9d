"""The instruction sets that have a tile of their own, and the choice among them."""

import ctypes
import os
import platform
import re
import sys
from collections.abc import Set
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import llvmlite.binding as llvm

from speechapp.errors import SpeechappError

CPU_INFO = Path("/proc/cpuinfo")
AMX_ROWS = 16  # in one of the matrix unit's registers


@dataclass(frozen=True)
class Target:
    name: str
    features: frozenset[str]  # LLVM's names for what the CPU must have
    lanes: int  # 32-bit values in a register
    tile_rows: int
    tile_registers: int  # across a row of the tile
    has_dot_product: bool = False  # of four bytes into 32 bits, which lets weights use their whole range
    has_matrix_unit: bool = False  # which takes over the int8 products of many rows: see source/amx.py
    lowest_code: int = 0  # activations are bytes from here up: x86 multiplies unsigned by signed, Arm signed by signed

    @property
    def tile_columns(self) -> int:
        return self.lanes * self.tile_registers

    @property
    def has_pair_product(self) -> bool:
        """Of two 16-bit integers into 32 bits, at twice the speed of float32."""
        return bool(self.features & {"avx2", "avx512bw"})


# Fastest first. A tile is as large as leaves registers for one row of weights and one broadcast activation.
TARGETS = (
    # 6 rows × 4 registers = 24 sums, of 32 registers.
    Target("amx", frozenset({"avx512bw", "avx512vnni", "amx-int8"}), 16, 6, 4, True, has_matrix_unit=True),
    Target("avx512-vnni", frozenset({"avx512bw", "avx512vnni"}), 16, 6, 4, has_dot_product=True),
    Target("avx512", frozenset({"avx512bw"}), 16, 6, 4),
    Target("arm-dot", frozenset({"dotprod"}), 4, 6, 4, has_dot_product=True, lowest_code=-128),
    # 6 × 2 = 12 sums, of 16 registers.
    Target("avx-vnni", frozenset({"avx2", "avxvnni"}), 8, 6, 2, has_dot_product=True),
    Target("avx2", frozenset({"avx2"}), 8, 6, 2),
    # 3 × 4 = 12 sums: the least that any 64-bit CPU has is 16 registers of 128 bits.
    Target("portable", frozenset(), 4, 3, 4),
)


def arm_has_dot_product() -> bool:
    """LLVM does not report it, so ask the system."""
    if sys.platform == "win32":
        return bool(ctypes.windll.kernel32.IsProcessorFeaturePresent(43))  # PF_ARM_V82_DP_INSTRUCTIONS_AVAILABLE
    if sys.platform == "darwin":
        return True  # all Apple silicon has it
    try:
        cores = re.findall(r"^Features\s*:(.*)", CPU_INFO.read_text(), re.MULTILINE)
    except OSError:
        return False
    return bool(cores) and all("asimddp" in core.split() for core in cores)  # a thread may run on any of them


def may_use_amx() -> bool:
    """Its 8 KB of registers are saved at every thread switch, so Linux lends them only to a process that asks."""
    arch_prctl, request_permission, tile_data = map(ctypes.c_long, (158, 0x1023, 18))
    return sys.platform == "linux" and ctypes.CDLL(None).syscall(arch_prctl, request_permission, tile_data) == 0


def cpu_name() -> str:
    return os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()


@cache
def llvm_features() -> str:
    """What the kernels are compiled for: this CPU, unless Numba's variables say less."""
    if "NUMBA_CPU_FEATURES" in os.environ or os.environ.get("NUMBA_CPU_NAME") == "generic":
        return os.environ.get("NUMBA_CPU_FEATURES", "")
    if platform.machine().lower() in ("arm64", "aarch64"):
        return "+neon,+dotprod" if arm_has_dot_product() else "+neon"
    try:
        return llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot tell on this system
        return ""


def target_machine() -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    relocation = "static" if target.name.startswith("x86") else "pic" if target.name.startswith("ppc") else "default"
    return target.create_target_machine(cpu_name(), llvm_features(), opt=3, reloc=relocation, jit=True)


def cpu_features() -> frozenset[str]:
    present = frozenset(feature[1:] for feature in llvm_features().split(",") if feature.startswith("+"))
    return present if "amx-int8" in present and may_use_amx() else present - {"amx-int8"}


def runnable_targets(features: Set[str]) -> list[Target]:
    return [target for target in TARGETS if target.features <= features]


def choose_target() -> Target:
    """The fastest that this CPU can run, or the one that SPEECHAPP_KERNELS names."""
    runnable = {target.name: target for target in runnable_targets(cpu_features())}
    name = os.environ.get("SPEECHAPP_KERNELS") or next(iter(runnable))
    if name not in runnable:
        raise SpeechappError(f"SPEECHAPP_KERNELS={name}: this CPU can run only {', '.join(runnable)}")
    return runnable[name]


TARGET = choose_target()
