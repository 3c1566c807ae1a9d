"""The simulator runs Python, so it hides what only the compiler refuses. This needs numba-cuda, and no GPU."""

import importlib.util
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import pytest

from speechapp.engine.cuda import compiler
from speechapp.engine.cuda.batching import Gpu
from speechapp.engine.cuda.parakeet import CudaParakeet
from speechapp.engine.cuda.wav2vec2 import CudaWav2Vec2
from speechapp.engine.cuda.whisper import CudaWhisper
from speechapp.engine.kernels.workspace import Workspace
from tests.cuda import seeded
from tests.cuda.devices import TwinDevice
from tests.cuda.test_kernels import NAMES

CAPABILITIES = [(7, 0), (8, 0), (8, 9), (9, 0), (12, 0)]


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("numba_cuda"), reason="needs numba-cuda, of the cuda extra")
def test_every_kernel_compiles_for_every_use_of_it(tmp_path):
    gpu = Gpu(device := TwinDevice())
    CudaParakeet.of(seeded.parakeet(tmp_path), gpu).check(Workspace())
    CudaWhisper.of(seeded.whisper(tmp_path), gpu).check(Workspace())
    CudaWav2Vec2.of(seeded.wav2vec2(tmp_path, is_large=True), gpu).check(Workspace())
    assert sorted({name for name, _ in device.signatures}) == NAMES
    # In another process, since this one may have chosen the simulator.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as other:
        for name, signature in sorted(device.signatures):
            _, ptx = other.submit(compiler.compile_ptx, name, signature, CAPABILITIES[0]).result()
            assert not re.search(r"\.f64|\.local|\bcall\b", ptx), f"{name} would be slow"
            assert other.submit(compiler.assemble, ptx, (9, 0)).result().startswith(b"\x7fELF")
        for capability in CAPABILITIES:
            _, ptx = other.submit(compiler.compile_ptx, name, signature, capability).result()
            assert other.submit(compiler.assemble, ptx, capability).result().startswith(b"\x7fELF")


def test_machine_code_is_kept_and_a_damaged_copy_is_made_again(monkeypatch, tmp_path):
    compiled = []
    monkeypatch.setattr(compiler, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(compiler, "_sources_digest", lambda: "sources")
    monkeypatch.setattr(compiler, "compile_ptx", lambda *key: compiled.append(key) or ("entry", "text"))
    monkeypatch.setattr(compiler, "assemble", lambda ptx, capability: b"two\nlines")
    for _ in range(2):
        assert compiler.machine_code("rowwise.add", (("f", 3),), (9, 0)) == ("entry", b"two\nlines")
    assert len(compiled) == 1
    (path,) = tmp_path.glob("cuda/sources/rowwise*")
    path.write_bytes(path.read_bytes()[:-1])
    assert compiler.machine_code("rowwise.add", (("f", 3),), (9, 0)) == ("entry", b"two\nlines")
    assert len(compiled) == 2
