"""Whatever a caller feeds, turned into 16 kHz mono float32."""

from typing import TypeGuard

import numpy as np
import soxr
from numpy.typing import ArrayLike

from speechapp.audio import MAX_CHANNELS, MAX_RATE, MIN_RATE, SAMPLE_RATE
from speechapp.audio.mixing import ChannelMixer
from speechapp.audio.pcm import Pcm16Decoder, pcm_to_floats
from speechapp.errors import InvalidInputError

Audio = ArrayLike | bytes | bytearray | memoryview

LARGEST_SAMPLE = 1e12  # far above any scale in use, and far below where sums would overflow


class Resampler:
    """Remembers what one block leaves over for the next: half a sample, the mixer's view, the resampler's tail."""

    def __init__(self, sample_rate: float) -> None:
        if not isinstance(sample_rate, int | float | np.number) or not MIN_RATE <= sample_rate <= MAX_RATE:
            raise InvalidInputError(f"sample_rate must be from {MIN_RATE} to {MAX_RATE}, not {sample_rate!r}")
        self._pcm = Pcm16Decoder()
        self._mixer = ChannelMixer()
        self._soxr = None if sample_rate == SAMPLE_RATE else soxr.ResampleStream(sample_rate, SAMPLE_RATE, 1)

    def convert(self, audio: Audio) -> np.ndarray:
        if is_bytes(audio):
            audio = self._pcm.decode(bytes(audio))
        samples = as_floats(audio)
        if samples.ndim == 2:
            samples = self._mixer.mix(samples)
        return self._soxr.resample_chunk(np.ascontiguousarray(samples)) if self._soxr else samples

    def drain(self) -> np.ndarray:
        """What the resampler still holds."""
        tail = np.empty(0, np.float32)
        if self._soxr:
            tail = self._soxr.resample_chunk(tail, last=True)
            self._soxr.clear()
        return tail


def is_bytes(audio: object) -> TypeGuard[bytes | bytearray | memoryview]:
    return isinstance(audio, bytes | bytearray) or (isinstance(audio, memoryview) and audio.itemsize == 1)


def as_floats(audio: ArrayLike) -> np.ndarray:
    """[n] or [n, channels], with an integer type's full range as ±1."""
    samples = np.asarray(audio)
    if samples.dtype.kind not in "iuf":
        raise InvalidInputError(f"samples must be integers, floats or 16-bit bytes, not {samples.dtype}")
    if samples.ndim not in (1, 2) or (samples.ndim == 2 and not 1 <= samples.shape[1] <= MAX_CHANNELS):
        raise InvalidInputError(f"samples must have the shape (n,) or (n, channels), not {samples.shape}")
    if samples.dtype.kind != "f":
        # A list of Python ints becomes int64, which no audio format uses: those are 16-bit samples.
        samples = pcm_to_floats(samples, bits=16 if samples.itemsize == 8 else None)
    if samples.size and not -LARGEST_SAMPLE < float(samples.min()) <= float(samples.max()) < LARGEST_SAMPLE:
        raise InvalidInputError("samples must be finite, but these contain NaN, infinity or a value nearly as large")
    return samples.astype(np.float32, copy=False)
