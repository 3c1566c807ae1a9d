"""The command in its own process, on the consoles and pipes that people have."""

import os
import subprocess
import sys

import pytest

from tests.batch.commands import BASE, SPEECHAPP, put, transcribe
from tests.files.media import CLIP, HELLO, words_of

pytestmark = pytest.mark.usefixtures("base_recognizer")  # so that no first start is among what is printed


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_a_narrow_console_brings_no_traceback_and_files_are_utf8(encoding, tmp_path):
    put(tmp_path / "講義.flac")
    (tmp_path / "hints.txt").write_text("Gōōd Mörning\n", encoding="utf-8")
    narrow = {"cwd": tmp_path, "env": os.environ | {"PYTHONIOENCODING": encoding}}
    result = transcribe("講義.flac", "欠.wav", "-o", ".", "-f", "txt,json", "--hints", "hints.txt", **narrow)
    assert result.returncode == 1 and b".wav: no such file" in result.stderr and b"Traceback" not in result.stderr
    written = (tmp_path / "講義.txt").read_bytes()
    assert "gōōd mörning" in written.decode("utf-8").lower()
    redirected = subprocess.run([*SPEECHAPP, "convert", "講義.json"], capture_output=True, **narrow)
    assert redirected.stdout == written


def test_a_reader_that_leaves_after_one_line_brings_no_traceback():
    command = [*SPEECHAPP, "transcribe", HELLO, CLIP, *BASE]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        assert job.stdout.readline().startswith(b"==> ")
        job.stdout.close()
        assert job.stderr.read() == b""


def test_a_pipe_is_read_and_neither_dask_nor_numba_is_imported(base_recognizer):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = transcribe("-", "--verbatim", input=HELLO.read_bytes(), env=environment)
    assert result.stdout.decode().split() == words_of(HELLO)
    assert [name for name in ("numpy", "numba", "distributed") if f" {name}\n".encode() in result.stderr] == ["numpy"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")
def test_a_terminal_shows_a_bar_for_the_file_and_one_for_the_job(tmp_path):
    put(tmp_path / "[bold]a.flac", tmp_path / "b.flac")
    ours, theirs = os.openpty()
    command = [*SPEECHAPP, "transcribe", tmp_path, "-o", tmp_path, *BASE]
    with subprocess.Popen(command, stderr=theirs, env=os.environ | {"TERM": "xterm", "COLUMNS": "80"}):
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal:  # noqa: PTH123
            while b"real time" not in shown:
                shown += terminal.read(4096)
    assert all(part in shown for part in (b"[bold]a.flac", b"0:00:00/0:00:02", b"of 2 files", b"/0:00:04"))
