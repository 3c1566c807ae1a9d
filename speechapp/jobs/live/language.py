"""Which language a run is in, and a warning when it seems to be one that the model does not know."""

from collections import deque
from collections.abc import Iterable, Sequence

from speechapp.formats.runs import Language, Record
from speechapp.languages.codes import ENGLISH
from speechapp.languages.identification import identify
from speechapp.transcript import Segment

UNSURE = 0.8  # a word's probability: few English words fall below it, and most of what other languages give
RECENT_WORDS = 60  # in an English interview, half of any 20 words can be unsure, but hardly half of this many
FEWEST_WORDS = 20  # before a warning in mid-run; one mumbled sentence is no evidence
WORDLESS_SECONDS, WORDLESS_SECONDS_AT_END = 15.0, 2.0  # of sound, before a run with no words gets a warning
CURE = "it may not be English speech. --model parakeet knows 25 languages"


class LanguageWatch:
    def __init__(self, known: Sequence[str], chosen: str | None, saved: Iterable[Record] = ()) -> None:
        """`known` are the model's languages, and `chosen` is the one that it was told to keep to."""
        self.sound_seconds = 0.0  # of audio that stood out from the background
        self.is_multilingual = len(known) > 1
        self._known, self._chosen = tuple(known), chosen
        self._code = ENGLISH
        self._texts: list[str] = []
        self._identified = 0  # how many texts there were at the last look
        self._recent: deque[float] = deque(maxlen=RECENT_WORDS)
        self._has_warned = False
        for record in saved:
            if isinstance(record, Segment):
                self.add(record)
            elif isinstance(record, Language):
                self._code = record.code

    def add(self, segment: Segment) -> None:
        self._texts.append(segment.text)
        self._recent.extend(word.probability for word in segment.words)

    def identify(self, at_end: bool = False) -> list[Language]:
        """The language, if it is not what it was. It is looked at each time that the text has doubled."""
        if len(self._texts) <= (self._identified if at_end else 2 * self._identified):
            return []
        self._identified, before = len(self._texts), self._code
        self._code = self._chosen or identify(" ".join(self._texts), self._known)
        return [Language(self._code)] if self._code != before else []

    def warning(self, at_end: bool = False) -> str:
        """Given at most once."""
        if self._has_warned or self.is_multilingual:
            return ""
        if self._recent:
            unsure = sum(probability < UNSURE for probability in self._recent) > len(self._recent) / 2
            self._has_warned = unsure and (at_end or len(self._recent) >= FEWEST_WORDS)
        else:
            self._has_warned = self.sound_seconds >= (WORDLESS_SECONDS_AT_END if at_end else WORDLESS_SECONDS)
        problem = "Most words are unsure" if self._recent else "There is sound, but no words were found"
        return f"{problem}; {CURE}." if self._has_warned else ""
