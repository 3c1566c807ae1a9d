"""One source of audio on its way to segments: windows, the model, seams, the text stage and speakers.

The stream moves in steps of 0.1 s, and only the audio decides what happens at each. That is why its finals cannot
depend on block sizes, on timing or on partials.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.samples import Audio, Resampler
from speechapp.engine.scheduler import Priority, Scheduler, Turn
from speechapp.errors import InvalidInputError
from speechapp.recognition.endpointing import STEP, AudioStep, Endpointer
from speechapp.recognition.gaps import Gap, LeavesGaps, live_warning
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.saved_state import dump_state, load_state
from speechapp.recognition.seams import Seam
from speechapp.recognition.segments import Segmenter
from speechapp.recognition.speakers.labelling import LiveLabeller
from speechapp.recognition.speech_model import SpeechModel
from speechapp.recognition.windows import PAUSE, Window, WindowCutter
from speechapp.text.words import HeardWord
from speechapp.transcript import Segment

WINDOWS_PER_THREAD = 4  # in a batch. With fewer, cores would stand idle for longer at its end


@dataclass(frozen=True)
class Draft:
    """The part of the open window that earlier partials have heard well enough. No final ever depends on it."""

    seam: Seam
    words: tuple[HeardWord, ...] = ()
    until: int = 0


class Stream:
    """Made by `Recognizer.stream`."""

    def __init__(
        self,
        model: SpeechModel,
        options: DecodingOptions,
        resampler: Resampler,
        scheduler: Scheduler,
        threads: int,
        priority: Priority,
        labeller: LiveLabeller | None = None,
    ) -> None:
        sizes = model.capabilities.windows[options.context or "short"]
        self.priority = priority  # it may change between calls, and never changes a word
        self.batch_samples = WINDOWS_PER_THREAD * threads * sizes.longest * STEP  # `feed` is fastest with this
        self.on_window: Callable[[Window], None] | None = None  # is told of each, once it has been encoded
        self._model, self._gate, self._session = model, options.gate, model.session(options)
        self._resampler, self._scheduler, self._labeller = resampler, scheduler, labeller
        self._endpointer, self._cutter = Endpointer(), WindowCutter(sizes)
        punctuator = None if model.capabilities.punctuates else self._session.punctuator
        self._segmenter = Segmenter(options, model.capabilities.languages, punctuator)
        self._seam = Seam()
        self._draft = Draft(self._seam)
        self._now, self._rest = 0, np.empty(0, np.float32)  # where the last whole step ends, and the samples after it
        self._finished = False

    @property
    def seconds(self) -> float:
        """How much audio has been fed."""
        return (self._now + len(self._rest)) / SAMPLE_RATE

    @property
    def settled_seconds(self) -> float:
        """No later final has a word that starts before this."""
        held = self._segmenter.first_held
        return (held.start if held else self._cutter.earliest(self._now)) / SAMPLE_RATE

    @property
    def hearing_speech(self) -> bool:
        """Whether anything stood out from the background in the last half second."""
        return self._cutter.quiet < PAUSE

    @property
    def warnings(self) -> tuple[str, ...]:
        """One for each place where speech has been left out, with the cure. Later ones are added at the end."""
        return tuple(map(live_warning, self.gaps))

    @property
    def gaps(self) -> tuple[Gap, ...]:
        return self._session.gaps if isinstance(self._session, LeavesGaps) else ()

    def feed(self, samples: Audio) -> list[Segment]:
        """Take an array of shape (n,) or (n, channels), or 16-bit mono bytes. Returns the new finals."""
        if self._finished:
            raise InvalidInputError("this stream has finished; start another with `Recognizer.stream`")
        samples, size = self._resampler.convert(samples), self.batch_samples
        return [final for first in range(0, len(samples), size) for final in self._take(samples[first : first + size])]

    def partial(self) -> Segment | None:
        """A guess at all that has been heard since the last final. It never changes a later result."""
        with self._scheduler.turn(Priority.PARTIAL) as turn:
            return self._segmenter.preview(() if self._cutter.sound_start is None else self._guess(turn), turn)

    def flush(self) -> list[Segment]:
        """Make the rest final now. The stream goes on."""
        segments = self._take(self._resampler.drain())
        rest, end = self._rest, self._now + len(self._rest)
        windows = self._cutter.flush(AudioStep(self._now, rest.tobytes()))
        self._now, self._rest = end, rest[:0]
        with self._scheduler.turn(self.priority) as turn:
            words = _ending_by(end, [word for words in self._transcribe(windows, turn) for word in words])
            finals = self._segmenter.advance(words, words[-1].end if words else 0, turn) + self._segmenter.flush(turn)
        return segments + self._labelled(finals, rest)

    def finish(self) -> list[Segment]:
        """Make the rest final, at the end of the audio."""
        segments = self.flush()
        self._finished = True
        return segments

    def save(self) -> bytes:
        """A 16 kHz stream's state, for `restore`. It is a cache: another version refuses it."""
        audio = self._now, self._rest.tobytes(), self._endpointer.recent, self._cutter
        words = self._session.state, self._seam, self._segmenter.state
        return dump_state(audio, words, self._labeller and self._labeller.state)

    def restore(self, state: bytes) -> None:
        """Go on from `seconds` as the saved stream would have."""
        audio, words, voices = load_state(state)
        if bool(voices) != bool(self._labeller):
            raise InvalidInputError(f"this state was saved {'with' if voices else 'without'} speakers")
        if self._labeller:
            self._labeller.state = voices
        self._now, rest, self._endpointer.recent, self._cutter = audio
        self._session.state, self._seam, self._segmenter.state = words
        self._rest, self._draft = np.frombuffer(rest, np.float32), Draft(self._seam)

    def _take(self, samples: np.ndarray) -> list[Segment]:
        """Cut all the windows that these samples complete, hear them as a batch, and then go through the steps."""
        samples = np.concatenate([self._rest, samples])
        whole = len(samples) - len(samples) % STEP
        steps = self._endpointer.judge(samples[:whole], self._now) if whole else []
        self._now, self._rest = self._now + whole, samples[whole:].copy()
        closed = [(self._cutter.add(step), self._cutter.sound_start) for step in steps]
        with self._scheduler.turn(self.priority) as turn:
            heard = iter(self._transcribe([window for window, _ in closed if window], turn))
        segments = []
        for step, (window, sound_start) in zip(steps, closed, strict=True):
            settled = step.position + STEP if sound_start is None else sound_start
            with self._scheduler.turn(self.priority) as turn:
                finals = self._segmenter.advance(next(heard) if window else (), settled, turn)
            segments += self._labelled(finals, np.frombuffer(step.audio, np.float32))
        return segments

    def _transcribe(self, windows: Sequence[Window], turn: Turn) -> list[list[HeardWord]]:
        """Each window's own words."""
        if not windows:
            return []
        decoded, joined = self._session.decode(self._model.encode(windows, turn, self._gate), turn), []
        for window, words in zip(windows, decoded, strict=True):
            own, self._seam = self._seam.join(window, words, self._model.capabilities.word_time_error)
            joined.append(own)
            if self.on_window:
                self.on_window(window)
        self._draft = Draft(self._seam)
        return joined

    def _guess(self, turn: Turn) -> Sequence[HeardWord]:
        """The words of the open window."""
        draft = self._draft
        window = self._cutter.draft(draft.until, AudioStep(self._now, self._rest.tobytes()))
        (words,) = self._session.decode(self._model.encode([window], turn, self._gate), turn, draft=True)
        own, seam = draft.seam.join(window, words, self._model.capabilities.word_time_error)
        if window.stop < len(window.samples):
            self._draft = Draft(seam, (*draft.words, *own), int(window.positions[window.stop // STEP]))
        return _ending_by(self._now + len(self._rest), (*draft.words, *own, *seam.beyond))

    def _labelled(self, finals: list[Segment], samples: np.ndarray) -> list[Segment]:
        """The labeller hears the audio a step at a time too, so its labels do not depend on block sizes."""
        if self._labeller is None:
            return finals
        self._labeller.hear(samples)
        return self._labeller.label(finals)


def _ending_by(end: int, words: Sequence[HeardWord]) -> list[HeardWord]:
    """A word may have been placed in the silence that pads the audio."""
    return [replace(word, start=min(word.start, end - 1), end=min(word.end, end)) for word in words]
