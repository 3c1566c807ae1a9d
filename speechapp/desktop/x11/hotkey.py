"""A grabbed key. While it is down the whole keyboard is ours, so neither it nor Escape reaches an application."""

import threading
from contextlib import suppress
from typing import Any

from Xlib import XK, X, error

from speechapp.desktop.base import DesktopError, KeyActions
from speechapp.desktop.chords import KEYS, Chord
from speechapp.desktop.x11.connection import connect, events

MASKS = {"ctrl": X.ControlMask, "alt": X.Mod1Mask, "shift": X.ShiftMask, "super": X.Mod4Mask}
LOCKS = (0, X.LockMask, X.Mod2Mask, X.LockMask | X.Mod2Mask)  # a grab must name Caps Lock and Num Lock too
LETTER_KEYCODES = range(10, 62)  # the block that layouts rearrange; typing may put a letter on some other keycode
REPEAT_MS = 30  # a key that repeats goes up and down again, at once or, over VNC, nearly so


class Hotkey:
    def __init__(self, chord: Chord, actions: KeyActions) -> None:
        self.is_held = False
        self._display = connect()
        self._root = self._display.screen().root
        self._keysym = XK.string_to_keysym(KEYS[chord.key])
        self._mask = sum(MASKS[name] for name in chord.modifiers)
        self._actions = actions
        self._escape = self._display.keysym_to_keycode(XK.XK_Escape)
        self._keycode = self._display.keysym_to_keycode(self._keysym)
        if not self._keycode:
            raise DesktopError(f"this keyboard layout has no {chord.key} key", "Choose another with --key.")
        if not self._grab(self._keycode, self._mask):
            raise DesktopError(f"another program has taken {chord}", "Choose another with --key.")
        threading.Thread(target=self._watch, name="hotkey", daemon=True).start()

    def catch_escape(self, wanted: bool) -> None:
        with suppress(error.ConnectionClosedError):
            for locks in LOCKS:
                if wanted:
                    self._root.grab_key(self._escape, locks, False, X.GrabModeAsync, X.GrabModeAsync)
                else:
                    self._root.ungrab_key(self._escape, locks)
            self._display.flush()

    def _grab(self, keycode: int, mask: int) -> bool:
        refusal = error.CatchError(error.BadAccess)
        for locks in LOCKS:
            self._root.grab_key(keycode, mask | locks, False, X.GrabModeAsync, X.GrabModeAsync, onerror=refusal)
        self._display.sync()
        return not refusal.get_error()

    def _watch(self) -> None:
        with suppress(error.ConnectionClosedError):
            while True:
                self._handle(self._display.next_event())
        self._actions.desktop_closed()

    def _handle(self, event: Any) -> None:
        if event.type == X.MappingNotify:
            self._display.refresh_keyboard_mapping(event)
            self._follow_layout()
        elif event.type == X.KeyPress and event.detail == self._escape:
            self._actions.escape()
        elif self._is_key(event, X.KeyPress) and not self.is_held:
            self.is_held = True
            self._actions.press()
        elif self._is_key(event, X.KeyRelease) and self.is_held:
            # By the server's times, which stay right if we are late to read the events.
            following = next(events(self._display, REPEAT_MS / 1000), None)
            if not (following and self._is_key(following, X.KeyPress) and following.time - event.time <= REPEAT_MS):
                self.is_held = False
                self._actions.release()
                if following:
                    self._handle(following)

    def _is_key(self, event: Any, kind: int) -> bool:
        return event.type == kind and event.detail == self._keycode

    def _follow_layout(self) -> None:
        """In a layout that lacks its letter, the key stays where it was."""
        keycode = self._display.keysym_to_keycode(self._keysym)
        if keycode in LETTER_KEYCODES and keycode != self._keycode and not self.is_held:
            for locks in LOCKS:
                self._root.ungrab_key(self._keycode, self._mask | locks)
            self._keycode = keycode
            self._grab(keycode, self._mask)
