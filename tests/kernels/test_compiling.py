"""The cache of compiled kernels, and the processes that fill it."""

import errno
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from speechapp import SpeechappError
from speechapp.engine.kernels import jit
from speechapp.progress import no_progress

SMALL = "tasks.execute"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A copy of the cache, for a process that has yet to load a kernel."""
    jit.compile_kernels(no_progress, jit.KERNELS)
    copy = shutil.copytree(jit.code_folder(), tmp_path / "kernels")
    monkeypatch.setattr(jit, "code_folder", lambda: copy)
    monkeypatch.setattr(jit, "default_threads", lambda: 1)
    monkeypatch.setattr(jit, "_loaded", {})
    monkeypatch.setattr(jit, "_compilers", [])
    return copy


def test_a_warm_start_does_not_import_numba(folder):
    script = "import sys; from speechapp.engine.kernels.jit import kernel; kernel('tasks.execute'); print(*sys.modules)"
    assert "numba" not in subprocess.check_output([sys.executable, "-c", script], text=True).split()


def test_code_with_one_wrong_bit_is_compiled_again(folder):
    damaged = bytearray((folder / SMALL).read_bytes())
    damaged[len(damaged) // 2] ^= 1
    (folder / SMALL).write_bytes(damaged)
    steps = []
    jit.compile_kernels(steps.append)
    assert steps[0].done == steps[-1].done - 1 == steps[-1].total - 1
    assert jit.ObjectCode.read(folder / SMALL)


@pytest.mark.parametrize("operation", ["read_bytes", "replace"])
def test_a_file_that_windows_keeps_for_another_process_stops_nothing(folder, monkeypatch, operation):
    code, real, refusals = jit.ObjectCode.read(folder / SMALL), getattr(Path, operation), [errno.EACCES]

    def refuse_once(*arguments):
        if refusals:
            raise PermissionError(refusals.pop(), "in use by another process")
        return real(*arguments)

    monkeypatch.setattr(Path, operation, refuse_once)
    code.save(folder / SMALL)
    assert jit.kernel(SMALL)
    assert not refusals
    assert not list(folder.glob("*.part"))


def test_a_compiler_that_fails_gives_one_line_with_the_cause(folder, tmp_path, monkeypatch):
    (folder / SMALL).unlink()
    (tmp_path / "numba.py").write_text("raise ImportError('this Numba is broken')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(SpeechappError, match=r"cannot be compiled.*this Numba is broken\)$"):
        jit.compile_kernels(no_progress)
