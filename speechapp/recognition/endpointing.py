"""Finds pauses by loudness against the noise floor. It says where to cut windows, never what is speech."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speechapp.audio import SAMPLE_RATE

STEP = SAMPLE_RATE // 10  # samples between judgements
SLICE = 320  # samples in one spectrum, whose bins are then 50 Hz apart
BAND_EDGES = (5, 20, 80)  # bins: 250 to 1000 Hz and 1000 to 4000 Hz, above rumble and mains hum and below most hiss
TAPER = np.hanning(SLICE)

MEMORY = 50  # steps over which the floor and the peak are taken
ABOVE_FLOOR = 7.0  # dB, in either band, for a step to be loud
BELOW_PEAK = 30.0  # dB; further below recent speech than this, it is breath or the room's echo
STEADY_STEPS = 10
STEADY_RANGE = 3.5  # dB; hiss and hum stay within it, while speech just as strong as they are does not


class AudioStep(NamedTuple):
    """A tenth of a second of audio."""

    position: int  # in samples from the start of the stream
    audio: bytes  # float32
    level: float = 0.0  # dB
    is_loud: bool = False  # it stands out from the last few seconds
    is_steady: bool = False  # the last STEADY_STEPS were so even that no one can have spoken


class Endpointer:
    def __init__(self) -> None:
        self.recent: list[list[float]] = []  # the level of each band, for the last few steps

    def judge(self, samples: np.ndarray, position: int) -> list[AudioStep]:
        """Take one or more whole steps, the first of which starts at `position`."""
        slices = samples.reshape(-1, STEP // SLICE, SLICE).astype(np.float64)
        spectra = np.fft.rfft((slices - slices.mean(axis=2, keepdims=True)) * TAPER)
        power = np.add.reduceat(np.square(np.abs(spectra)).sum(axis=1), BAND_EDGES, axis=1)[:, :-1]
        levels = 10 * np.log10(power + 1e-12)

        unheard = np.full((MEMORY - 1 - len(self.recent), levels.shape[1]), np.nan)
        heard = [*self.recent, *levels.tolist()]
        self.recent = heard[1 - MEMORY :]
        memory = sliding_window_view(np.vstack([unheard, heard]), MEMORY, axis=0)  # [step, band, the steps up to it]
        floor, peak = np.fmin.reduce(memory, axis=2), np.fmax.reduce(memory, axis=(1, 2))[:, None]
        steady = (np.ptp(memory[:, :, -STEADY_STEPS:], axis=2) < STEADY_RANGE).all(axis=1)
        loud = (levels > np.maximum(floor + ABOVE_FLOOR, peak - BELOW_PEAK)).any(axis=1) & ~steady
        # Digital silence would otherwise outweigh any real pause.
        level = np.maximum(levels.max(axis=1), peak[:, 0] - 2 * BELOW_PEAK)
        positions, audio = range(position, position + len(samples), STEP), map(bytes, samples.reshape(-1, STEP))
        return list(map(AudioStep, positions, audio, level.tolist(), loud.tolist(), steady.tolist()))
