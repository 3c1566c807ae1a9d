"""A live run in a terminal, from its start to its exit status: on the full screen, or as lines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from speechapp.cli.terminal.console import INTERRUPTED, complain
from speechapp.jobs.live.options import LiveOptions

if TYPE_CHECKING:
    from speechapp.audio.sources import AudioSource


@dataclass(frozen=True)
class Display:
    plain: bool
    jsonl: bool
    theme: str | None


def run_live(
    make_sources: Callable[[], Sequence["AudioSource"]],
    options: LiveOptions,
    display: Display,
    recording: Path | None = None,
) -> None:
    """`recording` is the file that is replayed, if any."""
    from speechapp.cli.terminal.console import exit_now, quiet_c_libraries
    from speechapp.cli.terminal.live_lines import print_run
    from speechapp.cli.terminal.live_screen import can_show_screen, check_theme, show_run
    from speechapp.jobs.live.interrupts import Interrupts
    from speechapp.jobs.live.run import LiveRun

    on_screen = not (display.plain or display.jsonl) and can_show_screen()
    theme = check_theme(display.theme) if on_screen else None
    wants_review = False
    with quiet_c_libraries():
        sources = make_sources()
        with Interrupts() as interrupts:
            interrupts.watch(run := LiveRun(sources, options))
            if on_screen:
                wants_review = show_run(run, interrupts, theme)
            else:
                print_run(run, interrupts, display.jsonl)

    if not run.finished.is_set():
        rest = "the next start transcribes the rest" if run.is_recoverable else "the rest is lost"
        complain(f"left early; {rest}")
        exit_now(INTERRUPTED)
    if wants_review and run.saved:
        from speechapp.cli.terminal.review_screen import review_run

        review_run(run.saved, recording if recording and recording.is_file() else None, theme)
    if run.error:
        raise run.error
    if interrupts.count:
        raise KeyboardInterrupt
