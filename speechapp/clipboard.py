"""Leaving text on the system's clipboard, for the screens and for dictation."""

import pyperclip

from speechapp.errors import SpeechappError


class ClipboardError(SpeechappError):
    pass


def copy_text(text: str) -> None:
    """It stays there after the program ends."""
    try:
        pyperclip.copy(text)
    except (pyperclip.PyperclipException, OSError) as error:
        raise ClipboardError("the clipboard needs wl-clipboard on Wayland, or xclip on X11") from error
