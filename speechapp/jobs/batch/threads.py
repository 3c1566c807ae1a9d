"""Runs tasks in this process. A long file keeps every core busy by itself, and short ones do so together."""

import threading
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby, takewhile

from speechapp.jobs.batch.tasks import Event, Task
from speechapp.jobs.batch.transcription import transcribe_task
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Progress
from speechapp.recognition.pipeline import Models

SHORT_SECONDS = 30  # a window's worth. Ctrl-C waits for the short files that are under way
FILES_PER_WINDOW = 2  # for each window that the engine takes at once, so that one file is read while another is heard
# A file waits for a GPU between its spells on the cores, so longer ones go together too, and report at their ends.
GPU_SECONDS, GPU_FILES = 1800, 4


def run_here(tasks: Sequence[Task], model: ModelOptions, progress: Progress) -> Generator[Event, None, None]:
    """The events come file by file, in the order of the tasks."""
    recognizer = model.load(progress)

    def files_at_once(task: Task) -> int:
        if task.seconds is None or task.seconds > (GPU_SECONDS if recognizer.backend == "cuda" else SHORT_SECONDS):
            return 1
        return FILES_PER_WINDOW * recognizer.windows_at_once if task.seconds <= SHORT_SECONDS else GPU_FILES

    for at_once, group in groupby(tasks, files_at_once):
        if len(files := list(group)) > 1 and at_once > 1:
            yield from _together(recognizer, files, at_once)
        else:
            for task in files:
                yield from transcribe_task(recognizer, task)


def _together(recognizer: Models, tasks: Sequence[Task], at_once: int) -> Iterator[Event]:
    stopped = threading.Event()

    def events_of(task: Task) -> list[Event]:
        with closing(transcribe_task(recognizer, task)) as events:
            return list(takewhile(lambda event: not stopped.is_set(), events))

    pool = ThreadPoolExecutor(at_once, "file")
    try:
        for events in pool.map(events_of, tasks):
            yield from events
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)
