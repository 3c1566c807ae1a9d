"""Typing through XTEST, which presses keys and knows no characters.

A character that the layout has, with or without Shift, is typed by its own key. Any other is first put on a keycode
that the layout leaves unused, and stays there, since an application may look a key up long after it was pressed.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from Xlib import XK, X
from Xlib.display import Display
from Xlib.protocol.event import ClientMessage

from speechapp.desktop.base import PASTE_SECONDS, DesktopError, wait_for_release
from speechapp.desktop.x11.connection import events, focused_windows
from speechapp.desktop.x11.xkb import Xkb

UNICODE = 0x1000000  # a keysym is a code point plus this, except in Latin-1
# Layouts still use the older keysyms, which are a byte of one of these encodings after a byte that says which.
OLD_KEYSYMS = {0: "latin-1", 1: "iso8859-2", 2: "iso8859-3", 3: "iso8859-4", 5: "iso8859-6", 12: "iso8859-8"}
CYRILLIC = range(0x6C0, 0x700)  # as in KOI8-R
CONTROL_KEYS = {"\n": XK.XK_Return, "\t": XK.XK_Tab}
STROKES = 16  # between checks that the user has not pressed a modifier
CATCH_UP_SECONDS = 0.25  # for a window that cannot be asked whether it has read its keys

Stroke = tuple[int, bool]  # a keycode, and whether Shift is down


class Keyboard:
    method = "XTEST"

    def __init__(self, display: Display, is_hotkey_held: Callable[[], bool]) -> None:
        if not (display.has_extension("XTEST") and display.query_extension("XKEYBOARD")):
            raise DesktopError("this X server does not let programs type", "Enable its XTEST extension.")
        self._display, self._xkb, self._is_hotkey_held = display, Xkb(display), is_hotkey_held
        self._borrowed: dict[int, tuple[int, int]] = {}  # the keysyms that we have put on unused keycodes

    def type(self, text: str) -> None:
        with self._plain_state():
            while text:
                strokes = self._strokes_for(text)
                for first in range(0, len(strokes), STROKES):
                    self.wait_for_modifiers()
                    for keycode, shifted in strokes[first : first + STROKES]:
                        self._tap(*[self._shift] * shifted, keycode)
                text = text[len(strokes) :]

    def press_with_control(self, letter: str, shifted: bool) -> None:
        with self._plain_state():
            [(keycode, _)] = self._strokes_for(letter)
            self._tap(self._control, *[self._shift] * shifted, keycode)

    def wait_for_modifiers(self) -> None:
        """With Ctrl down, text would be shortcuts. One that stays down is released, and never pressed again."""
        if not wait_for_release(self._is_hotkey_held, lambda: self._xkb.state().held):
            self._release_modifiers()

    def give_back_keycodes(self) -> None:
        self._read_layout()
        if self._borrowed:
            self._catch_up()
        for keycode in self._borrowed:
            self._display.change_keyboard_mapping(keycode, [(X.NoSymbol, X.NoSymbol)])
        self._display.sync()

    def _release_modifiers(self) -> None:
        down = int.from_bytes(bytes(self._display.query_keymap()), "little")  # a bit for each keycode
        for keycodes in self._display.get_modifier_mapping():
            for keycode in keycodes:
                if down >> keycode & 1:
                    self._display.xtest_fake_input(X.KeyPress, keycode)  # a device can release only what it pressed
                    self._display.xtest_fake_input(X.KeyRelease, keycode)
        if self._xkb.state().held:
            raise DesktopError("a modifier key is held down")

    @contextmanager
    def _plain_state(self) -> Iterator[None]:
        """No modifier is held, and none but Num Lock is locked."""
        self.wait_for_modifiers()
        # The server takes the layout of the keyboard that was used last, and XTEST's may differ from the real one's.
        self._display.xtest_fake_input(X.KeyRelease, self._display.display.info.min_keycode)
        locked = self._xkb.state().locked & ~X.Mod2Mask
        modifiers = self._display.get_modifier_mapping()
        self._shift, self._control = modifiers[X.ShiftMapIndex][0], modifiers[X.ControlMapIndex][0]
        self._xkb.lock(locked, 0)
        try:
            yield
        finally:
            self._xkb.lock(locked, locked)
            self._display.sync()

    def _tap(self, *keycodes: int) -> None:
        for keycode in keycodes:
            self._display.xtest_fake_input(X.KeyPress, keycode)
        for keycode in reversed(keycodes):
            self._display.xtest_fake_input(X.KeyRelease, keycode)

    def _read_layout(self) -> dict[int, Sequence[int]]:
        """Each keycode's keysyms: plain and shifted in the first layout, then in the second."""
        first, last = self._display.display.info.min_keycode + 1, self._display.display.info.max_keycode
        layout = dict(enumerate(self._display.get_keyboard_mapping(first, last - first + 1), first))
        self._borrowed = {code: pair for code, pair in self._borrowed.items() if tuple(layout[code][:2]) == pair}
        return layout

    def _strokes_for(self, text: str) -> list[Stroke]:
        """For as much of the text as can be typed before a borrowed keycode must change again."""
        layout, group = self._read_layout(), self._xkb.state().group
        known: dict[str, Stroke] = {}
        for keycode, keysyms in layout.items():
            is_same_in_all = keycode in self._borrowed or keysyms[0] in (XK.XK_space, *CONTROL_KEYS.values())
            levels = keysyms[:2] if is_same_in_all else keysyms[2 * group :][:2] if group < 2 else ()
            for level, keysym in enumerate(levels):
                known.setdefault(_character(keysym), (keycode, bool(level)))
        unused = [keycode for keycode, keysyms in layout.items() if not any(keysyms)]
        missing = [character for character in dict.fromkeys(text) if character not in known]
        if len(missing) > 2 * len(unused) and self._borrowed:
            self._catch_up()
            known = {character: stroke for character, stroke in known.items() if stroke[0] not in self._borrowed}
            unused += self._borrowed
            missing = [character for character in dict.fromkeys(text) if character not in known]
        if missing and not unused:
            raise DesktopError("the keyboard layout has no unused key to type with")
        for keycode, first in zip(unused, range(0, len(missing), 2), strict=False):
            plain, shifted = missing[first], missing[first : first + 2][-1]
            self._borrowed[keycode] = (_keysym(plain), _keysym(shifted))
            self._display.change_keyboard_mapping(keycode, [self._borrowed[keycode]])
            known |= {shifted: (keycode, True)} | {plain: (keycode, False)}
        length = next((index for index, character in enumerate(text) if character not in known), len(text))
        return [known[character] for character in text[:length]]

    def _catch_up(self) -> None:
        """Wait until the focused window has read its keys. Most toolkits answer a ping, in its turn."""
        display, root = self._display, self._display.screen().root
        protocols, ping = display.get_atom("WM_PROTOCOLS"), display.get_atom("_NET_WM_PING")
        window = next((each for each in focused_windows(display) if ping in each.get_wm_protocols()), None)
        if window is None:
            return time.sleep(CATCH_UP_SECONDS)
        root.change_attributes(event_mask=X.SubstructureNotifyMask)
        data = [ping, time.monotonic_ns() // 1000 % 2**31, window.id, 0, 0]
        window.send_event(ClientMessage(window=window, client_type=protocols, data=(32, data)))
        for event in events(display, PASTE_SECONDS):
            if event.type == X.ClientMessage and list(event.data[1][:2]) == data[:2]:
                break
        root.change_attributes(event_mask=X.NoEventMask)
        return None


def _keysym(character: str) -> int:
    return CONTROL_KEYS.get(character, ord(character) if ord(character) < 0x100 else UNICODE + ord(character))


def _character(keysym: int) -> str:
    """Empty for a key that writes nothing by itself, such as a dead key."""
    if UNICODE < keysym <= UNICODE + 0x10FFFF:
        return chr(keysym - UNICODE)
    if encoding := "koi8-r" if keysym in CYRILLIC else OLD_KEYSYMS.get(keysym >> 8):
        with suppress(UnicodeDecodeError):
            return bytes([keysym & 0xFF]).decode(encoding) if keysym else ""
    return next((character for character, control in CONTROL_KEYS.items() if control == keysym), "")
