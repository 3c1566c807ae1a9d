"""X11's hotkey, keyboard and clipboard as a `Desktop`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from Xlib import error

from speechapp.clipboard import ClipboardError
from speechapp.desktop.base import Desktop, DesktopError, KeyActions
from speechapp.desktop.chords import Chord
from speechapp.desktop.programs import NOTIFY_SEND, notify_send
from speechapp.desktop.x11.connection import connect, events, focused_windows
from speechapp.desktop.x11.hotkey import Hotkey
from speechapp.desktop.x11.keyboard import Keyboard
from speechapp.desktop.x11.selection import Selection

# By their windows' classes. Ctrl+V is not paste in any of them.
PASTES_WITH_SHIFT = re.compile(r"term|konsole|kitty|alacritty|ghostty|tilix|guake|yakuake|kgx|console|^st\b", re.I)
HAS_NO_PASTE_KEY = re.compile(r"\b(u?xterm|u?rxvt|emacs)\b", re.I)


class X11(Desktop):
    name = "X11"
    has_global_keys = True
    optional_tools = (("Clipboard", "xclip", "xclip"), NOTIFY_SEND)

    def __init__(self) -> None:
        self._display = connect()
        self._hotkey: Hotkey | None = None

    def watch_key(self, chord: Chord, actions: KeyActions) -> None:
        self._hotkey = Hotkey(chord, actions)

    def catch_escape(self, wanted: bool) -> None:
        if self._hotkey:
            self._hotkey.catch_escape(wanted)

    def typing_method(self) -> str:
        return self._keyboard.method

    def type(self, text: str) -> None:
        with self._focused():
            self._keyboard.type(text)

    def paste(self, text: str) -> None:
        with self._focused() as windows:
            kind = " ".join(next(filter(None, (window.get_wm_class() for window in windows)), ()))
            shifted = bool(PASTES_WITH_SHIFT.search(kind))
            if HAS_NO_PASTE_KEY.search(kind) or not self._selection.paste(
                text, windows[0].id, lambda: self._keyboard.press_with_control("v", shifted)
            ):
                self._keyboard.type(text)

    def copy(self, text: str) -> None:
        try:
            super().copy(text)
        except ClipboardError:
            with _as_desktop_error():
                self._selection.copy(text)

    def focus(self) -> object:
        with suppress(DesktopError), self._focused() as windows:
            return windows[-1].id
        return None

    def notify(self, message: str) -> None:
        notify_send(message)

    def close(self) -> None:
        with suppress(DesktopError), _as_desktop_error():
            self._keyboard.give_back_keycodes()

    @cached_property
    def _keyboard(self) -> Keyboard:
        return Keyboard(self._display, lambda: bool(self._hotkey and self._hotkey.is_held))

    @cached_property
    def _selection(self) -> Selection:
        return Selection()

    @contextmanager
    def _focused(self) -> Iterator[list[Any]]:
        with _as_desktop_error():
            self._keyboard.wait_for_modifiers()
            list(events(self._display, 0))  # they would pile up
            if not (windows := focused_windows(self._display)):
                raise DesktopError("no window has the focus")
            yield windows


@contextmanager
def _as_desktop_error() -> Iterator[None]:
    try:
        yield
    except error.XError as problem:
        raise DesktopError("the window has closed") from problem
    except error.ConnectionClosedError as problem:
        raise DesktopError("the X server has gone") from problem
