"""Runs tasks in this process. A long file keeps every core busy by itself, and short ones do so together."""

import threading
from collections import deque
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from itertools import groupby, takewhile
from typing import TYPE_CHECKING

from speechapp.jobs.batch.tasks import Event, Task
from speechapp.jobs.batch.transcription import transcribe_task
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Progress, Step

if TYPE_CHECKING:
    from speechapp.recognition.recognizer import Recognizer

SHORT_SECONDS = 30  # a window's worth
FILES_PER_WINDOW = 2  # for each window that the engine takes at once, so that one file is read while another is heard
# A file waits for a GPU between its spells on the cores, so longer ones go together too, and report at their ends.
GPU_SECONDS, GPU_FILES = 1800, 4


def run_here(tasks: Sequence[Task], model: ModelOptions, progress: Progress) -> Generator[Event, None, None]:
    """The events come file by file, in the order of the tasks."""
    stopped = threading.Event()

    def report(step: Step) -> None:
        if stopped.is_set():  # Ctrl-C does not reach a thread that is downloading Whisper
            raise KeyboardInterrupt
        progress(step)

    recognizer = model.load(report)

    def files_at_once(task: Task) -> int:
        if task.seconds is None or task.seconds > (GPU_SECONDS if recognizer.backend == "cuda" else SHORT_SECONDS):
            return 1
        return FILES_PER_WINDOW * recognizer.windows_at_once if task.seconds <= SHORT_SECONDS else GPU_FILES

    for at_once, group in groupby(tasks, files_at_once):
        if len(files := list(group)) > 1 and at_once > 1:
            yield from _together(recognizer, files, at_once, stopped)
        else:
            for task in files:
                yield from transcribe_task(recognizer, task)


def _together(
    recognizer: "Recognizer", tasks: Sequence[Task], at_once: int, stopped: threading.Event
) -> Iterator[Event]:
    def events_of(task: Task) -> list[Event]:
        with closing(transcribe_task(recognizer, task)) as events:
            return list(takewhile(lambda event: not stopped.is_set(), events))

    with ThreadPoolExecutor(at_once, "file") as pool:
        files: deque[Future[list[Event]]] = deque()
        try:
            files.extend(pool.submit(events_of, task) for task in tasks)
            while files:
                yield from files[0].result()
                files.popleft()
        except BaseException:
            stopped.set()
            under_way = [file for file in reversed(files) if not file.cancel()]
            while wait(under_way, timeout=0.05).not_done:
                recognizer.interrupt()
            raise
