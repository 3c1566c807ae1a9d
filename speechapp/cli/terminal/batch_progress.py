"""What standard error shows of a batch: bars by seconds of audio on a terminal, and a summary anywhere."""

import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from rich import progress
from rich.console import Console
from rich.table import Column
from rich.text import Text

from speechapp.cli.terminal.console import complain, message_line
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.formats.display import printable
from speechapp.jobs.batch.tasks import Advanced, Event, Failed, Task
from speechapp.progress import Step
from speechapp.times import clock

SETTLING_SECONDS = 3  # until the first windows are done, audio is only being gathered, and the speed means nothing


class _Pace(progress.ProgressColumn):
    def render(self, task: progress.Task) -> Text:
        if not task.speed or (task.elapsed or 0) < SETTLING_SECONDS:
            return Text()
        left = "" if task.time_remaining is None else f", {_clock(max(0, task.time_remaining))} left"
        return Text(f"{task.speed:.1f}x{left}", style="progress.remaining")


class _Position(progress.ProgressColumn):
    def render(self, task: progress.Task) -> Text:
        if task.fields.get("in_percent"):
            return Text(f"{task.percentage:.0f}%")
        return Text(f"{_clock(task.completed)}/{_clock(task.total) if task.total else '?'}")


class BatchProgress:
    """Shows the loading of the model, and from the first audio on, a bar for each file under way and for the job."""

    def __init__(self) -> None:
        self.done = self.failed = 0
        self._seconds = 0.0  # of audio transcribed
        self._began = time.monotonic()
        self._loading = ExitStack()
        self._show_loading = self._loading.enter_context(loading_progress())
        self._bars = progress.Progress(
            progress.TextColumn(
                "{task.description}", markup=False, table_column=Column(no_wrap=True, max_width=24, overflow="crop")
            ),
            progress.BarColumn(bar_width=None),
            _Position(),
            _Pace(table_column=Column(width=20, justify="right", no_wrap=True)),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
            refresh_per_second=2,
            expand=True,
            disable=not sys.stderr.isatty(),
        )
        self._working = False
        self._steps: dict[str, progress.TaskID] = {}
        self._lengths: dict[str, float | None] = {}
        self._rows: dict[str, tuple[progress.TaskID, float]] = {}  # a file's bar, and how far it has come
        self._job = self._bars.add_task("", visible=False, start=False)
        self._files_ended = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._loading.close()
        if self._bars.live.is_started:
            self._bars.stop()

    def loading(self, step: Step) -> None:
        if not self._working:
            self._show_loading(step)
        elif step.fetches:  # a file has turned out to need another model
            if step.name not in self._steps:
                self._steps[step.name] = self._bars.add_task(printable(step.name), start=False, in_percent=True)
                if self._bars.disable:
                    self.say(step.name)
            under_way = step.total is not None and step.done < step.total
            self._bars.update(self._steps[step.name], completed=step.done, total=step.total, visible=under_way)

    def expect(self, tasks: Sequence[Task]) -> None:
        self._lengths = {task.name: task.seconds for task in tasks}
        total = sum(task.seconds or 0 for task in tasks)
        self._bars.update(self._job, total=total or None, visible=len(tasks) > 1, description=self._job_label())

    def show(self, event: Event) -> None:
        if isinstance(event, Advanced):
            self._advance(event)
            return
        row, reached = self._rows.pop(event.name, (None, 0.0))
        if row is not None:
            self._bars.remove_task(row)
        if event.name in self._lengths:
            self._files_ended += 1
            rest = (self._lengths[event.name] or 0) - reached
            self._bars.update(self._job, advance=rest, description=self._job_label())
        if isinstance(event, Failed):
            self.failed += 1
            self.say(f"{event.name}: {event.cause}")
        else:
            self.done += 1
            self._seconds += event.seconds
            for warning in event.transcript.warnings:
                self.say(f"{event.name}: warning: {warning}")

    def say(self, message: str) -> None:
        if self._bars.live.is_started:
            self.print_above(message_line(message))
        else:
            complain(message)

    def print_above(self, lines: str) -> None:
        """Put whole lines on the terminal, where the bars will not be drawn over them."""
        self._bars.console.out(printable(lines, lines=True), end="", highlight=False)

    def summary(self, up_to_date: int, rewritten: int) -> str:
        elapsed = time.monotonic() - self._began
        counts = {"transcribed": self.done, "written from JSON": rewritten, "already done": up_to_date}
        counts["failed"] = self.failed
        files = ", ".join(f"{count} {state}" for state, count in counts.items() if count)
        speed = f" {_clock(self._seconds)} of audio in {_clock(elapsed)}, {self._seconds / elapsed:.1f}x real time."
        return f"{files}.{speed if self._seconds else ''}"

    def _advance(self, event: Advanced) -> None:
        if not self._working:
            self._working = True
            self._loading.close()
            self._bars.start_task(self._job)
            self._bars.start()
        if event.name not in self._rows:
            length, label = self._lengths[event.name], printable(Path(event.name).name, escaped=True)
            self._rows[event.name] = self._bars.add_task(label, total=length, completed=int(event.seconds)), 0.0
        row, reached = self._rows[event.name]
        self._bars.update(row, completed=event.seconds)
        self._bars.advance(self._job, event.seconds - reached)
        self._rows[event.name] = row, event.seconds

    def _job_label(self) -> str:
        return f"{self._files_ended} of {len(self._lengths)} files"


def _clock(seconds: float) -> str:
    return clock(round(seconds), hours=True)
