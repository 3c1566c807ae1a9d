"""Keeping the terminal for the program's own words."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from typing import NoReturn

STDERR = 2


@contextmanager
def quiet_c_libraries() -> Iterator[None]:
    """ALSA and PortAudio print lines of C source when a device fails. Python's own standard error still works."""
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
