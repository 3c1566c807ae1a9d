"""Shows a batch as it runs. With no output folder, its transcripts go to standard output."""

import sys
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from speechapp.cli.terminal.batch_progress import BatchProgress
from speechapp.cli.terminal.console import print_text, print_transcript
from speechapp.formats.display import printable
from speechapp.formats.paragraphs import Paragraphs
from speechapp.formats.writers import FORMATS, render_text, speed_note
from speechapp.jobs.batch.outputs import OutputOptions
from speechapp.jobs.batch.plan import Plan
from speechapp.jobs.batch.tasks import Advanced, Event, Failed, Finished, Task
from speechapp.transcript import Segment


def show_batch(
    plan: Plan, events: Iterable[Event], progress: BatchProgress, *, headed: bool, one_at_a_time: bool
) -> None:
    for failure in plan.failures:
        progress.show(failure)
    for note in plan.notes:
        progress.say(note)
    progress.expect(plan.tasks)
    output, above = plan.options.output, progress.print_above
    printer = TranscriptPrinter(plan.tasks, output, headed=headed, one_at_a_time=one_at_a_time, above_bars=above)
    with closing(printer):
        for event in events:
            if output.folder is None:
                printer.show(event)
            progress.show(event)
            if isinstance(event, Finished) and (fast := speed_note(event.transcript, output.formats, output.layout)):
                progress.say(f"{event.name}: {fast}")


class TranscriptPrinter:
    """Prints transcripts in the order of their files. Plain text is printed as it comes, where that is in order."""

    def __init__(
        self,
        tasks: Sequence[Task],
        output: OutputOptions,
        *,
        headed: bool,
        one_at_a_time: bool,
        above_bars: Callable[[str], None],
    ) -> None:
        self._waiting = deque(tasks)
        self._ended: dict[str, Finished | Failed] = {}
        self._output = output
        self._headed = headed
        self._streaming = one_at_a_time and output.formats == ("txt",)
        self._above_bars = above_bars
        self._paragraphs = Paragraphs(output.layout.times)
        self._printed = 0  # segments of the first waiting file
        self._held = ""  # on a terminal, a line that is not yet whole: the bars would be drawn over it

    def show(self, event: Event) -> None:
        if not isinstance(event, Advanced):
            self._ended[event.name] = event
        elif self._streaming and event.segments and self._waiting[0].keeps_its_segments:
            self._print_segments(event.segments)
        while self._waiting and self._waiting[0].name in self._ended:
            self._end_file(self._ended.pop(self._waiting[0].name))

    def close(self) -> None:
        """End the line, so that an interrupted run has shown all that it heard."""
        if self._printed:
            self._print(self._paragraphs.close())
        self._paragraphs, self._printed = Paragraphs(self._output.layout.times), 0

    def _end_file(self, event: Finished | Failed) -> None:
        if isinstance(event, Finished):
            name, layout = self._output.formats[0], self._output.layout
            transcript = replace(event.transcript, title=Path(event.name).stem)
            if name == "txt":
                self._print_segments(transcript.segments[self._printed :])
            elif FORMATS[name].binary:
                print_transcript(transcript, name, layout)
            else:
                self._print(render_text(transcript, name, layout))
        self.close()
        self._waiting.popleft()

    def _print_segments(self, segments: Sequence[Segment]) -> None:
        if self._headed and not self._printed:
            self._print(f"==> {printable(self._waiting[0].name, escaped=True)} <==\n")
        self._printed += len(segments)
        self._print("".join(map(self._paragraphs.add, segments)))

    def _print(self, text: str) -> None:
        if not (sys.stdout.isatty() and sys.stderr.isatty()):
            print_text(text)
            return
        whole, newline, self._held = (self._held + text).rpartition("\n")
        if newline:
            self._above_bars(whole + newline)
