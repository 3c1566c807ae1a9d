"""What recognition returns. Times are seconds from the start of the audio."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Word:
    word: str  # with its leading space and its punctuation, so that words join by concatenation
    start: float
    end: float
    probability: float


@dataclass(frozen=True)
class Segment:
    """A sentence, or as much of one as was said before a long pause. It has at least one word."""

    words: tuple[Word, ...]
    speaker: str | None = None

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

    @property
    def words(self) -> tuple[Word, ...]:
        return tuple(word for segment in self.segments for word in segment.words)

    @property
    def text(self) -> str:
        return " ".join(segment.text for segment in self.segments)
