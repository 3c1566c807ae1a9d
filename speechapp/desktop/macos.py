"""macOS. pynput brings the Quartz bindings. Its own typing goes by the layout that was active when it started."""

import os
import time
from typing import Any

import HIServices
import Quartz
from pynput.keyboard import Listener

from speechapp.desktop.base import DesktopError, KeyActions
from speechapp.desktop.chords import Chord
from speechapp.desktop.hooks import HookedDesktop, KeyFilter
from speechapp.desktop.programs import run_in_background

FLAGS = {
    "ctrl": Quartz.kCGEventFlagMaskControl,
    "alt": Quartz.kCGEventFlagMaskAlternate,
    "shift": Quartz.kCGEventFlagMaskShift,
    "super": Quartz.kCGEventFlagMaskCommand,
}
US_KEYS = "asdfhgzxcv bqweryt123465=97-80]ou[ip lj'k;\\,/nm"  # in the order of their virtual key codes
KEY_SECONDS = 0.001  # between characters; applications drop events that come faster
NOTIFY = ("-e", "on run argv", "-e", 'display notification (item 1 of argv) with title "Dictation"', "-e", "end run")


class MacOS(HookedDesktop):
    name = "macOS"

    def watch_key(self, chord: Chord, actions: KeyActions) -> None:
        self.typing_method()
        code = US_KEYS.index(chord.key) if len(chord.key) == 1 else self.named_key(chord.key)
        self._filter = keys = KeyFilter(chord, code, self.named_key("esc"), actions)

        def intercept(kind: int, event: Any) -> Any:
            is_ours = Quartz.CGEventGetIntegerValueField(event, Quartz.kCGEventSourceUnixProcessID) == os.getpid()
            if is_ours or kind not in (Quartz.kCGEventKeyDown, Quartz.kCGEventKeyUp, Quartz.kCGEventFlagsChanged):
                return event
            pressed = Quartz.CGEventGetIntegerValueField(event, Quartz.kCGKeyboardEventKeycode)
            modifiers = _modifiers(Quartz.CGEventGetFlags(event))
            is_down = kind == Quartz.kCGEventKeyDown
            if kind == Quartz.kCGEventFlagsChanged:
                is_down = chord.own_modifier in modifiers
            return None if keys.takes(pressed, is_down, lambda: modifiers) else event

        Listener(darwin_intercept=intercept).start()

    def typing_method(self) -> str:
        if not HIServices.AXIsProcessTrusted():
            cure = "Allow the terminal, or Python, under Privacy & Security: Accessibility and Input Monitoring."
            raise DesktopError("macOS does not let this program use the keyboard", cure)
        return "Quartz events"

    def type(self, text: str) -> None:
        self.typing_method()
        for character in text:
            self.wait_for_modifiers()
            code = self.named_key("enter") if character == "\n" else self.named_key("space") if character == " " else 0
            for is_down in (True, False):
                event = Quartz.CGEventCreateKeyboardEvent(None, code, is_down)
                Quartz.CGEventSetFlags(event, 0)
                if not code:
                    Quartz.CGEventKeyboardSetUnicodeString(event, len(character.encode("utf-16-le")) // 2, character)
                Quartz.CGEventPost(Quartz.kCGHIDEventTap, event)
            time.sleep(KEY_SECONDS)

    def held_modifiers(self) -> set[str]:
        return _modifiers(Quartz.CGEventSourceFlagsState(Quartz.kCGEventSourceStateHIDSystemState))

    def notify(self, message: str) -> None:
        run_in_background("osascript", *NOTIFY, "--", message)


def _modifiers(flags: int) -> set[str]:
    return {name for name, flag in FLAGS.items() if flags & flag}
