"""A whole Whisper checkpoint."""

from dataclasses import dataclass

import numpy as np

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.whisper.decoder import Decoder
from speechapp.engine.whisper.encoder import Encoder
from speechapp.engine.whisper.features import HOP, LogMel, normalise

FRAME_SAMPLES = 2 * HOP  # of the encoder's output


@dataclass(frozen=True)
class Tokens:
    pieces: tuple[bytes, ...]  # the text of each token before `end`. Those from `end` on are not text
    end: int
    start: int
    previous: int  # what follows it is text from before the window
    transcribe: int
    translate: int
    no_timestamps: int
    languages: dict[str, int]  # by Whisper's codes. Empty in an English-only checkpoint, whose prompt names none
    suppressed: tuple[int, ...]  # brackets, music notes and the like
    suppressed_at_start: tuple[int, ...]


@dataclass(frozen=True)
class Whisper:
    log_mel: LogMel
    encoder: Encoder
    decoder: Decoder
    tokens: Tokens
    tuned_language: str | None  # a fine-tune's one language, as a code or an English name
    translates: bool

    @property
    def window_samples(self) -> int:
        return len(self.encoder.positions) * FRAME_SAMPLES

    def features(self, samples: np.ndarray, work: Workspace) -> Frames:
        return normalise(self.log_mel(np.pad(samples, (0, self.window_samples - len(samples))), work))

    def encode(self, samples: np.ndarray, work: Workspace) -> Frames:
        """[frames, width] for a whole window, which silence fills up."""
        return self.encoder(self.features(samples, work), work, len(samples) // FRAME_SAMPLES)
