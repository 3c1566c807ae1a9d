"""Compiles a kernel for the types of its arguments, once, and keeps the machine code in the cache.

A warm start then has no need of Numba. Machine code, unlike PTX, also runs on a driver that is older than the compiler.
"""

import hashlib
import importlib
import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from speechapp.engine.cuda import GpuError
from speechapp.storage import cache_folder, digest, replacing

# For each argument, NumPy's letter for its type, and an array's number of axes or else 0.
Signature = tuple[tuple[str, int], ...]
Capability = tuple[int, int]

# Numba passes an array as these words, and then its shape and its strides: two owners, size, item size and address.
ARRAY_WORDS = 5

_compiling = threading.Lock()


def machine_code(name: str, signature: Signature, capability: Capability) -> tuple[str, bytes]:
    """The name of the entry point, and the cubin. `name` is a module of `source` and a function, with a dot between."""
    path = cache_folder() / "cuda" / _sources_digest() / f"{name}-{digest(repr((signature, capability)).encode())}"
    with suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum.decode("ascii", "replace") == digest(content):  # the driver does not survive a damaged cubin
            entry, _, cubin = content.partition(b"\n")
            return entry.decode(), cubin
    entry_name, ptx = compile_ptx(name, signature, capability)
    cubin = assemble(ptx, capability)
    content = entry_name.encode() + b"\n" + cubin
    with suppress(OSError):  # with no cache, it is compiled at each start
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(digest(content).encode() + b"\n" + content)
    return entry_name, cubin


def source_function(name: str) -> Callable[..., None]:
    module, function = name.split(".")
    return getattr(importlib.import_module(f"{__package__}.source.{module}"), function)


def compile_ptx(name: str, signature: Signature, capability: Capability) -> tuple[str, str]:
    """The name of the entry point, and the PTX. It needs no GPU."""
    from unittest import mock

    from numba import cuda

    scalars = [getattr(cuda.types, np.dtype(letter).name) for letter, _ in signature]
    kinds = [
        cuda.types.Array(kind, axes, "A") if axes else kind for kind, (_, axes) in zip(scalars, signature, strict=True)
    ]
    # For a device function, numba-cuda would ask its own context for the capability, and has no option against that.
    device = SimpleNamespace(compute_capability=capability)
    with _compiling, mock.patch("numba.cuda.dispatcher.get_current_device", lambda: device):
        ptx, _ = cuda.compile_ptx(source_function(name), tuple(kinds), cc=capability)
    entry = re.search(r"\.entry\s+([\w$]+)\(([^)]*)\)", ptx)
    if not entry or entry[2].count(".param") != sum(ARRAY_WORDS + 2 * axes if axes else 1 for _, axes in signature):
        raise GpuError("this numba-cuda passes arguments in a way that speechapp does not know")
    return entry[1], ptx


def assemble(ptx: str, capability: Capability) -> bytes:
    from cuda.bindings import nvjitlink

    linker, text = nvjitlink.create(1, ["-arch=sm_{}{}".format(*capability)]), ptx.encode()
    try:
        nvjitlink.add_data(linker, nvjitlink.InputType.PTX, text, len(text), "kernel")
        nvjitlink.complete(linker)
        cubin = bytearray(nvjitlink.get_linked_cubin_size(linker))
        nvjitlink.get_linked_cubin(linker, cubin)
        return bytes(cubin)
    finally:
        nvjitlink.destroy(linker)


@cache
def _sources_digest() -> str:
    from importlib.metadata import version

    folder = Path(__file__).parent
    sources = [folder / "__init__.py", Path(__file__), folder.parent / "kernels" / "activations.py"]
    content = b"".join(source.read_bytes() for source in [*sources, *sorted(folder.glob("source/*.py"))])
    return hashlib.sha256(content + version("numba-cuda").encode()).hexdigest()[:16]
