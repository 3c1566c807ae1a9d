"""Opens a user's file and picks its sound track, or says in one line why it cannot."""

import os
import re
import stat
from pathlib import Path

import av
from av.container import InputContainer
from av.stream import Disposition

from speechapp.audio import MAX_CHANNELS, MAX_RATE, MIN_RATE
from speechapp.audio.headers import has_outgrown_header
from speechapp.errors import SpeechappError

# FFmpeg's names for the formats that hold their own sound. Playlists, which would open other files, are left out.
TIMED_FORMATS = "asf,avi,flac,flv,matroska,mov,mpeg,mpegts,mxf,nut,ogg,rm,wtv"
UNTIMED_FORMATS = (  # their timestamps are FFmpeg's own count, which goes wrong where the rate changes
    "aac,ac3,aiff,alaw,amr,ape,au,caf,dsf,dss,dts,dv,eac3,g722,gsm,ircam,loas,mp3,mpc,mpc8,mulaw,nistsphere,oma,qcp,"
    "shn,sln,sox,tak,truehd,tta,voc,w64,wav,wv"
)
STATE_NO_LENGTH = "aac,ac3,amr,dts,eac3,loas,mpeg,mpegts,truehd"  # FFmpeg guesses one


class UnreadableAudioError(SpeechappError):
    def __init__(self, path: object, cause: str) -> None:
        super().__init__(path, cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.args[0]}: {self.cause}"


def open_container(path: str | os.PathLike[str], offset: int = 0) -> InputContainer:
    _check_is_file(path)
    options = {"protocol_whitelist": "file", "format_whitelist": f"{TIMED_FORMATS},{UNTIMED_FORMATS}"}
    try:
        options |= {"skip_initial_bytes": str(offset), "ignore_length": str(int(has_outgrown_header(path)))}
        # Without the prefix, FFmpeg takes what precedes a colon in the name for a protocol.
        return av.open(f"file:{os.fspath(path)}", "r", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        playlist = Path(path).suffix.lower() in (".m3u", ".m3u8", ".pls", ".mpd", ".ffconcat")
        cause = "a playlist; give the files themselves" if playlist else "not audio or video, or too damaged to open"
        raise UnreadableAudioError(path, cause) from error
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


def pick_track(path: object, container: InputContainer, number: int | None) -> av.AudioStream:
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
    # Where the sound starts late in a broadcast stream, neither number is known until it does.
    if track.sample_rate and track.channels and (cause := past_limits(track.sample_rate, track.channels)):
        raise UnreadableAudioError(path, cause)
    return track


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
