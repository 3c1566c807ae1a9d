"""A connection to the X server. Each thread has its own."""

import io
import select
import time
from collections.abc import Iterator
from contextlib import redirect_stdout
from typing import Any

import Xlib.threaded  # noqa: F401  (it puts locks on every connection)
from Xlib import X, error
from Xlib.display import Display

from speechapp.desktop.base import DesktopError


def connect() -> Display:
    try:
        with redirect_stdout(io.StringIO()):  # it prints a warning where the server needs no authority
            display = Display()
    except (error.DisplayError, error.XauthError, error.ConnectionClosedError, OSError, OverflowError) as problem:
        raise DesktopError(f"cannot reach the X server: {problem}", "Check DISPLAY and XAUTHORITY.") from problem
    display.set_error_handler(lambda *_: None)  # windows vanish at any moment, and it would print each case
    return display


def events(display: Display, seconds: float) -> Iterator[Any]:
    """Those that come within this time."""
    deadline = time.monotonic() + seconds
    while True:
        display.flush()
        while display.pending_events():
            yield display.next_event()
        if (left := deadline - time.monotonic()) <= 0:
            return
        select.select([display], [], [], left)


def focused_windows(display: Display) -> list[Any]:
    """The window that gets the keys, and then its ancestors below the root."""
    root, window, found = display.screen().root, display.get_input_focus().focus, []
    if window in (X.PointerRoot, root):  # as with no window manager
        window = root.query_pointer().child
    while window and window != root:
        found.append(window)
        window = window.query_tree().parent
    return found
