"""Any audio or video file as a stream of 16 kHz mono blocks. It is never loaded whole."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import soxr

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.containers import HEAD_BYTES, is_container, open_track, track_duration
from speechapp.audio.damage import Damage
from speechapp.audio.decoding import decode, decode_arriving
from speechapp.audio.mixing import ChannelMixer
from speechapp.audio.pcm import Samples
from speechapp.errors import InvalidInputError, UnreadableAudioError

__all__ = [
    "HEAD_BYTES",
    "AudioInfo",
    "copied",
    "is_container",
    "probe",
    "read_arriving",
    "read_blocks",
    "source_name",
]

AudioFile = str | os.PathLike[str] | BinaryIO

BLOCK_SECONDS = 0.5  # a codec's frames are some 20 ms; gathering them spreads the cost of each later call
ARRIVING_BLOCK_SECONDS = 0.05


@dataclass(frozen=True)
class AudioInfo:
    seconds: float | None  # by the header, which may be missing or wrong
    channels: int
    track: int  # the one that is read, counted from 1
    tracks: int


def probe(path: str | os.PathLike[str], track: int | None = None, *, search: bool = False) -> AudioInfo:
    """Read the header, or `search` the file for tracks that start late. Raises most of `read_blocks`' errors."""
    with open_track(path, track, search=search) as (container, stream):
        tracks = container.streams.audio
        return AudioInfo(track_duration(container, stream), stream.channels, tracks.index(stream) + 1, len(tracks))


def read_blocks(
    source: AudioFile,
    *,
    track: int | None = None,
    channel: int | None = None,
    start: float = 0.0,
    end: float | None = None,
    warn: Callable[[str], object] = lambda message: None,
) -> Iterator[Samples]:
    """Yield the samples from `start` to `end`, in seconds, of one channel (from 0) or of all mixed.

    It always decodes from the beginning, since seeking in a lossy codec is not exact to the sample.
    Damage is passed over, and `warn` is told where it lies.
    """
    first, last = round(start * SAMPLE_RATE), None if end is None else round(end * SAMPLE_RATE)
    mixer, position = ChannelMixer(), 0
    damage = Damage()
    for block in _resampled(_decoded(source, track, damage), BLOCK_SECONDS):
        if channel is None:
            mono = mixer.mix(block)
        else:
            mono = block[:, channel] if channel < block.shape[1] else np.zeros(len(block), np.float32)
        wanted = mono[max(0, first - position) : None if last is None else last - position]
        if len(wanted):
            yield np.ascontiguousarray(wanted)
        position += len(mono)
        if last is not None and position >= last:
            break
    for message in damage.warnings():
        warn(message)


def read_arriving(file: Any, name: str, warn: Callable[[str], object] = lambda message: None) -> Iterator[Samples]:
    """Yield the mixed samples of a pipe as they come. `file` needs only `read`, which may return less than is asked."""
    mixer, damage = ChannelMixer(), Damage()
    for block in _resampled(decode_arriving(file, name, damage), ARRIVING_BLOCK_SECONDS):
        if len(block):
            yield np.ascontiguousarray(mixer.mix(block))
    for message in damage.warnings():
        warn(message)


def source_name(source: AudioFile) -> str:
    """For messages."""
    name = source if isinstance(source, str | os.PathLike) else getattr(source, "name", None)
    return os.fsdecode(name) if isinstance(name, str | bytes | os.PathLike) else "the audio"


def _decoded(source: AudioFile, track: int | None, damage: Damage) -> Iterator[tuple[int, Samples]]:
    if isinstance(source, str | os.PathLike):
        yield from decode(source, track, damage)
        return
    with copied(source) as path:
        try:
            yield from decode(path, track, damage)
        except UnreadableAudioError as error:
            raise UnreadableAudioError(source_name(source), error.cause) from error


@contextmanager
def copied(file: BinaryIO) -> Iterator[Path]:
    """The rest of an open file, in a temporary one: many formats need to seek, and damage needs a second look."""
    with tempfile.TemporaryDirectory(prefix="speechapp-", ignore_cleanup_errors=True) as folder:
        path = Path(folder, "audio")
        with path.open("wb") as copy:
            try:
                shutil.copyfileobj(file, copy)
            except (TypeError, ValueError) as error:  # it is closed, or open for text or for writing
                raise InvalidInputError(f'{source_name(file)}: the file must be open, in the mode "rb"') from error
        if not path.stat().st_size:
            raise UnreadableAudioError(source_name(file), "the file is empty, or has been read to its end")
        yield path


def _resampled(frames: Iterable[tuple[int, Samples]], block_seconds: float) -> Iterator[Samples]:
    """Yield [n, channels] blocks at 16 kHz. The rate and the channels may change on the way."""
    for (rate, channels), run in itertools.groupby(frames, key=lambda frame: (frame[0], frame[1].shape[1])):
        blocks = _gathered((samples for _, samples in run), round(rate * block_seconds))
        if rate == SAMPLE_RATE:
            yield from blocks
        else:
            resampler = soxr.ResampleStream(rate, SAMPLE_RATE, channels)
            yield from map(resampler.resample_chunk, blocks)
            yield resampler.resample_chunk(np.zeros((0, channels), np.float32), last=True)


def _gathered(frames: Iterable[Samples], size: int) -> Iterator[Samples]:
    waiting, count = [], 0
    for frame in frames:
        waiting.append(frame)
        count += len(frame)
        if count >= size:
            yield np.ascontiguousarray(np.concatenate(waiting))
            waiting, count = [], 0
    if waiting:
        yield np.ascontiguousarray(np.concatenate(waiting))
