"""Makes test files from the recordings with the ffmpeg program, and compares what we decode with the original."""

import subprocess
from pathlib import Path

import numpy as np

from speechapp.audio.files import read_blocks
from tests.clips import RATE, RECORDINGS, text_of

HELLO, CLIP, MEETING = (RECORDINGS / f"{name}.flac" for name in ("hello", "clip", "meeting"))
PICTURE = ("-f", "lavfi", "-i", "color=size=32x32:rate=5:duration=6")


def ffmpeg(*arguments) -> bytes:
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def encode(target: Path, *options, source: Path = CLIP) -> Path:
    ffmpeg("-i", source, *options, target)
    return target


def words_of(recording: Path) -> list[str]:
    return text_of(recording.stem).split()


def decoded(path: Path, **options) -> tuple[np.ndarray, list[str]]:
    warnings = []
    return np.concatenate([np.zeros(0, np.float32), *read_blocks(path, warn=warnings.append, **options)]), warnings


def locate(wanted: np.ndarray, within: np.ndarray) -> tuple[float, float]:
    """The time at which `wanted` fits best, and the correlation there."""
    size = len(wanted) + len(within)
    size = 1 << size.bit_length()
    fit = np.abs(np.fft.irfft(np.fft.rfft(within, size) * np.fft.rfft(wanted, size).conj(), size))
    lag = int(fit.argmax())
    lag -= size if lag > len(within) else 0
    there = within[max(0, lag) : lag + len(wanted)]
    return lag / RATE, float(fit.max() / np.linalg.norm(wanted) / np.linalg.norm(there))


def assert_heard_at(seconds: float, wanted: np.ndarray, within: np.ndarray) -> None:
    time, likeness = locate(wanted, within)
    assert abs(time - seconds) <= 0.06
    assert likeness > 0.9
