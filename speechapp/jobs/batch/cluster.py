"""Runs tasks on a Dask cluster, whose scheduler gives a lost worker's file to another. Needs the `cluster` extra."""

import functools
import logging
import queue
import threading
import time
import uuid
from collections.abc import Generator, Sequence
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import TYPE_CHECKING

from speechapp.errors import SpeechappError
from speechapp.jobs.batch.tasks import Advanced, Event, Failed, Finished, Task
from speechapp.jobs.batch.transcription import transcribe_task
from speechapp.jobs.model_options import ModelOptions
from speechapp.models.catalogue import find_source, folder_stamp
from speechapp.progress import Progress, Step

try:
    import distributed
except ImportError as error:
    raise SpeechappError('--scheduler needs the cluster extra: pip install "speechapp[cluster]"') from error

if TYPE_CHECKING:
    from speechapp.recognition.recognizer import Recognizer

RETRIES = 2  # after an error, such as shared storage that was briefly away
CONNECT_SECONDS = 10
REPORT_SECONDS = 1.0  # between a worker's reports of progress
STALLED_SECONDS = 8  # a worker that paused for a passing peak of memory has resumed by then
MEMORY_CURE = "start the workers with --memory-limit 2GB or more, and 8GB with a GPU"

_loading = threading.Lock()  # a Dask worker may run several tasks at once, and they share one model


class _FileError(Exception):
    """A file's failure, raised so that Dask tries it again."""


def run_on_cluster(
    tasks: Sequence[Task], model: ModelOptions, address: str, progress: Progress
) -> Generator[Event, None, None]:
    if folder := find_source(model.model).folder:
        model = replace(model, model=str(folder.absolute()))  # a worker has its own working folder
    news: queue.SimpleQueue[Advanced | distributed.Future] = queue.SimpleQueue()
    topic = f"speechapp-{uuid.uuid4().hex}"
    with _connect(address) as client:
        if not client.nthreads():
            progress(Step("Waiting for a worker to join the cluster"))
        client.subscribe_topic(topic, lambda event: news.put(Advanced(event[1]["name"], event[1]["seconds"])))
        running = {}
        for index, task in enumerate(tasks):
            checkpoints = None if task.checkpoints and task.checkpoints.in_cache else task.checkpoints
            # Bound here, or Dask would search the task's fields for graphs of its own.
            work = functools.partial(_work, replace(task, checkpoints=checkpoints), model, topic)
            future = client.submit(work, key=f"{topic}-{index}", retries=RETRIES, priority=-index)
            running[future] = task.name
            future.add_done_callback(news.put)
        unfinished = set(running.values())
        stalled = 0
        while running:
            try:
                item = news.get(timeout=1)  # on Windows, Ctrl-C cannot break an endless wait
            except queue.Empty:
                if client.status != "running":
                    raise SpeechappError(f"lost the scheduler at {address}") from None
                stalled = stalled + 1 if (paused := _stalled_worker(client, address)) else 0
                if stalled >= STALLED_SECONDS:
                    raise SpeechappError(f"{paused}; {MEMORY_CURE}") from None
                continue
            stalled = 0
            if not isinstance(item, Advanced):
                unfinished.remove(name := running.pop(item))
                yield _outcome(name, item, address)
            elif item.name in unfinished:
                yield item


def _connect(address: str) -> distributed.Client:
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL + 1)  # they log a traceback for what we say in a line
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SpeechappError(f"no Dask scheduler answers at {address}") from error


def _stalled_worker(client: distributed.Client, address: str) -> str | None:
    """Dask pauses a worker that nears its memory limit. The model never leaves its memory, so it never resumes."""
    try:
        workers = client.scheduler_info(n_workers=-1).get("workers", {})
    except (CancelledError, OSError) as error:
        raise SpeechappError(f"lost the scheduler at {address}") from error
    if any(worker["metrics"].get("task_counts", {}).get("executing") for worker in workers.values()):
        return None
    for name, worker in workers.items():
        if worker["status"] == "paused":
            return f"the Dask worker {name} has paused, as its {worker['memory_limit'] / 1e9:.1f} GB of memory are full"
    return None


def _outcome(name: str, future: distributed.Future, address: str) -> Finished | Failed:
    try:
        return future.result()
    except SpeechappError as error:
        raise SpeechappError(f"on a worker: {error}") from error
    except (CancelledError, OSError) as error:
        raise SpeechappError(f"lost the scheduler at {address}") from error
    except _FileError as error:
        return Failed(name, f"on a worker: {error}")
    except distributed.KilledWorker:
        return Failed(name, f"every worker that tried it died; if they lacked memory, {MEMORY_CURE}")
    except Exception as error:  # a worker may be broken in any way, and the other files go on
        return Failed(name, f"on a worker: {error!r}")


def _work(task: Task, model: ModelOptions, topic: str) -> Finished:
    with _loading:
        recognizer = _recognizer(model, folder_stamp(find_source(model.model)))
    reported = 0.0
    for event in transcribe_task(recognizer, task):
        if isinstance(event, Finished):
            return event
        if isinstance(event, Failed):
            raise _FileError(event.cause)
        if time.monotonic() - reported >= REPORT_SECONDS:
            distributed.get_worker().log_event(topic, {"name": task.name, "seconds": event.seconds})
            reported = time.monotonic()
    raise AssertionError("a task ends with Finished or Failed")


@functools.lru_cache(maxsize=1)
def _recognizer(model: ModelOptions, stamp: str | None) -> "Recognizer":
    """A worker outlives a job, so `stamp` makes it load a model that was trained again meanwhile."""
    return model.load()
