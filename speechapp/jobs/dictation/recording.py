"""The audio of one press. The microphone is open for just that long."""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.audio.sources import NO_SAMPLES, AudioSource, DeviceError, Dropout
from speechapp.recognition.endpointing import MEMORY, STEP, Endpointer

# Recorded after the release, since the last syllable is still being said, or is still on its way to us. With the last
# 0.2 s of a word cut off, 5 of 19 were misheard, so the tail is longer while the sound goes on.
SHORTEST_TAIL, LONGEST_TAIL = 0.1, 0.5
LATE_SECONDS = 1.0  # how long after the release a slow device is waited for
MUTED_SECONDS = 1.0  # of nothing but zeros, before that is worth a message


@dataclass
class Press:
    started: datetime = field(default_factory=lambda: datetime.now().astimezone())
    released: float = math.inf  # on the monotonic clock
    tail: float = LONGEST_TAIL
    cancelled: bool = False
    problem: str = ""  # for the user
    cut_short: bool = False  # by something other than the user, who may have left, so it must not be typed
    begun: threading.Event = field(default_factory=threading.Event)  # audio flows, or it never will
    _blocks: queue.SimpleQueue[Samples | None] = field(default_factory=queue.SimpleQueue)

    def blocks(self) -> Iterator[Samples]:
        """As they are recorded, until the end. Raises `CancelledError` if the user cancels first."""
        while (block := self._blocks.get()) is not None and not self.cancelled:
            yield block
        if self.cancelled:
            raise CancelledError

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
        seconds, has_sound, recent = 0.0, False, NO_SAMPLES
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
                recent, tail = np.concatenate([recent, block])[-MEMORY * STEP :], origin + seconds - self.released
                if tail >= self.tail or (tail >= SHORTEST_TAIL and not _ends_in_sound(recent)):
                    break
                if seconds >= limit and self.released == math.inf:
                    raise DeviceError(f"dictation stopped at its limit of {limit:g} s")
        if seconds >= MUTED_SECONDS and not has_sound:
            self.problem = source.silence_hint


def _ends_in_sound(samples: Samples) -> bool:
    return len(samples) >= STEP and Endpointer().judge(samples[len(samples) % STEP :], 0)[-1].is_loud


def _open(source: AudioSource) -> None:
    try:
        source.open()
    except DeviceError:  # the device may have been replugged since the last press; a second try looks for it afresh
        source.open()
