"""A command on a pseudo-terminal of its own."""

import os
import re
import subprocess
import threading

import pytest

from tests.live.driving import PATIENCE, ROOT, SCRIPTED

termios = pytest.importorskip("termios", reason="this system has no pseudo-terminals")

import fcntl  # noqa: E402
import select  # noqa: E402

ESCAPES = re.compile(r"\x1b\[[0-9;?<>=$ ]*[a-zA-Z]")
LEAVE_FULL_SCREEN = "\x1b[?1049l"


class Terminal:
    def __init__(self, *arguments, program=SCRIPTED, pipe_input=False, env=None):
        self._outside, self._inside = os.openpty()
        termios.tcsetwinsize(self._inside, (24, 80))
        self._modes = termios.tcgetattr(self._outside)
        self._closing = False
        self.raw = ""
        self.process = subprocess.Popen(
            [*program, *map(str, arguments)],
            cwd=ROOT,
            env=os.environ | {"TERM": "xterm-256color"} | (env or {}),
            stdin=subprocess.PIPE if pipe_input else self._inside,
            stdout=self._inside,
            stderr=self._inside,
            bufsize=0,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0),
        )
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def has_shown(self, text):
        return text in ESCAPES.sub("", self.raw)

    def press(self, keys):
        os.write(self._outside, keys.encode())

    def wait(self):
        status = self.process.wait(PATIENCE)
        self._stop_reading()
        assert "Traceback" not in self.raw
        return status

    def is_restored(self):
        return termios.tcgetattr(self._outside) == self._modes and LEAVE_FULL_SCREEN in self.raw

    def close(self):
        """As when its window is closed."""
        self._stop_reading()
        if self._outside is not None:
            os.close(self._outside)
            os.close(self._inside)
            self._outside = None

    def _stop_reading(self):
        self._closing = True
        self._reader.join()

    def _read(self):
        data = b""
        while (ready := select.select([self._outside], [], [], 0.05)[0]) or not self._closing:
            if ready:
                data += os.read(self._outside, 65_536)
                self.raw = data.decode(errors="replace")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.__exit__(*exception)
        self.close()
