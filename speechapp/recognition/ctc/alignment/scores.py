"""The encoder's letter scores for a whole recording, kept on disk so that memory does not grow with its length."""

import io
from collections.abc import Iterable, Iterator
from typing import IO, Protocol

import numpy as np

from speechapp.recognition.ctc.model import WINDOW
from speechapp.recognition.ctc.paths import log_softmax

CHUNK = 4096  # frames that are read at once
SPEECH_FRAMES = 4  # with a letter in them; fewer are a breath or an "um"
LETTER_CHANCE = 0.3  # of any letter, in a frame that counts as speech; mumbled speech has no likeliest letter


class LetterModel(Protocol):
    """The part of a wav2vec2 `Recognizer` that alignment uses."""

    @property
    def letters(self) -> tuple[str, ...]: ...

    @property
    def frame_samples(self) -> int: ...

    def logits(self, window: np.ndarray) -> np.ndarray: ...


def every_frames_logits(model: LetterModel, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """A stream cuts between words and skips silence. Alignment needs every frame, so its windows are evenly spaced."""
    margin = WINDOW // 10 // model.frame_samples  # heard badly at a window's edge, so taken from its neighbour
    hop = WINDOW // model.frame_samples - 2 * margin
    pending, first = np.empty(0, np.float32), 0
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) > WINDOW:
            yield model.logits(pending[:WINDOW])[first : margin + hop]
            pending, first = pending[hop * model.frame_samples :], margin
    yield model.logits(pending)[first:]


class LetterScores:
    """Log probabilities [frames, letters] in a file, from which any stretch can be read."""

    def __init__(self, file: IO[bytes], letters: tuple[str, ...], frame_seconds: float) -> None:
        self.letters = letters
        self.frame_seconds = frame_seconds
        self.frames = 0
        self._file = file

    @property
    def seconds(self) -> float:
        return self.frames * self.frame_seconds

    def append(self, logits: np.ndarray) -> None:
        self._file.seek(0, io.SEEK_END)
        self._file.write(log_softmax(logits).astype(np.float32).tobytes())
        self.frames += len(logits)

    def read(self, frames: range) -> np.ndarray:
        frame_bytes = len(self.letters) * np.float32().itemsize
        self._file.seek(frames.start * frame_bytes)
        return np.frombuffer(self._file.read(len(frames) * frame_bytes), np.float32).reshape(-1, len(self.letters))

    def best_letters(self) -> Iterator[str]:
        """Each frame's likeliest letter."""
        for _, scores in self._chunks(0, self.frames):
            yield from (self.letters[index] for index in scores.argmax(axis=1))

    def speech_between(self, start: float, end: float) -> tuple[float, float] | None:
        """The times of the first and the last letter there, if there are enough letters."""
        columns = [bool(letter.strip()) for letter in self.letters]
        frames = [
            first + int(frame)
            for first, scores in self._chunks(round(start / self.frame_seconds), round(end / self.frame_seconds))
            for frame in np.flatnonzero(np.exp(scores[:, columns]).sum(axis=1) >= LETTER_CHANCE)
        ]
        if len(frames) < SPEECH_FRAMES:
            return None
        return frames[0] * self.frame_seconds, (frames[-1] + 1) * self.frame_seconds

    def _chunks(self, start: int, end: int) -> Iterator[tuple[int, np.ndarray]]:
        return ((first, self.read(range(first, min(first + CHUNK, end)))) for first in range(start, end, CHUNK))
