"""Wayland, where only the compositor sees the keys, and a tool must have its leave to type."""

import json
import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from speechapp.desktop.base import (
    MANAGER_SECONDS,
    OWNER_SECONDS,
    PASTE_SECONDS,
    REREAD_SECONDS,
    Desktop,
    DesktopError,
    wait_for,
)
from speechapp.desktop.programs import NOTIFY_SEND, notify_send, run

TYPING_CURE = (
    "Install wtype (sway, Hyprland and the like), or else dotool or ydotool with access to /dev/uinput "
    "(GNOME, KDE), and wl-clipboard."
)
TEXT = "text/plain;charset=utf-8"
# wl-copy can put back only one of a selection's types. It is the first that begins as one of these does.
WORTH_KEEPING = ("text/uri-list", TEXT, "text/plain", "image/png", "image/", "")
NEW_KEYBOARD_MS = "40"  # where wtype's is the only keyboard, an application misses keys until it has bound it
NO_WINDOW = -1
FINGERS_SECONDS = 0.3  # for the binding's modifiers to be let go, since they would add to a uinput tool's keys


class Wayland(Desktop):
    name = "Wayland"
    optional_tools = (("Clipboard", "wl-copy", "wl-clipboard"), NOTIFY_SEND)

    def typing_method(self) -> str:
        return self._tool

    def type(self, text: str) -> None:
        """wtype brings a layout of its own. The others press keys by position, so with them text is pasted."""
        if self._tool != "wtype":
            return self.paste(text)
        self._check_focus()
        run("wtype", "-s", NEW_KEYBOARD_MS, "-", text=text.encode(), timeout=10 + len(text) / 10)

    def paste(self, text: str) -> None:
        """Shift+Insert is the same in every layout. Terminals take it from the primary selection, so both are set."""
        tool = self._tool
        self._check_focus()
        try:
            saved = _read_selection()
        except DesktopError:
            if tool != "wtype":
                raise
            return self.type(text)
        with ExitStack() as stack:
            offers = [stack.enter_context(_offering(text, saved))]
            with suppress(DesktopError):  # a compositor need not have one
                offers.append(stack.enter_context(_offering(text, _read_selection("--primary"), "--primary")))
            time.sleep(MANAGER_SECONDS if tool == "wtype" else FINGERS_SECONDS)
            before = list(map(_reads, offers))
            _press_shift_insert(tool)
            if not wait_for(lambda: list(map(_reads, offers)) != before, PASTE_SECONDS):
                raise DesktopError("the window did not take the paste")
            time.sleep(REREAD_SECONDS)

    def focus(self) -> object:
        with suppress(DesktopError, ValueError):
            if os.environ.get("SWAYSOCK"):
                return _focused_node(json.loads(run("swaymsg", "-t", "get_tree")))
            if os.environ.get("HYPRLAND_INSTANCE_SIGNATURE"):
                return json.loads(run("hyprctl", "-j", "activewindow")).get("address", NO_WINDOW)
        return None

    def notify(self, message: str) -> None:
        notify_send(message)

    def _check_focus(self) -> None:
        if self.focus() == NO_WINDOW:
            raise DesktopError("no window has the focus")

    @cached_property
    def _tool(self) -> str:
        """The first that works here. Each is asked to type nothing."""
        problems = []
        for trial in (("wtype", "-"), ("dotool",), ("ydotool", "type", "")):
            try:
                run(*trial)
                return trial[0]
            except DesktopError as error:
                problems.append(error.problem)
        raise DesktopError(f"nothing can type ({'; '.join(problems)})", TYPING_CURE)


def _press_shift_insert(tool: str) -> None:
    if tool == "wtype":
        run("wtype", "-s", NEW_KEYBOARD_MS, "-M", "shift", "-k", "Insert", "-m", "shift")
    elif tool == "dotool":
        run("dotool", text=b"key shift+insert\n")
    elif _ydotool_takes_names():
        run("ydotool", "key", "shift+insert")
    else:
        run("ydotool", "key", "42:1", "110:1", "110:0", "42:0")  # KEY_LEFTSHIFT and KEY_INSERT, down and up


def _ydotool_takes_names() -> bool:
    """Debian's 0.1 does. It is told from 1.0, which takes codes, by a command that was dropped."""
    usage = subprocess.run(["ydotool", "help"], input=b"", capture_output=True)
    return b"recorder" in usage.stdout + usage.stderr


@contextmanager
def _offering(text: str, saved: tuple[str, bytes] | None, *selection: str) -> Iterator[subprocess.Popen[bytes]]:
    """Hold the text in a selection, and then put back what was there, unless the user has copied something since."""
    with _wl_copy(selection, "--foreground", "--type", TEXT, data=text.encode()) as offer:
        try:
            if not wait_for(lambda: offer.poll() is not None or _holds(text, selection), 2) or offer.poll():
                raise DesktopError("wl-copy could not set the clipboard")
            yield offer
        finally:
            if offer.poll() is None and saved:
                _wl_copy(selection, "--type", saved[0], data=saved[1]).wait()
            offer.terminate()


def _wl_copy(selection: tuple[str, ...], *options: str, data: bytes) -> subprocess.Popen[bytes]:
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "start_new_session": True}
    try:
        process = subprocess.Popen(["wl-copy", *selection, *options], stdin=subprocess.PIPE, **quiet)
        assert process.stdin
        with process.stdin:
            process.stdin.write(data)
    except OSError as error:
        raise DesktopError("wl-copy cannot be run", "Install wl-clipboard.") from error
    return process


def _read_selection(*selection: str) -> tuple[str, bytes] | None:
    """A type and its data, or None if it is empty. Raises `DesktopError` if its owner does not answer."""
    offered = []
    with suppress(DesktopError):
        offered = run("wl-paste", *selection, "--list-types").decode(errors="replace").splitlines()
    kind = next((kind for start in WORTH_KEEPING for kind in offered if kind.startswith(start)), None)
    return (kind, run("wl-paste", *selection, "--no-newline", "--type", kind, timeout=OWNER_SECONDS)) if kind else None


def _holds(text: str, selection: tuple[str, ...]) -> bool:
    with suppress(DesktopError):
        return run("wl-paste", *selection, "--no-newline", "--type", TEXT) == text.encode()
    return False


def _reads(offer: subprocess.Popen[bytes]) -> str | None:
    """Changes when the selection is read, or taken over.

    wl-copy serves each read by a child, and this is the count of its finished children's page faults. Its own
    --paste-once would be used up by a clipboard manager, and fails with applications that read twice.
    """
    if offer.poll() is not None:
        return None
    return Path(f"/proc/{offer.pid}/stat").read_text().rpartition(")")[2].split()[8]


def _focused_node(node: dict[str, Any]) -> int | None:
    children = (*node.get("nodes", ()), *node.get("floating_nodes", ()))
    if node.get("focused"):
        return NO_WINDOW if node["type"] == "workspace" else node["id"]
    return next(filter(None, map(_focused_node, children)), None)
