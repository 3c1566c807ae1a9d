"""An X server and a Wayland compositor of the tests' own, each with a terminal that writes down the keys it gets."""

import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from Xlib import XK, X
from Xlib.display import Display

from tests.live.driving import wait_until

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
DESKTOP_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "SWAYSOCK", "HYPRLAND_INSTANCE_SIGNATURE")
HOTKEY = ("Control_L", "Alt_L", "space")
READY = "speechapp: ready: "
PASTE_KEY = "*VT100.translations: #override Ctrl<Key>v: insert-selection(CLIPBOARD)"


@contextmanager
def running(*command, **options):
    with subprocess.Popen(command, **QUIET, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()


class Window:
    def __init__(self, process, path):
        self.process, self._path = process, path
        wait_until(path.exists)

    @property
    def text(self):
        return self._path.read_bytes().decode(errors="replace").replace("\r", "\n")

    def gets(self, text):
        wait_until(lambda: len(self.text) >= len(text) and "\ufffd" not in self.text, 20)
        assert self.text == text, self.text

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


class Server(ExitStack):
    programs = ()

    @classmethod
    def missing(cls):
        return [program for program in cls.programs if not shutil.which(program)]

    def run(self, *command, **options):
        return subprocess.run(command, env=os.environ | self.variables, check=True, timeout=20, **options)

    def output(self, *command):
        return subprocess.run(command, env=os.environ | self.variables, capture_output=True, timeout=20).stdout

    @contextmanager
    def window(self):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "keys")
            recorder = ("sh", "-c", 'stty raw -echo; exec cat >"$0"', path)
            with running(*self.terminal, *recorder, env=os.environ | self.variables | {"LC_ALL": "C.UTF-8"}) as process:
                window = Window(process, path)
                wait_until(lambda: self._focus(process))
                yield window


class XServer(Server):
    """Its terminal passes for an editor, which pastes with Ctrl+V."""

    programs = ("Xvfb", "xterm", "xclip", "setxkbmap")
    clipboard_owner = ("xclip", "-quiet", "-selection", "clipboard")
    terminal = ("xterm", "-name", "editor", "-class", "Editor", "-u8", "-xrm", PASTE_KEY, "-e")

    def __enter__(self):
        reading, writing = os.pipe()
        self.enter_context(running("Xvfb", "-displayfd", str(writing), "-noreset", pass_fds=[writing]))
        os.close(writing)
        with os.fdopen(reading) as number:
            self.variables = {"DISPLAY": f":{int(number.readline())}"}
        self.display = Display(self.variables["DISPLAY"])
        return self

    def press(self, *names):
        self._send(X.KeyPress, names)

    def release(self, *names):
        self._send(X.KeyRelease, names)

    def tap(self, *names):
        self.press(*names)
        self.release(*reversed(names))

    def modifiers(self):
        return self.display.screen().root.query_pointer().mask & 0xFF

    def copy(self, data, kind="UTF8_STRING"):
        self.run("xclip", "-selection", "clipboard", "-t", kind, input=data, **QUIET)
        wait_until(lambda: self.clipboard(kind) == data)

    def clipboard(self, kind="UTF8_STRING"):
        return self.output("xclip", "-selection", "clipboard", "-t", kind, "-o")

    def _send(self, kind, names):
        for name in names:
            self.display.xtest_fake_input(kind, self.display.keysym_to_keycode(XK.string_to_keysym(name)))
        self.display.sync()

    def _focus(self, process):
        for window in self.display.screen().root.query_tree().children:
            owner = window.get_full_property(self.display.get_atom("_NET_WM_PID"), X.AnyPropertyType)
            if owner and owner.value[0] == process.pid and window.get_attributes().map_state == X.IsViewable:
                window.set_input_focus(X.RevertToNone, X.CurrentTime)
                return self.display.get_input_focus().focus == window


class Sway(Server):
    programs = ("sway", "swaymsg", "foot", "wtype", "wl-copy")
    clipboard_owner = ("wl-copy", "--foreground", "--type", "text/plain")
    terminal = ("foot", "--config=/dev/null")

    def __enter__(self):
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (folder / "config").write_text("xwayland disable\n")
        user = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}  # it refuses to run as root
        if user:
            os.chown(folder, 65534, 65534)
        headless = {"WLR_BACKENDS": "headless", "WLR_RENDERER": "pixman", "WLR_LIBINPUT_NO_DEVICES": "1"}
        environment = {"PATH": os.environ["PATH"], "XDG_RUNTIME_DIR": str(folder), **headless}
        self.enter_context(running("sway", "-c", folder / "config", env=environment, **user))
        wait_until(lambda: list(folder.glob("sway-ipc.*")))
        [control] = folder.glob("sway-ipc.*")
        self.variables = {"WAYLAND_DISPLAY": str(folder / "wayland-1"), "SWAYSOCK": str(control)}
        self.variables["XDG_RUNTIME_DIR"] = self.enter_context(tempfile.TemporaryDirectory())
        self.enter_context(running("wtype", "-s", "600000", env=os.environ | self.variables))  # the user's keyboard
        return self

    def copy(self, data, kind="text/plain"):
        self.run("wl-copy", "--type", kind, input=data, **QUIET)
        wait_until(lambda: self.clipboard(kind) == data)

    def clipboard(self, kind="text/plain"):
        return self.output("wl-paste", "--no-newline", "--type", kind)

    def _focus(self, process):
        return f'"pid": {process.pid},'.encode() in self.output("swaymsg", "-t", "get_tree")
