"""Cuts a stream into windows. Only the audio decides where, so windows can be encoded in any order, many at once.

    window n     |- context -|------------ its own ------------|- margin -|
    window n+1                                     |- context -|------------ its own ------ ...
                                                              cut

A window closes at a pause. One that fills up first is cut at the quietest moment near its end. Long silences are left
out, so a window's context is the last speech, however long ago that was.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from speechapp.recognition.endpointing import STEADY_STEPS, STEP, AudioStep

# In steps of 0.1 s.
PAUSE = 5  # this much quiet ends a phrase
PAUSE_MARGIN = 2  # the cut lies this far before the end of a window that closes at a pause
LEAD_IN = 4  # what is kept of the silence before a sound
PADDING = 2  # silence added where the audio stops, or a word that ends there may lose its last letters
LONGEST_WORD = 10  # a word that is cut in two may have started so long before the cut


@dataclass(frozen=True)
class WindowSizes:
    """What a model needs of its windows, in steps of 0.1 s."""

    longest: int
    context: int  # before a cut in speech, at most
    margin: int  # after a cut in speech
    context_at_pause: int
    closing_pause: int = PAUSE  # this much quiet closes a window
    cut_range: int = 0  # how much earlier a full window may be cut, for the sake of a quieter moment
    shortest: int = 0  # a window that is shorter takes more context
    draft: int | None = None  # a partial hears about this much, and what it heard before that stands. None: all
    draft_context: int = 0


@dataclass(frozen=True, eq=False)
class Window:
    """Offsets are samples from the window's start, and positions samples from the stream's."""

    samples: np.ndarray
    first: int  # the offset of the cut before its own audio
    stop: int  # the offset of the cut after it, or the window's length if no speech was cut
    positions: np.ndarray  # of each step
    loud: np.ndarray  # for each step
    earliest: int = 0  # the position before which none of its own words starts

    @classmethod
    def of(cls, samples: np.ndarray) -> "Window":
        """One with no neighbours."""
        positions = np.arange(0, max(1, len(samples)), STEP)
        return cls(samples, 0, len(samples), positions, np.zeros(len(positions), bool))

    def offset(self, position: int) -> int:
        """Negative for a position before the window. One in a silence that was left out is moved to its start."""
        index = max(0, int(self.positions.searchsorted(position, "right")) - 1)
        return index * STEP + min(position - int(self.positions[index]), STEP)

    def span(self, start: int, end: int) -> tuple[int, int]:
        """The positions of a word's two offsets. It lies on one side of any silence that was left out.

        Beside a pause, a model may start a word early or let it run on, so the quiet at its ends is taken off.
        """
        first = max(0, start) // STEP
        if len(loud := first + np.flatnonzero(self.loud[first : max(0, end) // STEP + 1])):
            start, end = max(start, int(loud[0] - 1) * STEP), min(end, int(loud[-1]) * STEP + 3 * STEP // 2)
        shifts = self.positions - STEP * np.arange(len(self.positions))
        shift = shifts[np.clip(max(self.first, (start + end) // 2) // STEP, 0, len(shifts) - 1)]
        return start + int(shift), end + int(shift)


@dataclass
class WindowCutter:
    """One stream's audio that is still needed. The numbers are indices into `steps`."""

    sizes: WindowSizes
    steps: list[AudioStep] = field(default_factory=list)
    start: int = 0  # of the open window. What lies before it is kept in case that turns out short
    cut: int = 0  # where the open window's own audio starts
    quiet: int = 1_000_000  # steps since the last loud one
    sound_start: int | None = None  # the position of the first sound that no window has given
    cut_speech: bool = False  # whether the last cut was made in speech

    def earliest(self, now: int) -> int:
        """The position before which no word of a later window starts."""
        cut = self.steps[self.cut].position if self.cut < len(self.steps) else now
        return max(0, cut - self.cut_speech * LONGEST_WORD * STEP)

    def add(self, step: AudioStep) -> Window | None:
        """The window that this step closes, if any."""
        sizes, steps = self.sizes, self.steps
        steps.append(step)
        self.quiet = 0 if step.is_loud else self.quiet + 1
        if step.is_loud and self.sound_start is None:
            self.sound_start = step.position
        if step.is_steady:
            if len(steps) - self.cut <= STEADY_STEPS:  # nothing but silence since the cut
                del steps[self.cut : max(self.cut, len(steps) - LEAD_IN)]
                self.sound_start, self.cut_speech = None, False
                return None
            if steps[-2].is_steady:
                del steps[-LEAD_IN - 1]
        if self.quiet == sizes.closing_pause or (step.is_steady and self.quiet > sizes.closing_pause):
            return self._close(len(steps) - PAUSE_MARGIN)
        return self._close_full() if len(steps) - self.start >= sizes.longest else None

    def flush(self, rest: AudioStep) -> list[Window]:
        """Close the open window. `rest` holds the samples that are not yet a whole step."""
        sizes, windows = self.sizes, []
        if self.quiet < PAUSE and len(self.steps) - self.start + PADDING >= sizes.longest:
            windows.append(self._close_full())
        end, own = len(self.steps), self.steps[self.cut :]
        is_silent = own and own[-1].is_steady and len(own) <= STEADY_STEPS and len(rest.audio) < len(own[-1].audio) / 2
        if (own or rest.audio) and not is_silent:
            windows.append(self._padded(self._window(self._filled_start(end), self.cut, end, rest=rest)))
        self._move_on(end, in_speech=False)
        self.quiet = WindowCutter.quiet
        return windows

    def draft(self, since: int, rest: AudioStep) -> Window:
        """The open window, for a partial. Earlier partials have heard enough of what lies before `since`."""
        sizes, end = self.sizes, len(self.steps)
        if sizes.draft is None:
            return self._window(self.start, self.cut, end, rest=rest)
        since = max(since, (self.sound_start or 0) - LEAD_IN * STEP)
        first = max(self.cut, sum(step.position < since for step in self.steps))
        start = max(self._context_start(first, sizes.draft_context), end + 1 + PADDING - sizes.longest)
        latest = end - sizes.margin
        stop = self._quietest(latest - sizes.draft // 3, latest) if end - first > sizes.draft else None
        return self._padded(self._window(start, first, end, stop, rest))  # a word then shows 0.1 s sooner

    def _padded(self, window: Window) -> Window:
        """With silence after it, if it ends in speech."""
        padding = np.full((self.quiet < PAUSE) * PADDING * STEP, window.samples.mean(dtype=np.float64), np.float32)
        samples = np.concatenate([window.samples, padding])
        return replace(window, samples=samples, stop=window.stop if window.stop < len(window.samples) else len(samples))

    def _close_full(self) -> Window:
        latest = len(self.steps) - (PAUSE_MARGIN if self.quiet > PAUSE else self.sizes.margin)
        return self._close(self._quietest(max(self.cut + 1, latest - self.sizes.cut_range), latest))

    def _close(self, cut: int) -> Window:
        in_speech = any(step.is_loud for step in self.steps[max(0, cut - PAUSE_MARGIN) : cut + PAUSE_MARGIN])
        end = min(len(self.steps), cut + (self.sizes.margin if in_speech else PAUSE_MARGIN))
        window = self._window(self._filled_start(end), self.cut, end, cut if in_speech else None)
        self._move_on(cut, in_speech)
        return window

    def _move_on(self, cut: int, in_speech: bool) -> None:
        steps, sizes = self.steps, self.sizes
        if not in_speech and not any(step.is_loud for step in steps[self.cut : cut]):  # no use as context
            del steps[self.cut : cut]
            cut = self.cut
        forgotten = max(0, cut - max(sizes.context, sizes.context_at_pause, sizes.shortest))
        del steps[:forgotten]
        self.cut, self.cut_speech = cut - forgotten, in_speech
        self.start = self._context_start(self.cut, sizes.context if in_speech else sizes.context_at_pause)
        sounds = (step.position for step in steps[self.cut :] if step.is_loud)
        self.sound_start = self.earliest(0) if in_speech else next(sounds, None)

    def _filled_start(self, end: int) -> int:
        return min(self.start, self._context_start(self.cut, self.sizes.shortest - (end - self.cut)))

    def _context_start(self, cut: int, most: int) -> int:
        """At a quiet moment, since a model may go deaf to a window that starts inside a word."""
        earliest, leeway = cut - max(0, most), min(self.sizes.cut_range, max(0, most) // 2)
        return self._quietest(earliest, earliest + leeway) if earliest > 0 else 0

    def _quietest(self, earliest: int, latest: int) -> int:
        """The cut in this range, ends included, that has the least sound around it: the middle of the best pause."""
        weights = np.array([1, 1, 2, 6, 6, 2, 1, 1])  # of the steps on either side
        levels = np.pad([step.level for step in self.steps], len(weights) // 2, "edge")
        around = np.convolve(levels, weights, "valid")[earliest : latest + 1]
        return latest - int(around[::-1].argmin())

    def _window(
        self, start: int, first: int, end: int, stop: int | None = None, rest: AudioStep | None = None
    ) -> Window:
        steps = self.steps[start:end] + ([rest] if rest else [])
        samples = np.frombuffer(b"".join(step.audio for step in steps), np.float32)
        positions, loud = np.array([step.position for step in steps]), np.array([step.is_loud for step in steps])
        overlap = LONGEST_WORD * STEP if self.cut_speech or first > self.cut else 0
        own = (first - start) * STEP, len(samples) if stop is None else (stop - start) * STEP
        return Window(samples, *own, positions, loud, earliest=max(0, steps[first - start].position - overlap))
