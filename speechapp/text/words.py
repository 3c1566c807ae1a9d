"""Words on their way from a model to a segment: as they were heard, and then with their capitals and marks."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class HeardWord:
    text: str  # in lower case, unless the model writes its own capitals
    start: int  # in samples from the start of the stream, so that times cannot drift
    end: int
    letter_probabilities: tuple[float, ...]  # the model's, one for each character of `text`
    spelling: str | None = None  # how the user wrote it, if it is part of a hint that was heard whole
    mark: str = ""  # what follows it, from a model that writes its own marks
    mark_before: str | None = None  # the first word of a window brings a better mark for the word before it
    language: str | None = None  # from a model that knows what was spoken
    spaced: bool = True  # False: no space comes before it, as in Japanese

    @property
    def probability(self) -> float:
        """A word is as sure as its least sure letter."""
        return min(self.letter_probabilities)


SENTENCE_ENDS = tuple(".?!。？！؟۔।॥։።။។")  # with those of Chinese, Japanese, Arabic, Urdu, Hindi and others
DASHES = ("-", "–", "—")
COMMAS = tuple(",，、،")
CLOSERS = " \"'”’“‘»«)]」』）"  # may follow either


@dataclass(frozen=True)
class StyledWord:
    heard: HeardWord
    text: str
    mark: str = ""  # what follows the word: nothing, or marks such as a comma or one of SENTENCE_ENDS

    @property
    def ends_sentence(self) -> bool:
        return self.mark.rstrip(CLOSERS).endswith(SENTENCE_ENDS) and ".." not in self.mark


def capitalised(text: str) -> str:
    """As at the start of a sentence. A word that has a capital of its own, such as "iPhone", is left alone."""
    changed = re.sub(r"\w", lambda letter: letter[0].upper(), text, count=1)
    return changed if text.islower() and changed.lower() == text else text  # "ß" would become "SS"
