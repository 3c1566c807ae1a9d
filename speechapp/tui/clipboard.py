"""Copying text, for every screen."""

import threading
from typing import Any

from textual.app import App

from speechapp.clipboard import ClipboardError, copy_text
from speechapp.formats.display import printable


def copy(app: App[Any], text: str, what: str) -> None:
    """Put text on both clipboards, and tell the user that `what` was copied.

    Control characters other than line breaks and tabs become spaces, since the text may be pasted into a terminal.
    """
    if not text:
        app.notify("There is nothing to copy yet.")
        return
    text = printable(text, lines=True)
    app.copy_to_clipboard(text)  # by OSC 52, which also works over ssh, but which some terminals ignore
    # Not a Textual worker: the clipboard program may hang, and quitting waits for workers.
    threading.Thread(target=_copy_to_system, args=(app, text, what), name="clipboard", daemon=True).start()


def _copy_to_system(app: App[Any], text: str, what: str) -> None:
    try:
        copy_text(text)
        app.notify(f"Copied {what}.", timeout=2)
    except ClipboardError:
        app.notify(f"Sent {what} to the terminal's clipboard. If it does not paste, install wl-clipboard or xclip.")
