"""Progress bars for the download, packing and compiling of a first start."""

from collections.abc import Iterator
from contextlib import contextmanager

from speechapp.formats.display import printable
from speechapp.progress import Progress, Step


@contextmanager
def loading_progress() -> Iterator[Progress]:
    """Yield a callback that draws the current step on standard error. Off a terminal, it prints each step once."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    )
    steps: dict[str, progress.TaskID] = {}

    def show(step: Step) -> None:
        name, total = printable(step.name), step.total
        if name not in steps:
            for earlier in steps.values():
                bars.update(earlier, visible=False)
            steps[name] = bars.add_task(name, total=total)
            if console.is_terminal:
                bars.start()
            else:
                console.out(name, highlight=False)
        bars.update(steps[name], completed=step.done, total=total, visible=total is None or step.done < total)

    try:
        yield show
    finally:
        if bars.live.is_started:
            bars.stop()
