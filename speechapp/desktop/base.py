"""What dictation needs of a desktop. As it stands, this is one that offers nothing, as over ssh."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from speechapp.clipboard import copy_text
from speechapp.desktop.chords import Chord
from speechapp.errors import SetupError

PASTE_SECONDS = 10.0  # how long an application may take to read the clipboard
REREAD_SECONDS = 0.3  # after it has, since some read it twice
OWNER_SECONDS = 2.0  # how long the clipboard's owner may take to hand over what must be put back
MANAGER_SECONDS = 0.05  # a clipboard manager reads new text at once, which must not be taken for the paste
MODIFIER_SECONDS = 2.0  # how long typing waits for Ctrl or Alt to be let go
POLL_SECONDS = 0.01


class DesktopError(SetupError):
    pass


@dataclass(frozen=True)
class KeyActions:
    """None of them may block. A key that repeats is one press."""

    press: Callable[[], object]
    release: Callable[[], object]
    escape: Callable[[], object]
    desktop_closed: Callable[[], object]  # the user has logged out


class Desktop:
    name = "no desktop"
    has_global_keys = False
    optional_tools: tuple[tuple[str, str, str], ...] = ()  # what each is for, its program and its package

    def watch_key(self, chord: Chord, actions: KeyActions) -> None:
        """From now on the chord comes to us, and to no application. Raises `DesktopError`."""
        raise DesktopError("programs cannot watch a global key here", "Bind one to `speechapp dictate toggle`.")

    def catch_escape(self, wanted: bool) -> None:
        """Escape is ours only while the user dictates."""

    def typing_method(self) -> str:
        """What sends the keys. Raises `DesktopError` if nothing can."""
        raise DesktopError("there is no desktop to type into", "Run it in a desktop session, or use --output stdout.")

    def type(self, text: str) -> None:
        """Raises `DesktopError` if the text has not arrived."""
        self.typing_method()

    def paste(self, text: str) -> None:
        """Like `type`. The clipboard is as it was afterwards."""
        self.type(text)

    def copy(self, text: str) -> None:
        copy_text(text)

    def focus(self) -> object:
        """Differs from one window to another, where the desktop tells."""
        return None

    def notify(self, message: str) -> None:
        """Show it, if the desktop can, without waiting."""

    def close(self) -> None:
        """Undo what was changed."""


def wait_for(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := condition()) and time.monotonic() < deadline:
        time.sleep(POLL_SECONDS)
    return bool(met)


def wait_for_release(is_hotkey_held: Callable[[], object], is_modifier_held: Callable[[], object]) -> bool:
    """False if a modifier stays down. The hotkey may be held for any time, since that is the next dictation."""
    while wait_for(lambda: is_hotkey_held() or not is_modifier_held(), MODIFIER_SECONDS):
        if not (is_hotkey_held() or is_modifier_held()):
            return True
        time.sleep(POLL_SECONDS)
    return False
