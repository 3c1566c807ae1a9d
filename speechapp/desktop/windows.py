"""Windows. pynput types small letters by their keys, which Caps Lock and dead keys change, so typing is done here."""

import ctypes
import threading
from typing import Any

from pynput.keyboard import Listener

from speechapp.desktop.base import DesktopError, KeyActions
from speechapp.desktop.chords import Chord
from speechapp.desktop.hooks import HookedDesktop, KeyFilter

VIRTUAL_KEYS = {"ctrl": (0x11,), "alt": (0x12,), "shift": (0x10,), "super": (0x5B, 0x5C)}
VK_RETURN = 0x0D
KEY_DOWN_MESSAGES = (0x100, 0x104)  # WM_KEYDOWN, WM_SYSKEYDOWN
INPUT_KEYBOARD, KEYEVENTF_KEYUP, KEYEVENTF_UNICODE = 1, 2, 4
MB_TOPMOST = 0x40000
CHARACTERS = 16  # between checks that the user has not pressed a modifier

user32 = ctypes.windll.user32  # type: ignore[attr-defined]


class KeyboardInput(ctypes.Structure):
    _fields_ = (
        ("virtual_key", ctypes.c_uint16),
        ("unit", ctypes.c_uint16),  # of UTF-16
        ("flags", ctypes.c_uint32),
        ("time", ctypes.c_uint32),
        ("extra", ctypes.c_void_p),
        ("unused", ctypes.c_uint8 * 8),  # INPUT is a union, whose member for the mouse is this much longer
    )


class Input(ctypes.Structure):
    _fields_ = (("type", ctypes.c_uint32), ("key", KeyboardInput))


class Windows(HookedDesktop):
    name = "Windows"

    def watch_key(self, chord: Chord, actions: KeyActions) -> None:
        code = ord(chord.key.upper()) if len(chord.key) == 1 else self.named_key(chord.key)
        self._filter = keys = KeyFilter(chord, code, self.named_key("esc"), actions)

        def intercept(message: int, data: Any) -> bool:
            if keys.takes(data.vkCode, message in KEY_DOWN_MESSAGES, self.held_modifiers):
                listener.suppress_event()
            return False  # pynput need not work out which character it is

        listener = Listener(win32_event_filter=intercept)
        listener.start()

    def typing_method(self) -> str:
        return "SendInput"

    def type(self, text: str) -> None:
        for first in range(0, len(text), CHARACTERS):
            self.wait_for_modifiers()
            inputs = [
                Input(INPUT_KEYBOARD, KeyboardInput(VK_RETURN, 0, up))
                if unit == ord("\n")
                else Input(INPUT_KEYBOARD, KeyboardInput(0, unit, KEYEVENTF_UNICODE | up))
                for unit in memoryview(text[first : first + CHARACTERS].encode("utf-16-le")).cast("H")
                for up in (0, KEYEVENTF_KEYUP)
            ]
            if user32.SendInput(len(inputs), (Input * len(inputs))(*inputs), ctypes.sizeof(Input)) < len(inputs):
                raise DesktopError("Windows did not let the keys through")

    def held_modifiers(self) -> set[str]:
        return {name for name, keys in VIRTUAL_KEYS.items() if any(user32.GetAsyncKeyState(k) & 0x8000 for k in keys)}

    def focus(self) -> object:
        return user32.GetForegroundWindow()

    def notify(self, message: str) -> None:
        threading.Thread(target=user32.MessageBoxW, args=(None, message, "Dictation", MB_TOPMOST), daemon=True).start()
