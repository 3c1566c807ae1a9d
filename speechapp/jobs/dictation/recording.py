"""The audio of one press. The microphone is open for just that long."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.audio.sources import AudioSource, DeviceError, Dropout

TAIL_SECONDS = 0.15  # recorded after the release: the last syllable is still being said, or is still on its way to us
LATE_SECONDS = 1.0  # how long after the release a slow device is waited for
MUTED_SECONDS = 1.0  # of nothing but zeros, before that is worth a message


@dataclass
class Press:
    started: datetime = field(default_factory=lambda: datetime.now().astimezone())
    released: float = math.inf  # on the monotonic clock
    tail: float = TAIL_SECONDS
    cancelled: bool = False
    problem: str = ""  # for the user
    cut_short: bool = False  # by something other than the user, who may have left, so it must not be typed
    begun: threading.Event = field(default_factory=threading.Event)  # audio flows, or it never will
    _blocks: queue.SimpleQueue[Samples | None] = field(default_factory=queue.SimpleQueue)

    def blocks(self) -> Iterator[Samples]:
        """As they are recorded, until the end."""
        while (block := self._blocks.get()) is not None:
            yield block

    def record(self, source: AudioSource, limit: float, on_flow: Callable[[], None]) -> None:
        try:
            _open(source)
            self._read(source, limit, on_flow)
        except DeviceError as error:
            self.problem, self.cut_short = str(error).rstrip("."), True
        finally:
            self._blocks.put(source.close())
            self._blocks.put(None)

    def _read(self, source: AudioSource, limit: float, on_flow: Callable[[], None]) -> None:
        seconds, has_sound = 0.0, False
        origin = math.inf  # when the audio began. A block can come late but never early, so the least guess is best
        while not self.cancelled and time.monotonic() < self.released + LATE_SECONDS:
            if isinstance(block := source.read(), Dropout):
                if block.cause == "sleep":
                    raise DeviceError("the computer slept while you were dictating")
                self.problem = "some audio was lost, so words may be missing"
            elif len(block):
                if not seconds:
                    on_flow()
                self._blocks.put(block)
                seconds, has_sound = seconds + len(block) / SAMPLE_RATE, has_sound or bool(np.any(block))
                origin = min(origin, time.monotonic() - seconds)
                if origin + seconds >= self.released + self.tail:
                    break
                if seconds >= limit and self.released == math.inf:
                    raise DeviceError(f"dictation stopped at its limit of {limit:g} s")
        if seconds >= MUTED_SECONDS and not has_sound:
            self.problem = source.silence_hint


def _open(source: AudioSource) -> None:
    try:
        source.open()
    except DeviceError:  # the device may have been replugged since the last press; a second try looks for it afresh
        source.open()
