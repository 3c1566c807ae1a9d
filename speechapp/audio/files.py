"""Any audio or video file as a stream of 16 kHz mono blocks. It is never loaded whole."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import av
import numpy as np
import soxr
from numpy.typing import NDArray

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.containers import (
    UnreadableAudioError,
    clock_origin,
    is_timed,
    open_container,
    past_limits,
    pick_track,
    track_duration,
)
from speechapp.audio.damage import Damage
from speechapp.audio.mixing import ChannelMixer
from speechapp.audio.timeline import Timeline

Samples = NDArray[np.float32]

BLOCK_SECONDS = 0.5  # a codec's frames are some 20 ms; gathering them spreads the cost of each later call
MAX_READ_ERRORS = 100  # in a row, before the rest of a file is given up
LOUDEST = 2.0**31  # some float files hold integer sample values; anything larger is damage


@dataclass(frozen=True)
class AudioInfo:
    seconds: float | None  # by the header, which may be missing or wrong
    channels: int
    track: int  # the one that is read, counted from 1
    tracks: int


def probe(path: str | os.PathLike[str], track: int | None = None) -> AudioInfo:
    """Read only the header. Raises what `read_blocks` would, for most files that it cannot read."""
    with open_container(path) as container:
        stream, tracks = pick_track(path, container, track), container.streams.audio
        return AudioInfo(track_duration(container, stream), stream.channels, tracks.index(stream) + 1, len(tracks))


def read_blocks(
    path: str | os.PathLike[str],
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
    for block in _resampled(_decoded(path, track, damage)):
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


def _decoded(path: str | os.PathLike[str], track: int | None, damage: Damage) -> Iterator[tuple[int, Samples]]:
    """Yield each frame's rate and its [n, channels] samples, with silence where the container's clock has a gap."""
    with open_container(path) as container:
        stream, timed = pick_track(path, container, track), is_timed(container)
        timeline = Timeline(clock_origin(container), track_duration(container, stream))
        for frame in _frames(stream):
            if frame is None or past_limits(frame.sample_rate, frame.layout.nb_channels):
                damage.unreadable(timeline.seconds)
                continue
            rate, samples, before = frame.sample_rate, _as_floats(frame), timeline.seconds
            if not (sound := np.abs(samples) <= LOUDEST).all():
                damage.unreadable(before)
                samples = np.where(sound, samples, np.float32(0))
            silence, keep = timeline.place(frame.time if timed else None, len(samples), rate)
            if silence and before:
                damage.gap(before, before + silence / rate)
            for done in range(0, silence, rate):
                yield rate, np.zeros((min(rate, silence - done), samples.shape[1]), np.float32)
            yield rate, samples[:keep]
        if damage.found and not timeline.seconds:
            raise UnreadableAudioError(path, "its audio is too damaged to decode")


def _frames(stream: av.AudioStream) -> Iterator[av.AudioFrame | None]:
    """Yield every frame that can be decoded, and None for each failure."""
    errors = 0
    while errors < MAX_READ_ERRORS:
        try:
            for packet in stream.container.demux(stream):
                errors = 0
                try:
                    yield from packet.decode()
                except av.FFmpegError:
                    yield None
            return
        except av.FFmpegError:
            errors += 1
            yield None


def _as_floats(frame: av.AudioFrame) -> Samples:
    raw = frame.to_ndarray()
    raw = raw.T if frame.format.is_planar else raw.reshape(-1, frame.layout.nb_channels)
    with np.errstate(over="ignore", invalid="ignore"):
        samples = raw.astype(np.float32, copy=False)
    if raw.dtype.kind == "f":
        return samples
    return samples / np.float32(2.0 ** (frame.format.bits - 1)) - np.float32(raw.dtype.kind == "u")


def _resampled(frames: Iterable[tuple[int, Samples]]) -> Iterator[Samples]:
    """Yield [n, channels] blocks at 16 kHz. The rate and the channels may change on the way."""
    for (rate, channels), run in itertools.groupby(frames, key=lambda frame: (frame[0], frame[1].shape[1])):
        blocks = _gathered((samples for _, samples in run), round(rate * BLOCK_SECONDS))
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
