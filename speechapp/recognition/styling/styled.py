"""A word with its capitals and its mark, before numbers become digits."""

from dataclasses import dataclass

from speechapp.recognition.heard import HeardWord

SENTENCE_ENDS = (".", "?", "!")


@dataclass(frozen=True)
class StyledWord:
    heard: HeardWord
    text: str
    mark: str = ""  # what follows the word: nothing, a comma or one of SENTENCE_ENDS

    @property
    def ends_sentence(self) -> bool:
        return self.mark in SENTENCE_ENDS
