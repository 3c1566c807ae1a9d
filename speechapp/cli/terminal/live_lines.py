"""A live run without the screen: `--plain` and `--jsonl`."""

import queue
import sys
import time
from contextlib import ExitStack, suppress

from speechapp.cli.terminal.console import complain, discard_output, print_text
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.formats import runs
from speechapp.formats.runs import Gap, Scratch
from speechapp.jobs.live.events import Event, Finished, Hearing, Notice, Partial, Ready, Status
from speechapp.jobs.live.interrupts import Interrupts
from speechapp.jobs.live.run import LiveRun
from speechapp.progress import Progress, Step
from speechapp.times import clock, duration
from speechapp.transcript import Segment

POLL_SECONDS = 0.1
LAG_SHOWN_SECONDS = 5.0
REMINDER_SECONDS = 5.0  # between lines that give the lag
WARNING_SECONDS = 60.0  # a warning that comes back sooner than this is not news


def print_run(run: LiveRun, interrupts: Interrupts, jsonl: bool) -> None:
    printer = LinePrinter(run, jsonl)
    run.start()
    with ExitStack() as loading:
        progress: Progress | None = None  # only while a model loads
        while not interrupts.impatient:
            printer.report(run.status(), interrupted=interrupts.count > 0)
            try:
                event = run.events.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(event, Step):
                with suppress(OSError):
                    progress = progress or loading.enter_context(loading_progress())
                    progress(event)
                continue
            with suppress(OSError):
                progress = None
                loading.close()
            if isinstance(event, Finished):
                break
            printer.show(event)
    if printer.failure and not interrupts.count:
        raise printer.failure


class LinePrinter:
    def __init__(self, run: LiveRun, jsonl: bool) -> None:
        self.failure: OSError | None = None
        self._run = run
        self._jsonl = jsonl
        self._warned: dict[str, float] = {}
        self._reminded = -REMINDER_SECONDS
        self._said_finishing = False
        self._is_ready = False
        self._model = ""

    def show(self, event: Event) -> None:
        match event:
            case Hearing(model, language):
                if self._is_ready and model != self._model:
                    note(f"the language is {language}, so the model is now {model}")
                self._model = model
            case Ready():
                self._is_ready = True
                self._record({"type": "ready", "version": runs.VERSION})
                if not self._run.is_replay:
                    names = " and ".join(repr(source.name) for source in self._run.sources)
                    note(f"listening to {names} with {self._model}; Ctrl-C stops")
            case Partial(segment, seconds, party):
                self._record(runs.partial_fields(segment, seconds, party))
            case Segment() if not self._jsonl:
                self._print((f"{event.speaker}: " if event.speaker else "") + event.text.removesuffix("\n") + "\n")
            case Gap() if not self._jsonl:
                note(f"gap at {clock(event.start)}: {event.text}")
            case Scratch() if not self._jsonl:
                note("scratched: the saved text drops the last sentence above")
            case Segment() | Gap() | Scratch():
                self._record(runs.record_fields(event))
            case Notice(text):
                note(text)

    def report(self, status: Status, interrupted: bool) -> None:
        now = time.monotonic()
        for warning in status.warnings:
            if warning not in self._warned or now - self._warned[warning] > WARNING_SECONDS:
                note(warning)
            self._warned[warning] = now
        if interrupted and not self._said_finishing:
            note(f"finishing the last {duration(status.lag)} of audio; Ctrl-C again leaves at once")
            self._said_finishing, self._reminded = True, now
        behind = self._is_ready and status.lag > LAG_SHOWN_SECONDS
        expected = self._run.is_replay and not status.warnings  # a fast replay is always ahead of the engine
        if behind and not expected and now - self._reminded > REMINDER_SECONDS:
            note(f"lag: {duration(status.lag)} behind")
            self._reminded = now

    def _record(self, record: runs.Fields) -> None:
        if self._jsonl:
            self._print(runs.to_line(record))

    def _print(self, text: str) -> None:
        try:
            print_text(text)
        except OSError as error:  # no one is reading, as after `| head -1`; the run still ends well and is saved
            self.failure = error
            self._run.stop()
            discard_output(sys.stdout.fileno())


def note(text: str) -> None:
    with suppress(OSError):
        complain(text)
