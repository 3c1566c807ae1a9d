"""What a live run tells whoever is presenting it."""

from dataclasses import dataclass

from speechapp.formats.runs import Record
from speechapp.progress import Step
from speechapp.transcript import Segment


@dataclass(frozen=True)
class Ready:
    """The models are warm."""


@dataclass(frozen=True)
class Hearing:
    """Comes whenever either changes, and whenever a model has loaded: `auto` may load one in the middle of a run."""

    model: str  # the one that runs, so never "auto"
    language: str | None  # of the latest final, or before that the one chosen. None: any that the model knows


@dataclass(frozen=True)
class Partial:
    segment: Segment | None  # all that has been heard since the last final
    seconds: float  # how much audio that is based on
    party: str | None = None  # whose it is, if there are several devices; each has its own


@dataclass(frozen=True)
class Notice:
    text: str


@dataclass(frozen=True)
class Finished:
    """The last event."""

    error: Exception | None = None


Event = Step | Hearing | Ready | Partial | Record | Notice | Finished  # a Segment is a final, and it is on disk already


@dataclass(frozen=True)
class Status:
    """What changes too often to be an event."""

    source: str
    paused: bool
    stopping: bool
    device_lost: bool
    hearing_speech: bool
    decibels: float
    clipping: bool
    seconds: float  # of audio captured
    lag: float  # how many of them the engine has yet to hear
    warnings: tuple[str, ...]
