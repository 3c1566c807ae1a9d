"""What macOS and Windows share: pynput's hook shows us every key, and we say which ones applications may not have."""

from collections.abc import Callable

from speechapp.desktop.base import Desktop, DesktopError, KeyActions, wait_for_release
from speechapp.desktop.chords import Chord


class KeyFilter:
    """It remembers nothing of any other key."""

    def __init__(self, chord: Chord, code: int, escape: int, actions: KeyActions) -> None:
        self.catches_escape = False
        self._chord, self._code, self._escape, self._actions = chord, code, escape, actions
        self._down: set[int] = set()

    @property
    def is_held(self) -> bool:
        return self._code in self._down

    def takes(self, code: int, is_down: bool, modifiers: Callable[[], set[str]]) -> bool:
        if code in self._down:  # it repeats, or goes up
            if not is_down:
                self._down.remove(code)
                if code == self._code:
                    self._actions.release()
            return True
        is_chord = code == self._code and modifiers() - {self._chord.own_modifier} == self._chord.modifiers
        if is_down and (is_chord or (code == self._escape and self.catches_escape)):
            self._down.add(code)
            (self._actions.press if is_chord else self._actions.escape)()
        return code in self._down


class HookedDesktop(Desktop):
    """Here a key event can carry any character, so `paste` types too, and the clipboard is left alone."""

    has_global_keys = True
    _filter: KeyFilter | None = None

    def catch_escape(self, wanted: bool) -> None:
        if self._filter:
            self._filter.catches_escape = wanted

    def held_modifiers(self) -> set[str]:
        raise NotImplementedError

    def wait_for_modifiers(self) -> None:
        keys = self._filter
        if not wait_for_release(lambda: keys and keys.is_held and self.held_modifiers(), self.held_modifiers):
            raise DesktopError("a modifier key is held down")

    def named_key(self, name: str) -> int:
        from pynput.keyboard import Key

        if name not in Key.__members__:
            raise DesktopError(f"{self.name} has no {name} key", "Choose another with --key.")
        return Key[name].value.vk
