"""What recognition returns. Times are seconds from the start of the audio."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Word:
    word: str  # with its leading space and its punctuation, so that words join by concatenation
    start: float
    end: float
    probability: float


@dataclass(frozen=True)
class Subtitle:
    """How to show a segment that the user made a cue: one read from SRT or VTT, or a line kept by `align`."""

    start: float
    end: float
    markup: str = ""  # the text with its line breaks and tags, escaped as in VTT; empty if the lines are ours to break
    settings: str = ""  # VTT's, such as "line:0 align:start"


@dataclass(frozen=True)
class Segment:
    """A sentence, or as much of one as was said before a long pause. It has at least one word."""

    words: tuple[Word, ...]
    speaker: str | None = None
    starts_paragraph: bool | None = field(default=None, repr=False)  # None leaves it to the pause before it
    subtitle: Subtitle | None = field(default=None, repr=False)
    language: str | None = field(default=None, repr=False, compare=False)  # None: not known

    @property
    def start(self) -> float:
        return self.words[0].start

    @property
    def end(self) -> float:
        return self.words[-1].end

    @property
    def text(self) -> str:
        return "".join(word.word for word in self.words).strip(" ")


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...] = ()
    language: str = "en"
    warnings: tuple[str, ...] = field(default=(), compare=False)  # reasons to distrust it; empty when all is well

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for segment in self.segments for word in segment.words)

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)


def milliseconds(seconds: float) -> int:
    """Every format rounds its times here, so that one made from saved JSON equals one made directly."""
    return round(seconds * 1000)
