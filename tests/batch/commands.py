"""Ways to run `speechapp` in tests, and to see what it left."""

import shutil
import subprocess
import sys
import time
from pathlib import Path

from tests.files.media import HELLO

SPEECHAPP = (sys.executable, "-m", "speechapp")
BASE = ("--model", "base", "--threads", "1")


class Counted:
    """A real recognizer that counts its loads and the audio that its streams are fed."""

    def __init__(self, recognizer):
        self.recognizer = recognizer
        self.loads = self.seconds = 0
        self.before_feed = lambda: None

    def load(self, **options):
        self.loads += 1
        return self

    def __getattr__(self, name):
        return getattr(self.recognizer, name)

    def open_stream(self, options, **source):
        stream = self.recognizer.open_stream(options, **source)
        feed = stream.feed

        def counted_feed(samples):
            self.before_feed()
            self.seconds += len(samples) / 16_000
            return feed(samples)

        stream.feed = counted_feed
        return stream


def put(*names: str, recording: Path = HELLO) -> None:
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(recording, path)


def contents(folder: Path | str, hidden: bool = False) -> dict[str, bytes]:
    files = {path.relative_to(folder).as_posix(): path for path in Path(folder).rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if hidden or ".speechapp" not in name}


def transcribe(*arguments, **options) -> subprocess.CompletedProcess:
    command = [*SPEECHAPP, "transcribe", *(() if "--model" in arguments else BASE), *map(str, arguments)]
    return subprocess.run(command, capture_output=True, timeout=300, **options)


def wait_for(condition, seconds: float = 120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result
