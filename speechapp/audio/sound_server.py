"""What PulseAudio or PipeWire says of its sources, through `pactl`. Where there is no such server, it has none."""

import os
import re
import subprocess
from typing import NamedTuple

CHANGE = re.compile(rb"on server|'remove' on source #")  # a default has changed, or a source has gone


class Source(NamedTuple):
    name: str
    sample_rate: int
    channels: int


def sources() -> list[Source]:
    found = []
    for row in _pactl("list", "short", "sources"):
        _, name, _, sample_format, *_ = row.split("\t")
        _, channels, rate = sample_format.split()  # "s16le 2ch 48000Hz"
        found.append(Source(name, int(rate[:-2]), int(channels[:-2])))
    return found


def default_source() -> str | None:
    return next(iter(_pactl("get-default-source")), None)


def default_monitor() -> str | None:
    """The source that hears the default output."""
    return next((f"{sink}.monitor" for sink in _pactl("get-default-sink")), None)


class Subscription:
    """Hears of a change within milliseconds, at no cost meanwhile."""

    def __init__(self) -> None:
        # pactl ignores a closed pipe. The shell ends it when ours closes, as it does even after `kill -9`.
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", "pactl subscribe & read _; kill $!"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=_untranslated(),
            start_new_session=True,
        )
        assert self._process.stdout
        self._events = self._process.stdout
        os.set_blocking(self._events.fileno(), False)

    def has_changed(self) -> bool:
        """Since it was last asked."""
        return bool(CHANGE.search(self._events.read() or b""))

    def close(self) -> None:
        with self._process:
            pass


def _pactl(*arguments: str) -> list[str]:
    try:
        answer = subprocess.run(
            ["pactl", *arguments], stdin=subprocess.DEVNULL, capture_output=True, timeout=2, env=_untranslated()
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return answer.stdout.decode(errors="replace").splitlines()


def _untranslated() -> dict[str, str]:
    return os.environ | {"LC_ALL": "C"}  # names still come as the server has them, in UTF-8
