"""Opens a user's file and picks its sound track, or says in one line why it cannot."""

import io
import itertools
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition

from speechapp.audio import MAX_CHANNELS, MAX_RATE, MIN_RATE
from speechapp.audio.headers import has_outgrown_header
from speechapp.errors import UnreadableAudioError

# FFmpeg's names for the formats that hold their own sound. Playlists, which would open other files, are left out.
TIMED_FORMATS = "asf,avi,flac,flv,matroska,mov,mpeg,mpegts,mxf,nut,ogg,rm,wtv"
UNTIMED_FORMATS = (  # their timestamps are FFmpeg's own count, which goes wrong where the rate changes
    "aac,ac3,aiff,alaw,amr,ape,au,caf,dsf,dss,dts,dv,eac3,g722,gsm,ircam,loas,mp3,mpc,mpc8,mulaw,nistsphere,oma,qcp,"
    "shn,sln,sox,tak,truehd,tta,voc,w64,wav,wv"
)
STATE_NO_LENGTH = "aac,ac3,amr,dts,eac3,loas,mpeg,mpegts,truehd"  # FFmpeg guesses one
LIST_NO_TRACKS = ("flv", "mpeg", "mpegts")  # a track is found only when its first packet is read
ONLY_OWN_SOUND = {"protocol_whitelist": "file", "format_whitelist": f"{TIMED_FORMATS},{UNTIMED_FORMATS}"}
SEARCH_TO_THE_END = {"probesize": str(2**62), "analyzeduration": str(2**62), "fflags": "+nobuffer"}
NOT_AUDIO = "not audio or video, or too damaged to open"

HEAD_BYTES = 4096  # enough for `is_container`
# FFmpeg's own guess will not do here, as it takes some quiet PCM for MP3.
_SIGNATURE = re.compile(
    rb"(RIF[FX]|RF64|BW64|FORM)....(WAVE|AVI |AIF[FC])|riff\x2e\x91|fLaC|OggS|ID3[\2-\4]\0|caff\0|\.snd|#!AMR"
    rb"|FLV\1|wvpk|MAC |TTA1|NIST_1A|\x1aE\xdf\xa3|0&\xb2u\x8ef|\0...(ftyp|moov)|\0\0\1\xba",
    re.DOTALL,
)
_SYNC_WORD = re.compile(rb"\xff[\xe2-\xfd]|\x0b\x77")  # of MP3, AAC and AC-3; a PCM sample may have the same value
_TRANSPORT_STREAM = re.compile(rb"G@.{186}(G.{187}){5}", re.DOTALL)


@contextmanager
def open_track(
    path: str | os.PathLike[str], number: int | None, offset: int = 0, *, search: bool = False
) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    """Where a track can first appear in mid-file, all of the file is searched if that is needed or asked for."""
    with _open_container(path, offset) as container:
        wanted = container.streams.audio[(number or 1) - 1 :]
        if container.format.name not in LIST_NO_TRACKS or (wanted and _is_known(wanted[0]) and not search):
            yield container, _pick_track(path, container, number)
            return
    with _open_container(path, offset, SEARCH_TO_THE_END) as container:
        track = _pick_track(path, container, number)
        if container.format.name == "flv":  # FFmpeg rewinds the others by itself
            container.seek(0)
        yield container, track


