"""Getting a dictated text to where the user wants it, or else to the clipboard."""

import math
import time
from collections.abc import Callable

from speechapp.desktop.base import Desktop
from speechapp.errors import SpeechappError
from speechapp.spacing import space_between

JOIN_SECONDS = 120.0  # after a longer wait, the cursor has probably moved
NO_SPACE_BEFORE = tuple(",.?!:;)\n")


class Delivery:
    def __init__(self, desktop: Desktop, output: str, tell: Callable[[str], None], show: Callable[[str], None]) -> None:
        """`output` is type, paste, clipboard or stdout. `tell` takes a message, and `show` prints a text."""
        self.output = output
        self._desktop, self._tell, self._show = desktop, tell, show
        self._last_text, self._last_window, self._last_time = "", object(), -math.inf

    def deliver(self, text: str, withheld: str = "") -> None:
        """`withheld` is a reason not to type it."""
        if self.output == "stdout":
            self._show(text)
        elif withheld or self.output == "clipboard":
            return self._copy(text, withheld)
        else:
            try:
                self._send(text)
            except SpeechappError as error:
                self._copy(text, str(error).rstrip("."))
        return self._tell(withheld) if withheld else None

    def _send(self, text: str) -> None:
        window = self._desktop.focus()
        goes_on = window == self._last_window and time.monotonic() - self._last_time < JOIN_SECONDS
        is_apart = goes_on and not (self._last_text.endswith("\n") or text.startswith(NO_SPACE_BEFORE))
        space = space_between(self._last_text, text) if is_apart else ""
        (self._desktop.paste if self.output == "paste" else self._desktop.type)(space + text)
        self._last_text, self._last_window, self._last_time = text, window, time.monotonic()

    def _copy(self, text: str, reason: str) -> None:
        try:
            self._desktop.copy(text)
        except SpeechappError as error:
            self._show(text)
            self._tell(f"{reason}{'; ' * bool(reason)}{error}, so the text is on standard output")
        else:
            if reason:
                self._tell(f"{reason}. The text is on the clipboard")
