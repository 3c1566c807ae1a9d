"""Runs tasks in worker processes. Each maps the same packed weights, so the system holds them once."""

import logging
import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import suppress
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import Any

from speechapp.engine.cores import default_threads
from speechapp.errors import SpeechappError
from speechapp.jobs.batch.tasks import Advanced, Event, Failed, Task
from speechapp.jobs.batch.transcription import transcribe_task
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Progress, Step


class _Worker:
    """A process and the pipe to it. A pool could not say which file killed a process, or pass on its progress."""

    def __init__(self, model: ModelOptions, jobs: int, is_first: bool) -> None:
        context = multiprocessing.get_context("spawn")  # Numba's threads do not survive a fork
        self.pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, model, jobs, is_first), daemon=True)
        handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, so Ctrl-C during its imports is quiet too
        try:
            self._process.start()
        finally:
            signal.signal(signal.SIGINT, handler)
        theirs.close()

    def give(self, task: Task) -> None:
        self.task = task
        with suppress(OSError):  # if it has died, `receive` says so
            self.pipe.send(task)

    def receive(self) -> Event | Step | SpeechappError | None:
        try:
            return self.pipe.recv()
        except (EOFError, OSError):
            return None

    def stop(self) -> None:
        self._process.kill()  # safe at any moment, as a checkpoint is written whole or not at all
        self._process.join()
        self.pipe.close()


def run_in_workers(
    tasks: Sequence[Task], model: ModelOptions, jobs: int, progress: Progress
) -> Generator[Event, None, None]:
    waiting = deque(tasks)
    busy: dict[Any, _Worker] = {}
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                worker = _Worker(model, jobs, is_first=len(waiting) == len(tasks))
                busy[worker.pipe] = worker
                worker.give(waiting.popleft())
            for worker in [busy[pipe] for pipe in wait(list(busy))]:
                match message := worker.receive():
                    case SpeechappError():
                        raise message
                    case Step():
                        progress(message)
                    case Advanced():
                        yield message
                    case None:
                        busy.pop(worker.pipe).stop()
                        yield Failed(worker.task.name, "its worker process died, perhaps for lack of memory")
                    case _:
                        if waiting:
                            worker.give(waiting.popleft())
                        else:
                            busy.pop(worker.pipe).stop()
                        yield message
    finally:
        for worker in busy.values():
            worker.stop()


def _serve(pipe: Connection, model: ModelOptions, jobs: int, is_first: bool) -> None:
    logging.getLogger("speechapp").disabled = not is_first  # one says why the GPU is not used
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process; the parent handles it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    model = replace(model, threads=model.threads or default_threads(jobs))
    with suppress(EOFError, ConnectionError):
        try:
            recognizer = model.load(pipe.send)
            while True:
                for event in transcribe_task(recognizer, pipe.recv()):
                    pipe.send(event)
        except SpeechappError as error:
            pipe.send(error)


def _end_with_parent() -> None:
    """A parent that is killed cannot stop its workers, and they would go on writing beside the next run."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
