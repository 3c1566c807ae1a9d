"""Gets the kernels as machine code: from the cache, after other processes have compiled them once.

Compiling elsewhere keeps Numba, which takes longer to import than all the rest, out of a warm start. It also lets a
first start compile while it downloads and packs the model.
"""

import atexit
import ctypes
import hashlib
import os
import pickle
import shutil
import struct
import subprocess
import sys
import tempfile
import threading
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from speechapp.engine.cores import default_threads
from speechapp.engine.kernels.targets import TARGET, cpu_name, llvm_features, target_machine
from speechapp.errors import SpeechappError
from speechapp.progress import Progress, Step, no_progress
from speechapp.storage import cache_folder, replacing

# Each is a function in a module of source/. The slowest to compile come first, so that several compilers end together.
COMMON_KERNELS = (
    "attention.attend",
    "matmul.int8_product",
    *(["amx.int8_product"] if TARGET.has_matrix_unit else []),
    "matmul.float_product",
    "rowwise.quantise",
    "attention.pack_heads",
    "convolution.depthwise",
    "rowwise.normalise",
    "rowwise.exponential_sums",
    "gating.lstm_cell",
    "gating.gated_linear_unit",
    "tasks.execute",
)
# A start does not wait for these. They go on compiling in the background, until they are needed or the process ends.
LATER_KERNELS = tuple(
    f"cached_attention.{name}" for name in ("write_int8", "attend_int8", "write_float", "attend_float")
)
KERNELS = COMMON_KERNELS + LATER_KERNELS
MOST_COMPILERS = 4  # each takes 200 MB, and a second to import Numba

CALL_WORDS = 24  # of 8 bytes: a call is the kernel's address, and then a word for each argument
CACHE_LINE = 64  # bytes
# void kernel(call, claims, parts, home, scratch). ctypes lets go of the GIL while it runs.
NATIVE_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_char_p, *[ctypes.c_int64] * 4)


@dataclass(frozen=True)
class Parameter:
    kind: str  # "int", "float", "array" or "scratch"
    dtype: np.dtype | None = None
    dimensions: int = 0
    is_written: bool = False


@dataclass(frozen=True)
class ObjectCode:
    symbol: str
    parameters: tuple[Parameter, ...]
    code: bytes

    def save(self, path: Path) -> None:
        # Windows does not replace a file that another process is reading. That one has the same code in it.
        with suppress(PermissionError), replacing(path) as draft:
            draft.write_bytes(zlib.compress(pickle.dumps(self), 1))  # for its checksum: damaged code must never run

    @staticmethod
    def read(path: Path) -> "ObjectCode | None":
        try:
            return pickle.loads(zlib.decompress(path.read_bytes()))
        except (OSError, zlib.error):
            return None


