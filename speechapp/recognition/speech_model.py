"""All that the rest of the program knows of a speech model. Each family implements this in a folder of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.scheduler import Turn
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.segments import Punctuator
from speechapp.recognition.windows import Window, WindowSizes
from speechapp.text.words import HeardWord

Encoded = TypeVar("Encoded")  # what a model's encoder makes of a window. Only its own sessions look inside
Encoded_contra = TypeVar("Encoded_contra", contravariant=True)

# From an encoded window and its words to its stretches of speech, in frames of 80 ms. Each comes with the log-odds that
# it is in a language that the model lacks.
LanguageCheck = Callable[[Any, Sequence[HeardWord]], list[tuple[slice, float]]]


class VoiceEncoder(Protocol):
    """What a speaker head needs of a model."""

    @property
    def fingerprint(self) -> str: ...

    def voice_states(self, window: Window, work: Workspace) -> Frames | None:
        """The encoder's early states, one every 80 ms, or None for silence. `encode` leaves them behind."""


@dataclass(frozen=True)
class Capabilities:
    languages: tuple[str, ...]
    windows: Mapping[str, WindowSizes]  # for "short" and for "long" context
    word_time_error: int  # samples by which a word's time may differ between two windows
    voices: VoiceEncoder | None = None  # its early states, if they may help to tell speakers apart
    punctuates: bool = True  # if not, its sessions bring a `punctuator`
    takes_hints: bool = True
    translates: bool = False
    language_check: LanguageCheck | None = None


class Session(Protocol[Encoded_contra]):
    """A model with one stream's options."""

    state: tuple[Any, ...]  # all that it remembers of earlier windows, as plain values that a checkpoint can hold

    @property
    def punctuator(self) -> Punctuator | None: ...

    def decode(self, windows: Sequence[Encoded_contra], turn: Turn, draft: bool = False) -> list[list[HeardWord]]:
        """The words of the stream's next windows, timed from each one's start. Context and margin may be included.

        How the windows are grouped into calls changes nothing. A `draft` may be rougher, and leaves `state` alone.
        """


class SpeechModel(Protocol[Encoded]):
    """Loaded once, and shared by all streams."""

    @property
    def capabilities(self) -> Capabilities: ...

    def encode(self, windows: Sequence[Window], turn: Turn, gate: bool = True) -> list[Encoded]:
        """Each result depends on its own window alone. With `gate`, work may stop early where no one speaks."""

    def session(self, options: DecodingOptions) -> Session[Encoded]:
        """This may load more networks, if the options need them."""
