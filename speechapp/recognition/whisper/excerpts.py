"""The part of a window that Whisper hears: its speech, without the long noises in which Whisper would invent words.

Everything here counts in the gate's frames of 80 ms.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from speechapp.engine.whisper import network
from speechapp.engine.whisper.gate import FRAME_SAMPLES
from speechapp.recognition.stretches import runs, stretches
from speechapp.text.words import HeardWord

ENCODER_FRAMES = FRAME_SAMPLES // network.FRAME_SAMPLES  # in one of the gate's
# Log-odds. assets/gate-whisper.md shows how much of each kind of sound passes them.
FAINT, POSSIBLE, SURE, CLEAR = -2.0, 0.0, 3.0, 8.0
MIN_SURE_FRAMES = 2  # in a stretch of speech
MARGIN = 6  # frames that are kept on each side of speech
MIN_LEFT_OUT = 12  # frames; less is kept, in case the gate has missed a soft word
PAUSE_MARGIN = 3  # frames. A pause is shortened to twice this, since each frame costs as much as one of speech
NEAR = 4  # frames between a word's time and its sound, at most
BRIEF = 12  # sure frames. A stretch with fewer may be a sneeze or a bark
REPLY_RANGE = 30  # frames from a sentence
# The gate's highest odds and the decoder's log-probability of a word must add up to LEAST_SUPPORT. On train/, noises
# that passed the gate came to -2 at most, and replies of one word to 0 at least.
DECODER_WEIGHT, LEAST_SUPPORT = 5.0, -1.0


@dataclass(frozen=True, eq=False)
class Excerpt:
    audio: np.ndarray  # [frame, sample]
    places: np.ndarray  # which frame of the window each is
    odds: np.ndarray  # of speech in each
    gated: bool  # whether words need the gate's support

    @classmethod
    def of(cls, samples: np.ndarray, odds: np.ndarray, gated: bool) -> Self:
        audio = np.pad(samples, (0, -len(samples) % FRAME_SAMPLES)).reshape(-1, FRAME_SAMPLES)
        odds, kept = with_replies(odds), np.full(len(odds), not gated)
        for stretch in cls(audio, np.arange(len(odds)), odds, gated).stretches:
            kept[max(0, stretch.start - MARGIN) : stretch.stop + MARGIN] = True
        for gap in runs(~kept) if kept.any() else ():
            kept[gap] = gap.stop - gap.start < MIN_LEFT_OUT
        if gated:
            kept &= np.convolve(odds >= FAINT, np.ones(2 * PAUSE_MARGIN + 1))[PAUSE_MARGIN:-PAUSE_MARGIN] > 0
        return cls(audio[kept], np.flatnonzero(kept), odds[kept], gated)

    def __len__(self) -> int:
        return len(self.odds)

    def __getitem__(self, frames: slice) -> Self:
        return replace(self, audio=self.audio[frames], places=self.places[frames], odds=self.odds[frames])

    @property
    def stretches(self) -> list[slice]:
        return [found for found in stretches(self.odds >= POSSIBLE) if self.sure_frames(found) >= MIN_SURE_FRAMES]

    @property
    def is_brief(self) -> bool:
        return all(self.sure_frames(stretch) < BRIEF for stretch in self.stretches)

    def sure_frames(self, frames: slice = slice(None)) -> int:
        return int(np.count_nonzero(self.odds[frames] >= SURE))

    def clear_frames(self, frames: slice = slice(None)) -> int:
        """A breath or a rustle right after speech may be sure, but is seldom clear."""
        return int(np.count_nonzero(self.odds[frames] >= CLEAR))

    def halves(self) -> tuple[Self, Self]:
        """Cut where the middle half of the speech is quietest."""
        spoken = np.flatnonzero(self.odds >= min(POSSIBLE, self.odds.max()))
        first, last = np.clip(np.percentile(spoken, (25, 75)).astype(int), 1, len(self) - 1)
        loudness = np.convolve(self.audio.std(axis=1), (1, 2, 2, 1))[1:]  # around the start of each frame
        cut = first + int(loudness[first : last + 1].argmin())
        return self[:cut], self[cut:]

    def halves_at_a_pause(self) -> tuple[Self, Self]:
        """Of two or more stretches. A long pause near the middle is best."""
        middles = {(a.stop + b.start) // 2: b.start - a.stop for a, b in pairwise(self.stretches)}
        cut = max(middles, key=lambda middle: middles[middle] * min(middle, len(self) - middle))
        return self[:cut], self[cut:]

    def supports(self, word: HeardWord) -> bool:
        frames = frames_of(word.start, word.end)
        odds = self.odds[max(0, frames.start - NEAR) : frames.stop + NEAR].max()
        is_amid_speech = self.sure_frames(slice(max(0, frames.start - BRIEF), frames.stop + BRIEF)) >= BRIEF
        return not self.gated or (odds >= SURE and is_amid_speech) or (odds >= POSSIBLE and is_supported(word, odds))

    def is_noise(self, first: HeardWord) -> bool:
        """Judged by the first word alone, since the decoder is sure of any word that follows from an invented one."""
        return self.gated and self.is_brief and not is_supported(first, self.odds.max())

    def placed(self, word: HeardWord) -> HeardWord:
        """Timed from the window's start, and without any pause, which alignment gives to the word beside it."""
        frames = frames_of(word.start, word.end)
        start, end = word.start, word.end
        if spoken := runs(self.odds[frames] >= POSSIBLE):
            longest = max(reversed(spoken), key=lambda run: run.stop - run.start)
            start = max(start, (frames.start + longest.start) * FRAME_SAMPLES)
            end = min(end, (frames.start + longest.stop) * FRAME_SAMPLES)
        middle = min((start + end) // 2 // FRAME_SAMPLES, len(self) - 1)
        shift = int(self.places[middle] - middle) * FRAME_SAMPLES
        return replace(word, start=start + shift, end=max(end, start + 1) + shift)


def with_replies(odds: np.ndarray) -> np.ndarray:
    """The gate is unsure of a soft "no" or "okay", so a brief sound that may be speech is sure if a sentence is near.

    On a training interview, that takes whisper-base's WER from 12.5 to 10.3.
    """
    near, raised = np.zeros(len(odds), bool), odds.copy()
    for stretch in stretches(odds >= POSSIBLE):
        if np.count_nonzero(odds[stretch] >= SURE) >= BRIEF:
            near[max(0, stretch.start - REPLY_RANGE) : stretch.stop + REPLY_RANGE] = True
    for sound in runs(odds >= FAINT):
        if sound.stop - sound.start < BRIEF and near[sound].any():
            around = slice(sound.start, max(sound.stop, sound.start + MIN_SURE_FRAMES))
            raised[around] = np.maximum(odds[around], SURE)
    return raised


def is_supported(word: HeardWord, odds: float) -> bool:
    return bool(odds + DECODER_WEIGHT * math.log(word.probability + 1e-9) >= LEAST_SUPPORT)


def frames_of(start: int, end: int) -> slice:
    """Those that hold the samples from `start` to `end`."""
    return slice(start // FRAME_SAMPLES, -(-end // FRAME_SAMPLES))
