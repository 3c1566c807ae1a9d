"""Running the desktop's own tools. Users' text goes to their standard input, where no other user can see it."""

import html
import os
import subprocess
import threading
from contextlib import suppress

from speechapp.desktop.base import DesktopError

NOTIFY_SEND = ("Messages", "notify-send", "libnotify-bin (Debian, Ubuntu) or libnotify")


def run(*command: str, text: bytes = b"", timeout: float = 5.0) -> bytes:
    """Its output, or a `DesktopError` with its complaint."""
    environment = os.environ | {"LC_ALL": "C.UTF-8"}  # wtype reads its input by the locale
    try:
        result = subprocess.run(command, input=text, capture_output=True, timeout=timeout, env=environment)
    except FileNotFoundError:
        raise DesktopError(f"{command[0]} is not installed") from None
    except (OSError, subprocess.TimeoutExpired) as error:
        raise DesktopError(f"{command[0]} does not answer") from error
    if result.returncode:
        complaint = (result.stderr or result.stdout).decode(errors="replace").strip().partition("\n")[0]
        raise DesktopError(f"{command[0]} failed: {complaint or result.returncode}")
    return result.stdout


def run_in_background(*command: str) -> None:
    def run_quietly() -> None:
        with suppress(DesktopError):
            run(*command)

    threading.Thread(target=run_quietly, name=command[0], daemon=True).start()


def notify_send(message: str) -> None:
    run_in_background("notify-send", "--app-name=speechapp", "--", "Dictation", html.escape(message, quote=False))
