"""A track's frames as floats, placed on the container's clock. Whatever cannot be read is passed over and noted."""

import errno
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer

from speechapp.audio import containers
from speechapp.audio.damage import Damage
from speechapp.audio.headers import is_cut_short, next_ogg_stream
from speechapp.audio.pcm import Samples, pcm_to_floats
from speechapp.errors import UnreadableAudioError

Packets = Iterator["av.Packet[av.AudioStream] | None"]  # None for each failure to read one

MAX_READ_ERRORS = 100  # in a row, before the rest of a file is given up
SHORTFALL = 0.25  # seconds; a whole file may come this far short of its stated length
LOUDEST = 2.0**31  # some float files hold integer sample values; anything larger is damage

TOLERANCE = 0.05  # seconds; timestamps are rounded, and a live recorder's jitter by a few hundredths
RESTART = 2.0  # a clock that goes back by more has started again, as where two files were joined
LONGEST_GAP = 3600.0  # a clock that leaps further is damaged
CATCH_UP = 0.005  # the share of each frame dropped while the audio runs ahead: too little to harm a word


class Timeline:
    """Keeps decoded audio in step with its container's clock, so that subtitles stay in step with the picture."""

    def __init__(self, origin: float, duration: float | None) -> None:
        self.seconds = 0.0  # placed so far
        self._origin = origin
        self._latest = duration + RESTART if duration else float("inf")

    def place(self, timestamp: float | None, samples: int, rate: int) -> tuple[int, int]:
        """Return the samples of silence to insert, and the samples of this frame to keep."""
        late = 0.0 if timestamp is None else timestamp - self._origin - self.seconds
        silence = 0
        if late < -RESTART or late > max(TOLERANCE, min(LONGEST_GAP, self._latest - self.seconds)):
            self._origin += late
        elif late > TOLERANCE:
            silence = round(late * rate)
        elif late < -TOLERANCE:
            samples -= int(samples * CATCH_UP)
        self.seconds += (silence + samples) / rate
        return silence, samples


def decode(path: str | os.PathLike[str], track: int | None, damage: Damage) -> Iterator[tuple[int, Samples]]:
    """Yield each frame's rate and its [n, channels] samples, with silence where the container's clock has a gap."""
    with containers.open_track(path, track) as (container, stream):
        timed, duration = containers.is_timed(container), containers.track_duration(container, stream)
        stated = None if containers.duration_is_guessed(container, stream) else duration
        timeline = Timeline(containers.clock_origin(container), duration)
    yield from _placed(_frames(_packets(path, track)), timeline, timed, damage)
    if timeline.seconds < (stated or 0) - SHORTFALL or is_cut_short(path):
        damage.ends_early(timeline.seconds, stated)
    if damage.warnings() and not timeline.seconds:
        raise UnreadableAudioError(path, "its audio is too damaged to decode")


def decode_arriving(file: Any, name: str, damage: Damage) -> Iterator[tuple[int, Samples]]:
    """As `decode`, for bytes that can be read only once, and as soon as they come."""
    with containers.open_arriving(file, name) as (container, stream):
        is_wav = container.format.name == "wav"  # whose header may be all that a stopped recorder sent
        timeline = Timeline(containers.clock_origin(container), None)
        try:
            yield from _placed(_frames(_demux(container, stream)), timeline, containers.is_timed(container), damage)
        except av.FFmpegError:
            damage.ends_early(timeline.seconds, None)
    if not timeline.seconds and not is_wav:
        raise UnreadableAudioError(
            name, "its audio cannot be decoded as it arrives; `speechapp transcribe -` may read it"
        )


def _placed(
    frames: Iterable[av.AudioFrame | None], timeline: Timeline, timed: bool, damage: Damage
) -> Iterator[tuple[int, Samples]]:
    for frame in frames:
        if frame is None or containers.past_limits(frame.sample_rate, frame.layout.nb_channels):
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


def _frames(packets: Packets) -> Iterator[av.AudioFrame | None]:
    """Yield every frame that can be decoded, and None for each failure."""
    for packet in packets:
        # The last packet of PCM is flagged wherever the header gave no size, though nothing is wrong.
        if packet is None or (packet.is_corrupt and not packet.stream.codec_context.name.startswith("pcm_")):
            yield None
        try:
            yield from packet.decode() if packet is not None else ()
        except av.FFmpegError:
            yield None


def _packets(path: str | os.PathLike[str], track: int | None) -> Packets:
    offset: int | None = 0
    while offset is not None:
        with containers.open_track(path, track, offset) as (container, stream):
            opened_at, position, offset, errors = offset, offset, None, 0
            damage_codes = set()
            while offset is None and errors < MAX_READ_ERRORS:
                try:
                    for packet in _demux(container, stream):
                        position, errors = max(position, packet.pos or 0), 0
                        yield packet
                    return
                except av.FFmpegError as error:
                    if error.errno in errno.errorcode and error.errno not in damage_codes:
                        if not _is_damage(path, track, opened_at, error.errno):
                            cause = f"reading failed: {str(error.strerror).lower()}"
                            raise UnreadableAudioError(path, cause) from error
                        damage_codes.add(error.errno)
                    # FFmpeg stops where Ogg streams of different rates were joined, so the next is opened afresh.
                    if container.format.name == "ogg" and isinstance(error, av.error.PatchWelcomeError):
                        offset = next_ogg_stream(path, position + 1)
                    if offset is None:
                        errors += 1
                        yield None


def _demux(container: InputContainer, stream: av.AudioStream) -> Iterator["av.Packet[av.AudioStream]"]:
    with suppress(IndexError):  # after our last packet, PyAV trips over any stream that first appeared in mid-file
        yield from container.demux(stream)


def _is_damage(path: str | os.PathLike[str], track: int | None, offset: int, code: int | None) -> bool:
    """FFmpeg gives the system's error codes for some damage too. Then the bytes can be read, and the error recurs."""
    try:
        with Path(path).open("rb") as file:
            while file.read(1 << 20):
                pass
    except OSError:
        return False
    with containers.open_track(path, track, offset) as (container, stream):
        for _ in range(MAX_READ_ERRORS):
            try:
                for _packet in _demux(container, stream):
                    pass
                break
            except av.FFmpegError as error:
                if error.errno == code:
                    return True
    return False


def _as_floats(frame: av.AudioFrame) -> Samples:
    raw: np.ndarray
    if frame.format.packed.name == "s64":  # which PyAV cannot give as an array
        count = frame.samples * (1 if frame.format.is_planar else frame.layout.nb_channels)
        raw = np.stack([np.frombuffer(bytes(plane), np.int64, count) for plane in frame.planes])
    else:
        raw = frame.to_ndarray()
    return pcm_to_floats(raw.T if frame.format.is_planar else raw.reshape(-1, frame.layout.nb_channels))
