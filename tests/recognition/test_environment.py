"""First starts, caches, no network, threads and processes."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import speechapp
from speechapp import Recognizer
from speechapp.engine.kernels.jit import code_folder
from speechapp.models.catalogue import BUILT_IN, model_folder, packed_path
from speechapp.models.packed_file import packer_digest, read_packed
from speechapp.storage import cache_folder
from tests.clips import RECORDINGS, samples_of, text_of

HELLO = RECORDINGS / "hello.flac"

# Runs the command line with every attempt to reach the network reported and refused.
OFFLINE = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("NETWORK", flush=True)
        raise OSError("the network is down")
sys.addaudithook(refuse)
from speechapp.cli.main import main
main()
"""


def start(*arguments, cwd=None, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    command = [sys.executable, "-c", OFFLINE, *map(str, arguments)]
    return subprocess.Popen(
        command, env=environment, cwd=cwd, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def finish(process):
    out, errors = process.communicate(timeout=600)
    return process.returncode, out.strip(), errors


def transcribe(*options, **environment):
    return start("transcribe", HELLO, "--model", "base", "--verbatim", "--greedy", *options, **environment)


@pytest.fixture
def cache(base_recognizer, tmp_path):
    """A cache with compiled kernels and no packed model. The download is still where the hub put it."""
    shutil.copytree(code_folder(), tmp_path / "cache/kernels" / code_folder().name)
    return tmp_path / "cache"


@pytest.mark.slow
def test_two_first_starts_at_once_from_a_read_only_install(base_recognizer, tmp_path):
    install = tmp_path / "install"
    shutil.copytree(
        Path(speechapp.__file__).parent, install / "speechapp", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copytree(RECORDINGS.parent / "assets", install / "speechapp/assets")
    before = sorted(install.rglob("*"))
    for path in before:
        path.chmod(0o555)
    try:
        both = [
            transcribe(cwd=install, SPEECHAPP_CACHE=tmp_path / "cache", PYTHONDONTWRITEBYTECODE=1) for _ in range(2)
        ]
        results = [finish(process) for process in both]
    finally:
        for path in before:
            path.chmod(0o755)
    assert [result[:2] for result in results] == [(0, text_of("hello"))] * 2
    assert sum("Packing" in errors for _, _, errors in results) == 1
    assert sorted(install.rglob("*")) == before  # root ignores the modes, so see that nothing was even tried


@pytest.mark.slow
def test_a_half_written_cache_is_made_again(cache):
    finish(transcribe(SPEECHAPP_CACHE=cache))
    (packed,) = cache.glob("models/*/*.packed")
    whole = packed.stat().st_size
    os.truncate(packed, whole // 2)
    packed.with_name(".speechapp-killed.part").write_bytes(b"half")
    for compiled in cache.glob("kernels/*/tasks.execute"):
        os.truncate(compiled, 100)
    assert finish(transcribe(SPEECHAPP_CACHE=cache))[:2] == (0, text_of("hello"))
    assert packed.stat().st_size == whole
    assert not list(packed.parent.glob(".*"))


@pytest.mark.slow
def test_other_packing_code_packs_again_with_no_network(cache, tmp_path):
    finish(transcribe(SPEECHAPP_CACHE=cache))
    (packed,) = cache.glob("models/*/*.packed")
    content = packed.read_bytes()
    moved = content.replace(b"engine.wav2vec2.frontend", b"engine.wav2vec2.gonehere")
    edited = content.replace(packer_digest("wav2vec2").encode(), b"0" * 64)
    assert content not in (moved, edited)
    for outdated in (moved, edited):
        packed.write_bytes(outdated)
        assert read_packed(packed) is None

    status, out, errors = finish(transcribe(SPEECHAPP_CACHE=cache, HF_HOME=tmp_path, HF_HUB_CACHE=tmp_path))
    assert (status, out, len(errors.splitlines())) == (1, "", 1)  # the download is gone, and none is started
    assert finish(transcribe(SPEECHAPP_CACHE=cache))[:2] == (0, text_of("hello"))
    assert read_packed(packed)


def test_nothing_leaves_the_machine(base_recognizer, tmp_path):
    base_recognizer.stream()
    status, out, _ = finish(start("transcribe", HELLO, "--model", "base", HF_HOME=tmp_path, HF_HUB_CACHE=tmp_path))
    assert (status, "NETWORK" in out) == (0, False)
    assert out.startswith("Good morning")


def test_no_network_and_no_model_is_one_line_with_the_cure(tmp_path):
    status, _, errors = finish(transcribe(SPEECHAPP_CACHE=tmp_path, HF_HOME=tmp_path, HF_HUB_CACHE=tmp_path))
    assert status == 1
    assert len(errors.splitlines()) == 1
    assert "speechapp models fetch base" in errors


def test_with_no_network_the_hub_is_asked_once_and_a_model_that_is_here_is_named(base_recognizer, tmp_path):
    shutil.copytree(model_folder(BUILT_IN["base"]), tmp_path / "models" / model_folder(BUILT_IN["base"]).name)
    offline = {"SPEECHAPP_CACHE": tmp_path, "HF_HOME": tmp_path, "HF_HUB_CACHE": tmp_path, "HF_HUB_OFFLINE": 0}
    status, out, errors = finish(start("transcribe", HELLO, **offline))
    assert (status, out, len(errors.splitlines())) == (1, "NETWORK", 1)
    assert "models fetch parakeet" in errors
    assert "--model base, which is here" in errors


@pytest.mark.slow
def test_models_are_fetched_listed_and_removed(cache):
    def models(*arguments):
        return finish(start("models", *arguments, SPEECHAPP_CACHE=cache))

    def state_of_base():
        return next(line for line in models()[1].splitlines() if line.startswith("base"))

    assert "not fetched" in state_of_base()
    Recognizer("base").stream()  # the downloads, which this offline command cannot make
    assert models("fetch", "base")[:2] == (0, "base is ready")
    packed = cache / packed_path(BUILT_IN["base"], "int8").relative_to(cache_folder())
    size = f"{packed.stat().st_size / 1e6:.0f} MB"
    assert f"int8 {size}" in state_of_base()
    assert f"{size} freed" in models("remove", "base")[1]
    assert "not fetched" in state_of_base()
    assert models("remove", "nothing")[0] == 1


def test_eight_threads_share_a_recognizer_and_get_what_each_gets_alone(base_recognizer):
    def hear(index):
        samples, stream = samples_of(("clip", "numbers", "hello", "hello")[index % 4]), base_recognizer.stream()
        finals = stream.feed(samples[:20_000])
        if index % 3 == 0:
            stream.partial()
        return finals + stream.feed(samples[20_000:]) + stream.finish()

    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(hear, range(8)))
    assert together == [hear(index) for index in range(4)] * 2
    assert all(together)


def say_hello(answers, recognizer):
    answers.put((recognizer or Recognizer("base", threads=2)).transcribe(HELLO, verbatim=True).text)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", [method for method in ("spawn", "fork") if method in multiprocessing.get_all_start_methods()]
)
def test_a_worker_process_can_start_after_a_recognizer_was_used(method):
    used = Recognizer("base", threads=2)
    used.transcribe(HELLO)
    context = multiprocessing.get_context(method)
    answers = context.Queue()
    worker = context.Process(target=say_hello, args=(answers, used if method == "fork" else None))
    worker.start()
    assert answers.get(timeout=120) == text_of("hello")
    worker.join()
    assert worker.exitcode == 0
