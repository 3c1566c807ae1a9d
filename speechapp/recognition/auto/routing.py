"""Sends each stretch of speech to the model that knows its language.

The first model hears everything, and its language check gives the odds that a stretch is foreign to it. The check errs
towards doubt, and Whisper's language tokens settle it. It takes more evidence to download Whisper, or to leave speech
out for want of it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.scheduler import Turn
from speechapp.errors import SpeechappError
from speechapp.recognition.auto.fallback import LazyModel
from speechapp.recognition.gaps import Gap, with_gap
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speech_model import Capabilities, LanguageCheck, SpeechModel
from speechapp.recognition.stretches import FRAME_SAMPLES, likeliest_path, shares, words_in
from speechapp.recognition.whisper.model import WhisperModel
from speechapp.recognition.windows import Window
from speechapp.text.words import HeardWord

# In nats.
CHANGE_COST = 2.0  # from a known language to another, or back
# Off each stretch's odds, before they cause a download or a gap. Foreign names in a known language raise the odds too,
# but leave the other words likely.
BENEFIT_OF_DOUBT, BENEFIT_IF_UNLIKELY = 2.0, 1.0
TRUST_STEP, MOST_TRUST = 2.0, 6.0  # the same, for each false doubt, so that an accent does not go to Whisper for good
EVEN_ODDS, MOST_PRIOR = 2.0, 4.0  # with lower odds Whisper leans to the first model's languages, and with higher away

FEWEST_WORDS_A_SECOND = 1  # in any speech

Odds = list[tuple[slice, float]]


class Memory(NamedTuple):
    was_foreign: bool | None = None  # the last speech
    trust: float = 0.0
    gaps: tuple[Gap, ...] = ()
    fallback_state: tuple[Any, ...] | None = None


class Part(NamedTuple):
    """Neighbouring stretches of a window that are all foreign, or all not."""

    samples: range  # with half of the pause on each side
    speech: range  # without
    is_foreign: bool
    odds: float  # the highest of its stretches'

    def among(self, words: Sequence[HeardWord]) -> list[HeardWord]:
        return [word for word in words if max(0, word.start + word.end) // 2 in self.samples]


@dataclass(frozen=True)
class RoutedModel:
    first: SpeechModel
    check: LanguageCheck
    fallback: LazyModel | None
    name: str  # of the first

    @property
    def capabilities(self) -> Capabilities:
        return self.first.capabilities

    def encode(self, windows: Sequence[Window], turn: Turn, gate: bool = True) -> list[tuple[Window, Any]]:
        return list(zip(windows, self.first.encode(windows, turn, gate), strict=True))

    def session(self, options: DecodingOptions) -> "RoutedSession":
        return RoutedSession(self, options)


class RoutedSession:
    def __init__(self, model: RoutedModel, options: DecodingOptions) -> None:
        self._model, self._options, self._memory = model, options, Memory()
        self._first = model.first.session(options)
        self.punctuator = self._first.punctuator

    @property
    def state(self) -> tuple[Any, ...]:
        return self._first.state, tuple(self._memory)

    @state.setter
    def state(self, state: tuple[Any, ...]) -> None:
        self._first.state, self._memory = state[0], Memory(*state[1])

    @property
    def gaps(self) -> tuple[Gap, ...]:
        return self._memory.gaps

    def decode(self, windows: Sequence[tuple[Window, Any]], turn: Turn, draft: bool = False) -> list[list[HeardWord]]:
        heard, memory = self._first.decode([encoded for _, encoded in windows], turn, draft), self._memory
        routed = [self._route(*window, words, turn, draft) for window, words in zip(windows, heard, strict=True)]
        if draft:
            self._memory = memory
        return routed

    def _route(self, window: Window, encoded: Any, words: list[HeardWord], turn: Turn, draft: bool) -> list[HeardWord]:
        memory, failure, whisper = self._memory, None, None
        odds = [
            (frames, odds)
            for frames, odds in self._model.check(encoded, words)
            if frames.stop * FRAME_SAMPLES > window.first and frames.start * FRAME_SAMPLES < window.stop
        ]
        if not odds:
            return [] if memory.was_foreign else words
        doubted = parts_of(window, odds, memory.was_foreign, [memory.trust] * len(odds))
        if not any(part.is_foreign for part in doubted):
            self._memory = memory._replace(was_foreign=False)
            return words
        benefits = [0 if memory.was_foreign else benefit_of_doubt(frames, words) for frames, _ in odds]
        sure = parts_of(window, odds, memory.was_foreign, benefits)
        try:
            whisper = self._whisper(draft, download=any(part.is_foreign for part in sure))
        except SpeechappError as error:
            failure = str(error)
        if whisper:
            return [word for part in doubted for word in self._hear(window, part, words, whisper, turn, draft)]
        return [
            word for part in (doubted if draft else sure) for word in self._keep_if_known(window, part, words, failure)
        ]

    def _whisper(self, draft: bool, download: bool) -> WhisperModel | None:
        """A partial waits for no download, and raises no doubt of its own."""
        if (fallback := self._model.fallback) and draft:
            return fallback.loaded if self._memory.was_foreign else None
        return fallback.get(download) if fallback else None

    def _hear(
        self, window: Window, part: Part, words: list[HeardWord], whisper: WhisperModel, turn: Turn, draft: bool
    ) -> list[HeardWord]:
        memory, known = self._memory, self._model.capabilities.languages
        if not part.is_foreign:
            self._memory = memory._replace(was_foreign=False)
            return part.among(words)
        prior = 0.0 if memory.was_foreign and part.odds < EVEN_ODDS else max(EVEN_ODDS - part.odds, -MOST_PRIOR)
        session = whisper.session(self._options, dict.fromkeys(known, prior))
        session.state = memory.fallback_state or session.state
        start, stop = max(part.samples.start, window.first), min(part.samples.stop, window.stop)
        encoded = whisper.encode([Window.of(window.samples[start:stop])], turn, self._options.gate)
        (heard,) = session.decode(encoded, turn, draft)
        if not heard:  # if Whisper finds no speech, only a slight doubt leaves the first model's words standing
            return [] if memory.was_foreign or part.odds >= EVEN_ODDS else part.among(words)
        if all(word.language in known for word in heard):
            self._memory = Memory(False, min(memory.trust + TRUST_STEP, MOST_TRUST), memory.gaps, session.state)
            return part.among(words)
        self._memory = Memory(True, 0.0, memory.gaps, session.state)
        return [replace(word, start=start + word.start, end=start + word.end) for word in heard]

    def _keep_if_known(
        self, window: Window, part: Part, words: list[HeardWord], failure: str | None
    ) -> list[HeardWord]:
        """`failure` says why Whisper cannot be had."""
        memory, gaps = self._memory, self._memory.gaps
        if part.is_foreign:
            start, stop = max(window.first, part.speech.start), part.speech.stop
            gap = Gap(window.span(start, start)[0], window.span(stop - 1, stop)[1], self._model.name, failure)
            gaps = with_gap(gaps, gap, joined=bool(memory.was_foreign))
        self._memory = memory._replace(was_foreign=part.is_foreign, gaps=gaps)
        return [] if part.is_foreign else part.among(words)


def benefit_of_doubt(frames: slice, words: Sequence[HeardWord]) -> float:
    """A stretch is judged by its own words. Those that are missing count as unlikely."""
    own = [word.probability for word in words_in(frames, words)]
    expected = max(len(own), FEWEST_WORDS_A_SECOND * len(in_samples(frames)) // SAMPLE_RATE)
    return BENEFIT_OF_DOUBT if 2 * sum(each > 0.5 for each in own) >= expected else BENEFIT_IF_UNLIKELY


def parts_of(window: Window, odds: Odds, was_foreign: bool | None, trust: Sequence[float]) -> list[Part]:
    """Each stretch's `trust` is taken off its odds."""
    before = None if was_foreign is None else int(was_foreign)
    labels = likeliest_path(np.c_[trust, [each for _, each in odds]], before, CHANGE_COST)
    parts = []
    for share, label in shares([frames for frames, _ in odds], labels, len(window.samples) // FRAME_SAMPLES + 1):
        spans, own_odds = zip(*(each for each in odds if share.start <= each[0].start < share.stop), strict=True)
        parts.append(
            Part(in_samples(share), in_samples(slice(spans[0].start, spans[-1].stop)), bool(label), max(own_odds))
        )
    return parts


def in_samples(frames: slice) -> range:
    return range(frames.start * FRAME_SAMPLES, frames.stop * FRAME_SAMPLES)
