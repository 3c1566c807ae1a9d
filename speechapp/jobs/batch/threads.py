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


def run_here(tasks: Sequence[Task], model: ModelOptions, progress: Progress) -> Generator[Event, None, None]:
    """The events come file by file, in the order of the tasks."""
    recognizer = model.load(progress)
    for are_short, group in groupby(tasks, lambda task: task.seconds is not None and task.seconds <= SHORT_SECONDS):
        if len(files := list(group)) > 1 and are_short:
            yield from _together(recognizer, files, FILES_PER_WINDOW * recognizer.windows_at_once)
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
