"""Writing to standard output and standard error."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import NoReturn

import click

from speechapp.formats.display import printable
from speechapp.formats.layout import Layout
from speechapp.formats.writers import FORMATS, render, render_text
from speechapp.transcript import Transcript

STDERR = 2

INTERRUPTED = 130


def print_text(text: str) -> None:
    """A terminal gets nothing that it would obey. A pipe or a file gets the same UTF-8 as a file that we write."""
    click.echo(printable(text, lines=True) if sys.stdout.isatty() else text.encode(errors="replace"), nl=False)


def print_transcript(transcript: Transcript, format_name: str, layout: Layout) -> None:
    if FORMATS[format_name].binary:
        click.echo(render(transcript, format_name, layout), nl=False)
    else:
        print_text(render_text(transcript, format_name, layout))


def complain(message: str) -> None:
    click.echo(message_line(message), err=True, nl=False)


def message_line(message: str) -> str:
    return f"speechapp: {printable(message, escaped=True)}\n"


@contextmanager
def quiet_c_libraries() -> Iterator[None]:
    """ALSA and PortAudio print lines of C source when a device fails. Python's own standard error still works."""
    if sys.platform == "win32":  # it has no ALSA, and there `dup2` closes the console handle that Click writes to
        yield
        return
    sys.stderr.flush()
    real = os.fdopen(os.dup(STDERR), "w", buffering=1, encoding=sys.stderr.encoding, errors="replace")
    try:
        discard_output(STDERR)
        with redirect_stderr(real):
            yield
    finally:
        os.dup2(real.fileno(), STDERR)
        with suppress(OSError):  # the terminal may have closed
            real.close()


def discard_output(descriptor: int) -> None:
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, descriptor)
    os.close(null)


def exit_now(status: int) -> NoReturn:
    """Without waiting for a thread that is inside the engine or PortAudio. Output has been flushed as it went."""
    os._exit(status)
