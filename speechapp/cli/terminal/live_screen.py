"""A live run on the full screen: handing the terminal to the TUI, and the text to the user afterwards."""

import os
import sys
import time

import click

from speechapp.cli.terminal.console import INTERRUPTED, complain, exit_now, print_text
from speechapp.formats.writers import render_text
from speechapp.jobs.live.interrupts import Interrupts
from speechapp.jobs.live.run import LiveRun

KEYBOARD = "/dev/tty"  # where the keys are, when standard input carries audio


def can_show_screen() -> bool:
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        return False
    try:
        if not sys.stdin.isatty():
            os.close(os.open(KEYBOARD, os.O_RDONLY))
    except OSError:
        return False
    return True


def check_theme(name: str | None) -> str | None:
    if name is None:
        return None
    from textual.theme import BUILTIN_THEMES

    name = f"textual-{name}" if name in ("light", "dark") else name
    if name not in BUILTIN_THEMES:
        raise click.BadParameter(f"choose from light, dark, {', '.join(BUILTIN_THEMES)}", param_hint="--theme")
    return name


def show_run(run: LiveRun, interrupts: Interrupts, theme: str | None) -> bool:
    """Returns whether the user asked to review the run."""
    from speechapp.tui.app import LiveApp

    def finish() -> None:
        run.stop()
        run.start()
        while not (run.finished.is_set() or interrupts.impatient):
            time.sleep(0.05)

    def finish_unseen() -> None:  # the TUI would wait for ever to draw on a terminal that is gone
        finish()
        exit_now(INTERRUPTED)

    interrupts.on_hangup(finish_unseen)
    if not sys.stdin.isatty():
        sys.__stdin__ = open(KEYBOARD)  # type: ignore[misc]  # noqa: SIM115, PTH123
    sys.__stderr__ = sys.__stdout__  # type: ignore[misc]  # Textual draws on the former, which is now the null device
    app = LiveApp(run, theme, interrupts)
    app.run()
    if app.return_code:  # the screen failed, which is no reason to lose words
        finish()
    if app.wants_review and run.finished.is_set() and not (run.error or interrupts.count or app.return_code):
        return True
    print_text(render_text(run.text.transcript))
    for notice in app.last_notices:
        complain(notice)
    if run.saved and run.is_saved and run.saved.path.exists():
        click.secho(f"\nSaved. To see it again: speechapp history show {run.saved.name}", dim=True, err=True)
        click.secho(f"To correct it: speechapp open {run.saved.name}", dim=True, err=True)
    if app.return_code:
        raise click.exceptions.Exit(app.return_code)
    return False
