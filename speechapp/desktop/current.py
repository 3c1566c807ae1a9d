"""Which desktop this is, and what works on it."""

import os
import sys
from collections.abc import Iterator
from shutil import which

from speechapp.desktop.base import Desktop, DesktopError, KeyActions
from speechapp.desktop.chords import DEFAULT_KEY, parse_chord
from speechapp.desktop.control import ask
from speechapp.jobs.doctor import Finding


def current_desktop() -> Desktop:
    """Each platform's module imports libraries that the others lack."""
    if sys.platform == "darwin":
        from speechapp.desktop.macos import MacOS

        return MacOS()
    if sys.platform == "win32":
        from speechapp.desktop.windows import Windows

        return Windows()
    if os.environ.get("WAYLAND_DISPLAY") or os.environ.get("XDG_SESSION_TYPE") == "wayland":  # DISPLAY is set too
        from speechapp.desktop.wayland import Wayland

        return Wayland()
    if os.environ.get("DISPLAY"):
        from speechapp.desktop.x11.desktop import X11

        return X11()
    return Desktop()


def examine_desktop() -> Iterator[Finding]:
    """None is a fault, since only `dictate` needs a desktop."""
    try:
        desktop = current_desktop()
    except DesktopError as error:
        yield Finding("Desktop", error.problem, error.cure)
        return
    try:
        yield Finding("Typing", f"{desktop.name}, by {desktop.typing_method()}")
    except DesktopError as error:
        yield Finding("Typing", error.problem, error.cure)
    if desktop.name == Desktop.name:
        return
    try:
        yield Finding("Hotkey", f"`speechapp dictate` is running: {ask('status')[1]}")
    except (OSError, ValueError):
        try:
            desktop.watch_key(parse_chord(DEFAULT_KEY), KeyActions(*[lambda: None] * 4))
            yield Finding("Hotkey", f"{DEFAULT_KEY} is free for `speechapp dictate`")
        except DesktopError as error:
            yield Finding("Hotkey", error.problem, error.cure)
    for subject, program, package in desktop.optional_tools:
        found = which(program)
        yield Finding(subject, program if found else f"{program} is missing", "" if found else f"Install {package}.")
