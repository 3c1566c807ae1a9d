"""Raw samples from another program as a source: signed 16-bit little-endian mono at 16 kHz."""

import os
import queue
import threading
from contextlib import suppress

import numpy as np

from speechapp.audio.sources import NO_SAMPLES, READ_TIMEOUT, Samples

READ_BYTES = 65_536
QUEUED_READS = 16  # bounds memory when the writer is faster than the disk


class Pipe:
    name = "standard input"
    silence_hint = "The input is only silence. Is the microphone behind it muted?"
    recorded = False

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._blocks: queue.Queue[Samples] = queue.Queue(QUEUED_READS)
        self._is_open = False
        self._ended = False
        # A read of a pipe cannot be given a timeout on every system, so it has a thread of its own.
        self._reader = threading.Thread(target=self._read_to_end, name="pipe", daemon=True)

    def open(self) -> None:
        self._is_open = True
        if self._reader.ident is None:
            self._reader.start()

    def read(self) -> Samples:
        try:
            return self._blocks.get(timeout=0 if self._ended else READ_TIMEOUT)
        except queue.Empty:
            if self._ended and self._blocks.empty():
                raise EOFError from None
            return NO_SAMPLES

    def close(self) -> Samples:
        self._is_open = False
        return np.concatenate([NO_SAMPLES, *(self._blocks.get() for _ in range(self._blocks.qsize()))])

    def _read_to_end(self) -> None:
        odd_byte = b""
        with suppress(OSError):  # which ends the input like any other end
            while data := os.read(self._descriptor, READ_BYTES):
                data = odd_byte + data
                count = len(data) // 2
                odd_byte = data[2 * count :]
                if self._is_open:  # else it is thrown away, so that a pause does not hold up the writer
                    self._blocks.put(np.frombuffer(data, "<i2", count).astype(np.float32) / np.float32(32768))
        self._ended = True
