"""When a live run has heard enough to give the warning that a file gets at its end."""

from collections import deque
from collections.abc import Sequence

from speechapp.jobs.live.events import Notice
from speechapp.languages.identification import main_language
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.warnings import language_cure, language_warning
from speechapp.transcript import Segment

RECENT_WORDS = 60  # in an English interview, half of any 20 words can be unsure, but hardly half of this many
FEWEST_WORDS = 20  # before a warning in mid-run; one mumbled sentence is no evidence
WORDLESS_SECONDS, WORDLESS_SECONDS_AT_END = 15.0, 2.0  # of sound, before a run with no words gets a warning


class LanguageWatch:
    def __init__(self, options: DecodingOptions, languages: Sequence[str]) -> None:
        """`languages` are the model's."""
        self.sound_seconds = 0.0  # of audio that stood out from the background
        self._options, self._languages = options, languages
        self._recent: deque[Segment] = deque(maxlen=RECENT_WORDS)  # a word in each
        self._has_warned = False

    def add(self, segment: Segment) -> None:
        self._recent.extend(Segment((word,), language=segment.language) for word in segment.words)

    def warning(self, at_end: bool = False) -> list[Notice]:
        """Given at most once."""
        if self._has_warned or not (problem := self._problem(at_end)):
            return []
        self._has_warned = True
        return [Notice(f"{problem[0].upper()}{problem[1:]}.")]

    def _problem(self, at_end: bool) -> str | None:
        if len(self._recent) >= (1 if at_end else FEWEST_WORDS):
            probabilities = [each.words[0].probability for each in self._recent]
            spoken = main_language(self._recent, self._options.language)
            return language_warning(probabilities, spoken, self._options, self._languages)
        enough_sound = self.sound_seconds >= (WORDLESS_SECONDS_AT_END if at_end else WORDLESS_SECONDS)
        if enough_sound and not self._recent and len(self._languages) == 1:
            return f"there is sound, but no words were found; {language_cure(self._options, self._languages)}"
        return None
