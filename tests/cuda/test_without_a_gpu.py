"""What can be checked on any machine."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

from speechapp.engine.kernels.workspace import Workspace
from tests.clips import RECORDINGS
from tests.cuda.seeded import DESIGNS, network, noise


def speechapp(*arguments):
    command, hidden = [sys.executable, "-m", "speechapp", *arguments], {"CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, env=os.environ | hidden, capture_output=True, text=True)


@pytest.mark.parametrize("command", ["transcribe", "align", "evaluate"])
def test_asking_for_a_gpu_that_is_not_there_gets_one_line(command, tmp_path):
    audio, manifest = RECORDINGS / "hello.flac", tmp_path / "set.tsv"
    manifest.write_text(f"audio\ttext\n{audio}\thello\n", "utf-8")
    files = {"transcribe": [audio], "align": [audio, audio.with_suffix(".txt")], "evaluate": [manifest]}[command]
    result = speechapp(command, *files, "--gpu")
    assert result.returncode != 0
    assert not result.stdout
    (line,) = result.stderr.splitlines()
    assert "speechapp[cuda]" in line or "no NVIDIA GPU" in line


class StandIns:
    """Like the GPU's workspace, it hands out read-only buffers that hold nothing, and does the work somewhere else."""

    def __init__(self):
        self._cpu, self._twins = Workspace(), []

    def buffer(self, name, *shape):
        stand_in = np.full(shape, np.nan, np.float32)
        stand_in.flags.writeable = False
        self._twins.append((stand_in, np.empty(stand_in.size, np.float32)))
        return stand_in

    def twin(self, x):
        for stand_in, twin in self._twins:
            if isinstance(x, np.ndarray) and np.may_share_memory(x, stand_in):
                return as_strided(twin[(x.ctypes.data - stand_in.ctypes.data) // 4 :], x.shape, x.strides)
        return x

    def __getattr__(self, name):
        out = {"linear": 2, "layer_norm": 2, "attention": 4, "pad": 2}[name]  # all the operations that the GPU has

        def operation(*arguments, **options):
            getattr(self._cpu, name)(*map(self.twin, arguments), **options)
            return arguments[out]

        return operation


@pytest.mark.parametrize("design", DESIGNS)
def test_the_forward_passes_touch_buffers_only_through_the_workspace(design):
    frontend, encoder = network(design, int8=True)
    stand_ins = StandIns()
    result, expected = (
        encoder.logits(frontend.features(noise(9_000), work), work) for work in (stand_ins, Workspace())
    )
    np.testing.assert_array_equal(stand_ins.twin(result), expected)
