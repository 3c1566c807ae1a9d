"""All that a stream knows of a speech model: it hears a window and gives timed words, and it states its window sizes.

Positions and lengths are in samples, and positions count from the start of the stream.
"""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.scheduler import Turn
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.segments import Punctuator
from speechapp.text.words import HeardWord


@dataclass(frozen=True)
class Overlap:
    """What two neighbouring windows both hear, on either side of the cut between their words."""

    margin: int  # the first window's words stop at least this far from its end
    context: int  # the second window starts at least this far before the cut


@dataclass(frozen=True)
class WindowSizes:
    longest: int
    when_full: Overlap  # of a window that closes in the middle of speech
    at_pause: Overlap
    shortest: int = 0  # a window with less new audio than this stays open through a pause,
    long_pause: int = 0  # unless the pause lasts this long
    partial: int | None = None  # a partial hears no more than about this; what it heard before that stands


@dataclass(frozen=True)
class Window:
    samples: np.ndarray
    start: int
    kept_from: int  # what lies before this is context, whose words the last window gave
    overlap: Overlap  # with the next window
    history: tuple[Any, ...]  # from the last window's result; empty at the start of a stream


@dataclass(frozen=True)
class WindowResult:
    words: tuple[HeardWord, ...]
    cut: int  # every word before this has now been given
    restart: int  # where the next window starts
    unfinished: bool  # whether a word was left for it
    history: tuple[Any, ...]  # whatever the model wants to know next time, as plain values and `HeardWord`s
    guesses: tuple[HeardWord, ...] = ()  # at the words after the cut, from a model that limits its partials


class WindowDecoder(Protocol):
    """A model with one stream's options. It remembers nothing, so hearing a window for a partial changes nothing."""

    @property
    def sizes(self) -> WindowSizes: ...

    @property
    def punctuator(self) -> Punctuator | None: ...

    def hear(self, window: Window, turn: Turn, quickly: bool = False) -> WindowResult:
        """`quickly` allows a rougher result, for a partial."""


class VoiceEncoder(Protocol):
    """What speaker labels need of a network."""

    @property
    def fingerprint(self) -> str: ...

    def voice_states(self, window: np.ndarray, work: Workspace, layers: int) -> Frames: ...


class SpeechModel(Protocol):
    @property
    def network(self) -> VoiceEncoder: ...

    @property
    def languages(self) -> tuple[str, ...]: ...

    def decoder(self, options: DecodingOptions) -> WindowDecoder:
        """This may load more networks, if the options need them."""