class Kernel:
    def __init__(self, name: str, code: ObjectCode) -> None:
        self.name, self._parameters = name, code.parameters
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())  # it owns the memory
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code.code))
        self._engine.finalize_object()
        self._address = self._engine.get_function_address(code.symbol)
        self.function = NATIVE_FUNCTION(self._address)
        words = "q" + "".join("d" if parameter.kind == "float" else "q" for parameter in code.parameters)
        self._call = struct.Struct(f"={words}{8 * (CALL_WORDS - len(words))}x")

    def encode(self, arguments: tuple[Any, ...]) -> tuple[bytes, int]:
        """A call, which is valid while its arrays live, and the bytes of scratch memory that each thread needs for it.

        An array's word is the address of NumPy's own record of it. Scratch is asked for as (rows, columns) of floats.
        """
        words, scratch = [], 0
        for value, parameter in zip(arguments, self._parameters, strict=True):
            if parameter.kind == "array":
                fits = value.dtype == parameter.dtype and value.ndim == parameter.dimensions
                if not fits or (parameter.is_written and not value.flags.writeable):
                    raise TypeError(f"{self.name} takes {parameter}, and not {value.dtype}{list(value.shape)}")
                words.append(id(value))
            elif parameter.kind == "scratch":
                rows, columns = value
                columns += -columns % (CACHE_LINE // 4)
                words.append(rows << 32 | columns)
                scratch += 4 * rows * columns
            else:
                words.append(value)
        return self._call.pack(self._address, *words), scratch


_loaded: dict[str, Kernel] = {}
_compilers: list[subprocess.Popen[bytes]] = []
_lock = threading.Lock()


def kernel(name: str) -> Kernel:
    if name not in _loaded:
        compile_kernels(no_progress, (*COMMON_KERNELS, name))
    return _loaded[name]


def compile_kernels(progress: Progress, names: Collection[str] = COMMON_KERNELS) -> None:
    """Make the kernels ready now, rather than in the middle of someone's first sentence."""
    with _lock:
        names, folder = {*names} - _loaded.keys(), code_folder()
        if len(codes := _read_codes(folder, names)) < len(names):
            codes = _compile(_writable(folder), names, progress)
        _loaded.update({name: Kernel(name, code) for name, code in codes.items()})


def start_compiling() -> None:
    """Begin in the background what `compile_kernels` will have to wait for, and leave a core to the caller."""
    with _lock:
        folder = code_folder()
        if not _loaded and len(_read_codes(folder, COMMON_KERNELS)) < len(COMMON_KERNELS):
            _start_compilers(_writable(folder), default_threads() - 1)


def code_folder() -> Path:
    """Where compiled kernels are kept. Its name has a digest of all that their code depends on."""
    return cache_folder() / "kernels" / f"{TARGET.name}-{_digest()}"


@cache
def _digest() -> str:
    here = Path(__file__).parent
    shared = ("activations.py", "cached_attention.py", "jit.py", "packing.py", "targets.py")
    sources = [*(here / name for name in shared), *sorted((here / "source").glob("*.py"))]
    machine = (llvm.get_process_triple(), cpu_name(), llvm_features(), llvmlite.__version__, object.__basicsize__)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources) + repr(machine).encode()).hexdigest()[:12]


def _read_codes(folder: Path, names: Collection[str]) -> dict[str, ObjectCode]:
    return {name: code for name in names if (code := ObjectCode.read(folder / name))}


def _writable(folder: Path) -> Path:
    """Without a cache, every start compiles."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return _temporary_folder()
    return folder


@cache
def _temporary_folder() -> Path:
    folder = tempfile.mkdtemp(prefix="speechapp-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _start_compilers(folder: Path, count: int) -> None:
    command = [sys.executable, "-P", "-m", "speechapp.engine.kernels.source.compiler", str(folder)]
    # The user's settings for Numba are not for us. It need not optimise, since the compiler does that once, at the end.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("NUMBA_")} | {
        "NUMBA_CPU_NAME": cpu_name(),
        "NUMBA_CPU_FEATURES": llvm_features(),
        "NUMBA_OPT": "0",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
        "PYTHONWARNINGS": "ignore",
    }
    for ended in [compiler for compiler in _compilers if compiler.poll() is not None]:
        ended.communicate()
        _compilers.remove(ended)
    for _ in range(len(_compilers), min(count, MOST_COMPILERS)):
        quiet: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
        _compilers.append(subprocess.Popen(command, env=environment, **quiet))


def _compile(folder: Path, names: Collection[str], progress: Progress) -> dict[str, ObjectCode]:
    errors = b""
    _start_compilers(folder, default_threads())
    while True:
        codes = _read_codes(folder, names)
        progress(Step("Compiling kernels for this CPU", len(codes), len(names)))
        if len(codes) == len(names):
            _stop_compilers(keep=1)
            return codes
        if not _compilers:
            cause = errors.decode(errors="replace").strip().rpartition("\n")[2] or "the compiler was stopped"
            raise SpeechappError(f"the kernels cannot be compiled into {folder} ({cause})")
        with suppress(subprocess.TimeoutExpired):
            errors += _compilers[0].communicate(timeout=0.1)[1]
            del _compilers[0]


@atexit.register
def _stop_compilers(keep: int = 0) -> None:
    while len(_compilers) > keep:
        with _compilers.pop() as compiler:
            compiler.kill()
