"""Whatever a caller hands over whole, as 16 kHz blocks that can be read more than once."""

import io
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from speechapp.audio import MAX_CHANNELS, SAMPLE_RATE
from speechapp.audio.pcm import Pcm16Decoder
from speechapp.audio.samples import Audio, Resampler, as_floats, is_bytes
from speechapp.errors import InvalidInputError, SpeechappError

AudioInput = str | os.PathLike[str] | BinaryIO | Audio

BLOCK = 80_000  # samples, so that a long array is never converted whole


@dataclass
class Recording:
    """The part of a file or an array that is wanted. PyAV is slow to import, so only a file imports it."""

    name: str
    source: Path | np.ndarray
    sample_rate: int = SAMPLE_RATE  # of an array
    track: int | None = None  # counted from 1
    start: float = 0.0
    end: float | None = None
    channels: tuple[int | None, ...] = (None,)  # counted from 0, each heard by itself; None is all of them mixed
    warnings: dict[str, None] = field(default_factory=dict)  # in order, and each once

    def __post_init__(self) -> None:
        if not (isinstance(self.start, Real) and 0 <= self.start < math.inf):
            raise InvalidInputError(f"start must be a number of seconds, 0 or more, not {self.start!r}")
        if self.end is not None and not (isinstance(self.end, Real) and self.start < self.end):
            raise InvalidInputError(f"end must be a number of seconds, later than start, not {self.end!r}")
        self.end = None if self.end == math.inf else self.end

    def warn(self, message: str) -> None:
        self.warnings[message] = None

    def split_channels(self) -> None:
        if (count := self._header()[1]) > 1:
            self.channels = tuple(range(count))
        else:
            self.warn("it has one channel, so there is nothing to split; speakers='auto' tells voices apart")

    def seconds(self) -> float | None:
        """Of one channel. A file's header may not say, or be wrong."""
        length = self._header()[0]
        return None if length is None else max(0.0, min(length, self.end or math.inf) - self.start)

    def blocks(self, channel: int | None = None, skipped: float = 0.0) -> Iterator[np.ndarray]:
        start = round(self.start * SAMPLE_RATE) / SAMPLE_RATE + skipped
        if isinstance(self.source, Path):
            from speechapp.audio.files import read_blocks

            part = {"track": self.track, "channel": channel}
            yield from read_blocks(self.source, **part, start=start, end=self.end, warn=self.warn)
            return
        rate, resampler = self.sample_rate, Resampler(self.sample_rate)
        samples = self.source[round(start * rate) : self.end and round(self.end * rate)]
        samples = samples if channel is None else samples[:, channel]
        yield from map(resampler.convert, np.split(samples, range(BLOCK, len(samples), BLOCK)))
        yield resampler.drain()

    def _header(self) -> tuple[float | None, int]:
        """The length in seconds, and the number of channels."""
        if not isinstance(self.source, Path):
            return len(self.source) / self.sample_rate, self.source.shape[1] if self.source.ndim == 2 else 1
        from speechapp.audio.files import probe

        info = probe(self.source, self.track)
        return info.seconds, info.channels


@contextmanager
def opened(audio: AudioInput, sample_rate: int, start: float = 0.0, end: float | None = None) -> Iterator[Recording]:
    with ExitStack() as stack:
        name, source = _open(audio, stack)
        if not isinstance(source, Path):
            Resampler(sample_rate)  # which refuses a wrong rate
        try:
            yield Recording(name, source, sample_rate, start=start, end=end)
        except SpeechappError as error:
            if isinstance(source, Path) and error.args[0] == source:  # it may be a temporary copy
                error.args = (name, *error.args[1:])
            raise


def _open(audio: AudioInput, stack: ExitStack) -> tuple[str, Path | np.ndarray]:
    if isinstance(audio, str | os.PathLike):
        return os.fspath(audio), Path(audio)
    if not is_bytes(audio) and not hasattr(audio, "read"):
        samples = np.asarray(audio)
        as_floats(samples[:MAX_CHANNELS] if samples.ndim else samples)  # which refuses a wrong shape or type
        return "the audio", samples

    from speechapp.audio import files

    if is_bytes(audio):
        if not files.is_container(data := bytes(audio)):
            return "the audio", Pcm16Decoder().decode(data)
        audio = io.BytesIO(data)
    file = cast(BinaryIO, audio)
    return files.source_name(file), stack.enter_context(files.copied(file))