@contextmanager
def open_arriving(file: Any, name: str) -> Iterator[tuple[InputContainer, av.AudioStream]]:
    """`file` has only `read`. FFmpeg is kept from reading far ahead, and from believing a WAV header's size."""
    options = ONLY_OWN_SOUND | {"analyzeduration": "500000", "max_probe_packets": "1", "ignore_length": "1"}
    try:
        container = av.open(file, "r", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        raise UnreadableAudioError(name, NOT_AUDIO) from error
    with container:
        yield container, _pick_track(name, container, None)


def is_container(head: bytes | bytearray | memoryview) -> bool:
    """Whether these bytes begin an audio or video file, and so are not raw PCM."""
    head = bytes(head[: 4 * HEAD_BYTES])
    if _SIGNATURE.match(head) or _TRANSPORT_STREAM.match(head):
        return True
    if not _SYNC_WORD.match(head):
        return False
    try:
        with av.open(io.BytesIO(head), "r", container_options={"format_whitelist": "mp3,aac,ac3,eac3"}) as container:
            return len(list(itertools.islice(container.decode(audio=0), 2))) == 2
    except av.FFmpegError:
        return False


def _open_container(path: str | os.PathLike[str], offset: int, extra: dict[str, str] | None = None) -> InputContainer:
    _check_is_file(path)
    try:
        options = {"skip_initial_bytes": str(offset), "ignore_length": str(int(has_outgrown_header(path)))}
        options |= ONLY_OWN_SOUND | (extra or {})
        # Without the prefix, FFmpeg takes what precedes a colon in the name for a protocol.
        return av.open(f"file:{os.fspath(path)}", "r", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        playlist = Path(path).suffix.lower() in (".m3u", ".m3u8", ".pls", ".mpd", ".ffconcat")
        raise UnreadableAudioError(path, "a playlist; give the files themselves" if playlist else NOT_AUDIO) from error
    except OSError as error:
        raise UnreadableAudioError(path, str(error.strerror).lower()) from error


def _check_is_file(path: str | os.PathLike[str]) -> None:
    try:
        status = Path(path).stat()
    except OSError as error:
        if re.match(r"[a-z][a-z0-9+]+:[/\\]", os.fspath(path), re.IGNORECASE):
            raise UnreadableAudioError(path, "a URL, and nothing is ever fetched; download it first") from error
        raise UnreadableAudioError(path, str(error.strerror).lower()) from error
    if not stat.S_ISREG(status.st_mode):
        raise UnreadableAudioError(path, "a folder, not a file" if stat.S_ISDIR(status.st_mode) else "not a plain file")
    if not status.st_size:
        raise UnreadableAudioError(path, "the file is empty")


def _pick_track(path: object, container: InputContainer, number: int | None) -> av.AudioStream:
    """The track with that number, counted from 1, or else the one that a player would choose."""
    tracks = container.streams.audio
    if not tracks:
        raise UnreadableAudioError(path, "it has no audio track")
    if number is None:
        track = next((track for track in tracks if Disposition.default in track.disposition), tracks[0])
    elif 1 <= number <= len(tracks):
        track = tracks[number - 1]
    else:
        raise UnreadableAudioError(path, f"no audio track {number}; it has {len(tracks)}, counted from 1")
    if track.codec_context is None:
        raise UnreadableAudioError(path, "its audio is in a codec that cannot be decoded")
    if _is_known(track) and (cause := past_limits(track.sample_rate, track.channels)):
        raise UnreadableAudioError(path, cause)
    return track


def _is_known(track: av.AudioStream) -> bool:
    """The rate and channels of a broadcast's track are not known until its sound starts."""
    return bool(track.codec_context and track.sample_rate and track.channels)


def past_limits(rate: int, channels: int) -> str | None:
    if not MIN_RATE <= rate <= MAX_RATE:
        return f"its sample rate of {rate:,} Hz is outside the limits of {MIN_RATE:,} to {MAX_RATE:,} Hz"
    if not 1 <= channels <= MAX_CHANNELS:
        return f"its {channels} channels are past the limit of {MAX_CHANNELS}"
    return None


def is_timed(container: InputContainer) -> bool:
    return container.format.name.split(",")[0] in TIMED_FORMATS.split(",")


def track_duration(container: InputContainer, track: av.AudioStream) -> float | None:
    """When the header says that the track ends, in seconds on the container's clock. It may be a guess."""
    if tag := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", track.metadata.get("DURATION", "")):  # Matroska's way
        return int(tag[1]) * 3600 + int(tag[2]) * 60 + float(tag[3]) - clock_origin(container)
    if track.duration and track.time_base:
        return float(((track.start_time or 0) + track.duration) * track.time_base) - clock_origin(container)
    return container.duration / av.time_base if container.duration else None


def duration_is_guessed(container: InputContainer, track: av.AudioStream) -> bool:
    """An MP3 that states its length also states its encoder's delay."""
    name = container.format.name
    return name in STATE_NO_LENGTH.split(",") or (name == "mp3" and not track.start_time)


def clock_origin(container: InputContainer) -> float:
    """The timestamp that a player shows as 0:00."""
    return (container.start_time or 0) / av.time_base
