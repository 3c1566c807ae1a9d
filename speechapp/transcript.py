"""What recognition returns. Times are seconds from the start of the audio."""

from dataclasses import dataclass, field

from speechapp.spacing import joined


@dataclass(frozen=True)
class Word:
    word: str  # with its leading space and its punctuation, so that words join by concatenation
    start: float
    end: float
    probability: float


@dataclass(frozen=True)
class Subtitle:
    """How to show a segment that the user made a cue: one read from subtitles, or a line kept by `align`."""

    start: float
    end: float
    markup: str = ""  # the text with its line breaks and tags, escaped as in VTT; empty if the lines are ours to break
    settings: str = ""  # VTT's, such as "line:0 align:start"
    identifier: str = ""  # VTT's
    event: str = ""  # ASS's fields before the text, which hold the cue's layer, style and margins
    order: int = 0  # its place in an ASS file, whose events need not be in order of time
    notes: str = ""  # what came before it and has no words: VTT's notes, or ASS's comments and drawings


@dataclass(frozen=True)
class SubtitleFile:
    """What a VTT or ASS file has before and after its cues: styles, regions, fonts and notes."""

    format: str
    header: str
    footer: str = ""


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
class Note:
    """What the user wrote at a moment of the recording. With no text, it just marks the moment."""

    start: float
    text: str = ""


@dataclass(frozen=True)
class Transcript:
    segments: tuple[Segment, ...] = ()
    language: str = "en"
    warnings: tuple[str, ...] = field(default=(), compare=False)  # reasons to distrust it; empty when all is well
    subtitle_file: SubtitleFile | None = field(default=None, repr=False)
    notes: tuple[Note, ...] = field(default=(), repr=False)  # in order of time
    title: str = field(default="", repr=False, compare=False)  # of a document made from it; JSON does not hold it

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for segment in self.segments for word in segment.words)

    @property
    def text(self) -> str:
        return joined(segment.text for segment in self.segments)


def milliseconds(seconds: float) -> int:
    """Every format rounds its times here, so that one made from saved JSON equals one made directly."""
    return round(seconds * 1000)
