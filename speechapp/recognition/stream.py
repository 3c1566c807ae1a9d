"""One source of audio on its way to segments.

The stream moves in steps of 0.1 s, and only the audio decides what happens at each. That is why its finals cannot
depend on block sizes, on timing or on partials.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.scheduler import Priority, Scheduler, Turn
from speechapp.errors import InvalidInputError
from speechapp.recognition.endpointing import STEADY_STEPS, STEP, Endpointer
from speechapp.recognition.samples import Audio, Resampler
from speechapp.recognition.saved_state import dump_state, load_state
from speechapp.recognition.segments import Segmenter
from speechapp.recognition.speakers.labelling import LiveLabeller
from speechapp.recognition.speech_model import Overlap, Window, WindowDecoder, WindowResult
from speechapp.text.words import HeardWord
from speechapp.transcript import Segment

PAUSE = 5 * STEP  # this much quiet after a sound closes the window
LEAD_IN = 4 * STEP  # what is kept of steady quiet
PADDING = 2 * STEP  # silence added where the audio stops, or a word that ends there may lose its last letters
SEAM_DRIFT = 2 * STEP  # a window may place its first word a little before the last one's cut
PIECE = 50 * STEP  # of a long array, so that it is never copied whole

STEADY = Overlap(margin=0, context=LEAD_IN)
ENDED = Overlap(margin=0, context=0)


@dataclass
class Position:
    """All that a stream remembers of its audio. The numbers are samples from its start."""

    audio: np.ndarray = field(default_factory=lambda: np.empty(0, np.float32))  # from `start` on
    start: int = 0  # of the open window
    cut: int = 0  # every word before this has been found
    now: int = 0  # the end of the last whole step
    endpointer: Endpointer = field(default_factory=Endpointer)
    sound_start: int | None = None  # the first loud step, or unfinished word, after the cut
    quiet: int = PAUSE  # how long since the last loud step
    history: tuple[Any, ...] = ()  # the model's own

    @property
    def end(self) -> int:
        return self.start + len(self.audio)

    def forget_before(self, start: int) -> None:
        self.audio, self.start = self.audio[start - self.start :], start


@dataclass(frozen=True)
class Draft:
    """The part of the open window that earlier partials have heard well enough. No final ever depends on it."""

    opened: int = -1  # the stream's cut when it was begun
    words: tuple[HeardWord, ...] = ()
    cut: int = 0
    history: tuple[Any, ...] = ()


class Stream:
    """Made by `Recognizer.stream`."""

    def __init__(
        self,
        resampler: Resampler,
        decoder: WindowDecoder,
        segmenter: Segmenter,
        scheduler: Scheduler,
        priority: Priority,
        labeller: LiveLabeller | None = None,
    ) -> None:
        self.priority = priority  # it may change between calls, and never changes a word
        self._resampler, self._decoder, self._scheduler = resampler, decoder, scheduler
        self._sizes, self._labeller = decoder.sizes, labeller
        self._segmenter = segmenter
        self._at, self._draft = Position(), Draft()
        self._finished = False

    @property
    def seconds(self) -> float:
        """How much audio has been fed."""
        return self._at.end / SAMPLE_RATE

    @property
    def settled_seconds(self) -> float:
        """No later final has a word that starts before this."""
        at, held = self._at, self._segmenter.first_held
        return max(0, held.start if held else at.cut - SEAM_DRIFT * (at.start < at.cut)) / SAMPLE_RATE

    @property
    def hearing_speech(self) -> bool:
        """Whether anything stood out from the background in the last half second."""
        return self._at.quiet < PAUSE

    def feed(self, samples: Audio) -> list[Segment]:
        """Take an array of shape (n,) or (n, channels), or 16-bit mono bytes. Returns the new finals."""
        if self._finished:
            raise InvalidInputError("this stream has finished; start another with `Recognizer.stream`")
        return self._take(self._resampler.convert(samples))

    def partial(self) -> Segment | None:
        """A guess at all that has been heard since the last final. It never changes a later result."""
        with self._scheduler.turn(Priority.PARTIAL) as turn:
            return self._segmenter.preview(self._guess(turn), turn)

    def flush(self) -> list[Segment]:
        """Make the rest final now. The stream goes on."""
        segments = self._take(self._resampler.drain())
        at = self._at
        last_samples = at.audio[at.now - at.start :]
        with self._scheduler.turn(self.priority) as turn:
            words: list[HeardWord] = []
            if at.end - at.start + PADDING > self._sizes.longest and at.quiet < PAUSE:
                words += self._close(self._sizes.when_full, turn)
            if at.end > at.cut and not (self._is_idle() and at.end - at.now < STEP // 2):
                padding = np.full(0 if at.quiet >= PAUSE else PADDING, at.audio.mean(dtype=np.float64), np.float32)
                rest = self._hear(np.concatenate([at.audio, padding])[: self._sizes.longest], ENDED, turn).words
                words += [replace(word, start=min(word.start, at.end - 1), end=min(word.end, at.end)) for word in rest]
            self._at = Position(start=at.end, cut=at.end, now=at.end, endpointer=at.endpointer, history=at.history)
            finals = self._segmenter.advance(words, words[-1].end if words else at.cut, turn)
            finals += self._segmenter.flush(turn)
        return segments + self._labelled(finals, last_samples)

    def finish(self) -> list[Segment]:
        """Make the rest final, at the end of the audio."""
        segments = self.flush()
        self._finished = True
        return segments

    def save(self) -> bytes:
        """A 16 kHz stream's state, for `restore`. It is a cache: another version refuses it."""
        voices = [self._labeller.state] if self._labeller else []
        return dump_state(vars(self._at) | {"audio": self._at.audio.tobytes()}, self._segmenter.state, *voices)

    def restore(self, state: bytes) -> None:
        """Go on from `seconds` as the saved stream would have."""
        position, segments, *voices = load_state(state)
        if bool(voices) != bool(self._labeller):
            raise InvalidInputError(f"this state was saved {'with' if voices else 'without'} speakers")
        if self._labeller:
            self._labeller.state = voices[0]
        self._segmenter.state = segments
        self._at = Position(**position | {"audio": np.frombuffer(position["audio"], np.float32)})
        self._draft = Draft()

    def _take(self, samples: np.ndarray) -> list[Segment]:
        at, segments = self._at, []
        for first in range(0, len(samples), PIECE):
            at.audio = np.concatenate([at.audio, samples[first : first + PIECE]])
            while at.end - at.now >= STEP:
                step = at.audio[at.now - at.start :][:STEP]
                with self._scheduler.turn(self.priority) as turn:
                    finals = self._step(step, turn)
                segments += self._labelled(finals, step)
        return segments

    def _labelled(self, finals: list[Segment], samples: np.ndarray) -> list[Segment]:
        """The labeller hears the audio a step at a time too, so its labels do not depend on block sizes."""
        if self._labeller is None:
            return finals
        self._labeller.hear(samples)
        return self._labeller.label(finals)

    def _step(self, samples: np.ndarray, turn: Turn) -> list[Segment]:
        at, sizes = self._at, self._sizes
        at.endpointer = at.endpointer.after(samples)
        loud = at.endpointer.is_loud
        if loud and at.sound_start is None:
            at.sound_start = at.now
        at.now, at.quiet = at.now + STEP, 0 if loud else at.quiet + STEP

        words: Sequence[HeardWord] = ()
        long_enough = not sizes.shortest or at.now - at.quiet - at.cut >= sizes.shortest
        if self._is_idle():
            at.cut, at.sound_start = max(at.cut, at.now - LEAD_IN), None
            at.forget_before(max(at.start, at.now - LEAD_IN))
        elif at.endpointer.is_steady and (long_enough or at.quiet >= sizes.long_pause):
            words = self._close(STEADY, turn)
        elif at.quiet == (PAUSE if long_enough else sizes.long_pause):
            words = self._close(sizes.at_pause, turn)
        elif at.now + STEP > at.start + sizes.longest:
            words = self._close(
                sizes.at_pause if at.quiet > PAUSE and at.sound_start is None else sizes.when_full, turn
            )
        return self._segmenter.advance(words, at.now if at.sound_start is None else at.sound_start, turn)

    def _guess(self, turn: Turn) -> Sequence[HeardWord]:
        """The words of the open window."""
        at, sizes, draft = self._at, self._sizes, self._draft
        if at.sound_start is None:
            return ()
        if sizes.partial is None:
            return self._decoder.hear(self._window(at.audio[: sizes.longest], ENDED), turn, quickly=True).words
        if draft.opened != at.cut:
            draft = Draft(at.cut, (), max(at.cut, at.sound_start - LEAD_IN), at.history)
        samples = at.audio[draft.cut - at.start :]
        settling = len(samples) > sizes.partial
        window = Window(samples, draft.cut, draft.cut, sizes.when_full if settling else ENDED, draft.history)
        result = self._decoder.hear(window, turn, quickly=True)
        words = (*draft.words, *result.words)
        self._draft = Draft(at.cut, words, result.cut, result.history) if settling else draft
        return (*words, *result.guesses)

    def _is_idle(self) -> bool:
        """Whether everything after the cut is steady quiet, which needs no network."""
        at = self._at
        return at.now - at.cut <= STEADY_STEPS * STEP and at.endpointer.is_steady

    def _close(self, overlap: Overlap, turn: Turn) -> Sequence[HeardWord]:
        at = self._at
        result = self._hear(at.audio[: at.now - at.start], overlap, turn)
        at.forget_before(result.restart)
        at.cut = result.cut
        at.sound_start = result.cut if result.unfinished or at.quiet < PAUSE else None
        return result.words

    def _hear(self, samples: np.ndarray, overlap: Overlap, turn: Turn) -> WindowResult:
        result = self._decoder.hear(self._window(samples, overlap), turn)
        self._at.history = result.history
        return result

    def _window(self, samples: np.ndarray, overlap: Overlap) -> Window:
        return Window(samples, self._at.start, self._at.cut, overlap, self._at.history)
