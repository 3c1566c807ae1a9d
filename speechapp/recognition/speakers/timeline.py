"""Frames of an embedding on a recording's clock, and each word's share of them."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.endpointing import STEP
from speechapp.recognition.speakers.phrases import Phrase
from speechapp.recognition.stretches import FRAME_SAMPLES
from speechapp.recognition.windows import Window


@dataclass(frozen=True)
class Timeline:
    starts: np.ndarray  # each frame's position, in rising order
    frames: np.ndarray  # [frames, dimensions]
    frame_samples: float = FRAME_SAMPLES

    @classmethod
    def of_window(cls, frames: np.ndarray, window: Window) -> Self:
        """Without the context, which an earlier window has given."""
        middles = np.arange(len(frames)) * FRAME_SAMPLES + FRAME_SAMPLES // 2
        steps, own = np.minimum(middles // STEP, len(window.positions) - 1), middles >= window.first
        return cls((window.positions[steps] + middles - steps * STEP - FRAME_SAMPLES // 2)[own], frames[own])

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Where two overlap, the later one counts: the earlier had only its margin there."""
        starts = np.hstack([part.starts for part in parts])
        kept = starts + FRAME_SAMPLES // 2 <= np.append(np.minimum.accumulate(starts[::-1])[-2::-1], np.inf)
        return cls(starts[kept], np.vstack([part.frames for part in parts])[kept])

    def pool(self, phrase: Phrase) -> np.ndarray:
        """[words, dimensions]. Two words meet in the middle of their gap, which may be inside a frame."""
        first, last = phrase.span
        meetings = ((a.end + b.start) / 2 * SAMPLE_RATE for a, b in pairwise(phrase.words))
        words = np.maximum.accumulate([first, *meetings, last])[:, None]
        rows = slice(*self.starts.searchsorted([int(first - self.frame_samples), last]))
        starts = self.starts[rows]
        overlap = np.minimum(words[1:], starts + self.frame_samples) - np.maximum(words[:-1], starts)
        return np.einsum("wf,fd->wd", (overlap.clip(0) / SAMPLE_RATE).astype(np.float32), self.frames[rows])
