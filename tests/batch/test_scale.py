"""Worker processes and a Dask cluster give the outputs of a local run."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import distributed
import psutil
import pytest

from speechapp import SpeechappError
from speechapp.progress import Step
from tests.batch.commands import BASE, SPEECHAPP, contents, put, transcribe, wait_for
from tests.files.media import CLIP, MEETING, encode


@pytest.fixture(scope="module")
def archive(tmp_path_factory, base_recognizer):
    """A folder of recordings, and what a plain run makes of it."""
    folder = tmp_path_factory.mktemp("archive")
    put(folder / "in/a.flac", folder / "in/x/d.flac")
    encode(folder / "in/b.flac", "-t", 13, source=MEETING)
    put(folder / "in/c.flac", recording=CLIP)
    assert transcribe(folder / "in", "-o", folder / "out", "-f", "all").returncode == 0
    return folder / "in", contents(folder / "out")


@contextmanager
def running(*command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


def start_job(*arguments, **options):
    return running(*SPEECHAPP, "transcribe", *BASE, *arguments, stderr=subprocess.PIPE, text=True, **options)


def without_cue_notes(errors):
    return [line for line in errors.splitlines() if "characters a second" not in line]


def workers_of(job):
    def is_worker(child):
        with suppress(psutil.NoSuchProcess):  # it has just ended
            return "spawn_main" in " ".join(child.cmdline())

    return list(filter(is_worker, psutil.Process(job.pid).children()))


def ignores_ctrl_c(job):
    """As it does for the moment in which it starts a worker."""
    ignored = re.search(r"SigIgn:\s*(\w+)", Path(f"/proc/{job.pid}/status").read_text())[1]
    return int(ignored, 16) >> (signal.SIGINT - 1) & 1


@pytest.mark.slow
def test_a_worker_that_dies_fails_only_its_own_file(archive, tmp_path):
    folder, expected = archive
    with start_job(folder, "-o", tmp_path, "-f", "all", "--jobs", 2) as job:
        wait_for(lambda: workers_of(job))[0].kill()
        failure, summary = without_cue_notes(job.communicate(timeout=200)[1])
    assert job.returncode == 1 and "worker process died" in failure and summary.startswith("3 transcribed, 1 failed")
    assert len(contents(tmp_path)) == 15 and contents(tmp_path).items() <= expected.items()


def test_workers_print_in_the_order_given(archive):
    folder, expected = archive
    result = transcribe("c.flac", "a.flac", "x/d.flac", "--jobs", 2, cwd=folder)
    parts = (f"==> {name}.flac <==\n".encode() + expected[f"{name}.txt"] for name in ("c", "a", "x/d"))
    assert (result.returncode, result.stdout) == (0, b"".join(parts))


def test_a_model_that_workers_cannot_load_stops_the_job_with_one_line(archive, tmp_path):
    result = transcribe(archive[0], "--jobs", 2, "--model", tmp_path)
    # One worker may report that it is waiting for the other.
    (cause,) = (line for line in result.stderr.splitlines() if not line.startswith(b"Waiting for another"))
    assert result.returncode == 1 and b"no config.json" in cause


def test_workers_do_not_outlive_a_killed_parent(archive, tmp_path):
    with start_job(archive[0], "-o", tmp_path, "--jobs", 2) as job:
        workers = wait_for(lambda: len(found := workers_of(job)) == 2 and found)
        wait_for(lambda: contents(tmp_path))

    def gone(worker):
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_for(lambda: all(map(gone, workers)), seconds=30)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_ctrl_c_while_workers_start_is_quiet(archive, tmp_path):
    with start_job(archive[0], "-o", tmp_path, "--jobs", 2, start_new_session=True) as job:
        wait_for(lambda: len(workers_of(job)) == 2 and not ignores_ctrl_c(job))
        time.sleep(0.2)  # into their imports
        os.killpg(job.pid, signal.SIGINT)
        assert job.communicate(timeout=60)[1] == "speechapp: interrupted; the same command carries on from here\n"
    assert job.returncode == 130


@pytest.mark.slow
def test_a_cluster_that_loses_a_worker_gives_the_outputs_of_a_local_run(archive, tmp_path):
    folder, expected = archive
    dask, contact = (sys.executable, "-m", "dask"), tmp_path / "scheduler.json"
    loopback = ("--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard")
    with ExitStack() as stack:
        stack.enter_context(running(*dask, "scheduler", *loopback, "--port", 0, "--scheduler-file", contact))
        address = json.loads(wait_for(lambda: contact.exists() and contact.read_text()))["address"]
        worker = (*dask, "worker", address, *loopback, "--nthreads", 1, "--no-nanny", "--local-directory", tmp_path)
        workers = {name: stack.enter_context(running(*worker, "--name", name)) for name in ("one", "two")}
        client = stack.enter_context(distributed.Client(address))
        client.wait_for_workers(2, timeout=120)
        job = stack.enter_context(start_job(folder, "-o", tmp_path / "out", "-f", "all", "--scheduler", address))

        def worker_in_mid_file():
            events = (event for topic, log in client.get_events().items() if "speechapp" in topic for _, event in log)
            return next((event["worker"] for event in events if event["name"].endswith("b.flac")), None)

        victim = wait_for(worker_in_mid_file)
        workers[client.scheduler_info()["workers"][victim]["name"]].kill()
        assert "b.txt" not in contents(tmp_path / "out")
        assert without_cue_notes(job.communicate(timeout=200)[1])[0].startswith("4 transcribed.")
    assert (job.returncode, contents(tmp_path / "out")) == (0, expected)


def test_a_scheduler_that_does_not_answer_gets_one_line(run, monkeypatch):
    monkeypatch.setattr("speechapp.jobs.batch.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = run("transcribe", CLIP, "--scheduler", address)
    assert (result.exit_code, result.stderr) == (1, f"speechapp: no Dask scheduler answers at {address}\n")


def test_workers_get_a_model_folder_by_its_full_path(run, monkeypatch, tmp_path):
    def load(options, stamp):
        raise SpeechappError(options.model)

    monkeypatch.setattr("speechapp.jobs.batch.cluster._recognizer", load)
    (tmp_path / "mine").mkdir()
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as cluster:
        result = run("transcribe", CLIP, "--model", "mine", "--scheduler", cluster.scheduler_address)
    assert result.stderr.endswith(f"speechapp: on a worker: {tmp_path / 'mine'}\n")


def test_a_worker_with_too_little_memory_gets_one_line(run, monkeypatch):
    monkeypatch.setattr("speechapp.jobs.batch.cluster.STALLED_SECONDS", 1)
    loopback = {"protocol": "tcp", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=1, processes=False, memory_limit="50MB", **loopback) as cluster:
        wait_for(lambda: cluster.workers[0].status.name == "paused")
        result = run("transcribe", CLIP, "--scheduler", cluster.scheduler_address)
    assert result.exit_code == 1 and "has paused" in result.stderr and "--memory-limit" in result.stderr


def test_short_files_are_heard_at_once_and_printed_in_order(run, model):
    put("in/a.flac", "in/c.flac")
    put("in/b.flac", recording=CLIP)
    alone = [run("transcribe", f"in/{name}.flac").stdout for name in "abc"]
    two_under_way, threads = threading.Event(), set()

    def meet():
        threads.add(threading.get_ident())
        if len(threads) > 1:
            two_under_way.set()
        assert two_under_way.wait(60)

    model.before_feed = meet
    together = run("transcribe", "in")
    assert together.stdout == "".join(
        f"==> in/{name}.flac <==\n{text}" for name, text in zip("abc", alone, strict=True)
    )


@pytest.mark.parametrize("held_up_by", ["a download", "the engine"])
def test_ctrl_c_does_not_wait_for_the_short_files_under_way(held_up_by, run, model, monkeypatch):
    def load(progress, **options):
        reports.append(progress)
        return model

    def endless_work():
        deadline = time.monotonic() + 30
        with model.recognizer._scheduler.turn() as turn:
            while time.monotonic() < deadline:
                reports[0](Step("Downloading")) if held_up_by == "a download" else turn.workspace.seat.wait()
                time.sleep(0.001)
        waited_for.append(held_up_by)

    def transcribe_task(recognizer, task):
        both_under_way.wait(60)
        if task.name == "a.flac":
            raise KeyboardInterrupt
        yield endless_work()

    reports, waited_for, both_under_way = [], [], threading.Barrier(2)
    monkeypatch.setattr("speechapp.recognition.recognizer.Recognizer", load)
    monkeypatch.setattr("speechapp.jobs.batch.threads.transcribe_task", transcribe_task)
    put("a.flac", "b.flac")
    assert (run("transcribe", "a.flac", "b.flac").exit_code, waited_for) == (130, [])
