"""Parakeet writes its own capitals, marks and digits. This mends them at seams, drops fillers, or undoes them all."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from speechapp.engine.scheduler import Turn
from speechapp.languages.codes import ENGLISH
from speechapp.languages.identification import identify
from speechapp.text.fillers import drop_fillers, is_filler
from speechapp.text.numbers import NUMBER_WORDS, may_be_in_number, write_numbers
from speechapp.text.words import HeardWord, StyledWord, capitalised

# The full stop after one of these ends no sentence.
TITLE = re.compile(r"Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|Mme|Nr")
SHORT_FORM = re.compile(r".+\..+|\d+|etc|vs|ca|bzw|usw|Inc|Ltd")  # nor after these, if a small letter follows
FEW_WORDS = 3  # too few to tell their language


@dataclass(frozen=True)
class TransducerPunctuator:
    language: str | None
    verbatim: bool
    lookahead: int = 1  # the next word may bring a better mark

    def punctuate(
        self, before: Sequence[StyledWord], words: Sequence[HeardWord], pause: int | None, turn: Turn
    ) -> list[StyledWord]:
        styled: list[StyledWord] = []
        starts_sentence = before[-1].ends_sentence if before else False
        for word, following in zip(words, [*words[1:], None], strict=True):
            text = capitalised(word.text) if starts_sentence else word.text
            mark = word.mark if following is None or following.mark_before is None else following.mark_before
            if mark == "." and following and is_abbreviation(word.text, following):
                text, mark = f"{text}.", ""
            styled.append(StyledWord(word, text, mark))
            starts_sentence = styled[-1].ends_sentence
        return styled

    def is_complete(self, words: Sequence[StyledWord], turn: Turn) -> bool:
        """It ends nearly every window with a full stop, so only a question is taken at its word."""
        return words[-1].mark.strip() == "?"

    def may_continue(self, word: HeardWord) -> bool:
        return may_be_in_number(word)

    def write(self, before: Sequence[StyledWord], segment: Sequence[StyledWord]) -> list[StyledWord]:
        if self.verbatim:
            has_digits = any(re.search(r"\d", word.text) for word in segment)
            language = self._language_of([*before, *segment]) if has_digits else ENGLISH
            return [part for word in segment for part in as_spoken(word, language)]
        has_filler = any(is_filler(word.text) for word in (*before[-1:], *segment))
        has_number = any(word.text.lower().partition("-")[0] in NUMBER_WORDS for word in segment)
        if (has_filler or has_number) and self._language_of([*before, *segment]) == ENGLISH:
            return in_digits(drop_fillers(before, segment))
        return list(segment)

    def _language_of(self, words: Sequence[StyledWord]) -> str:
        if self.language:
            return self.language
        telling = [word.text for word in words if not (is_filler(word.text) and word.mark)]
        if len(telling) < min(FEW_WORDS, len(words)):  # "Um, no." and not "Um carro."
            return ENGLISH
        return identify(" ".join(telling))


def is_abbreviation(text: str, following: HeardWord) -> bool:
    """Whether the full stop after `text` belongs to it, as in "Dr. Smith" and "e.g. this"."""
    goes_on = following.text[0].islower() and not following.spelling
    return bool(TITLE.fullmatch(text)) or (goes_on and bool(SHORT_FORM.fullmatch(text)))


def in_digits(words: Sequence[StyledWord]) -> list[StyledWord]:
    """It leaves some numbers in words. They are read as a CTC model's are: in lower case, with no hyphens."""
    parts: list[StyledWord] = []
    for word in words:
        tens, _, ones = word.text.lower().partition("-")
        if tens in NUMBER_WORDS and ones in NUMBER_WORDS:
            parts.append(StyledWord(replace(word.heard, text=tens), word.text[: len(tens) + 1]))
            parts.append(StyledWord(replace(word.heard, text=ones), word.text[len(tens) + 1 :], word.mark))
        else:
            parts.append(replace(word, heard=replace(word.heard, text=word.text.lower())))
    written: list[StyledWord] = []
    for part in write_numbers(parts):
        left_in_words = written and written[-1].text.endswith("-") and written[-1].heard.start == part.heard.start
        written.append(replace(part, text=written.pop().text + part.text) if left_in_words else part)
    return written


def as_spoken(word: StyledWord, language: str) -> list[StyledWord]:
    """In lower case, with no marks or digits. Several words that come of one share its time."""
    parts = re.findall(r"\w+(?:['’]\w+)*", in_words(word.text, language).lower())
    start, length = word.heard.start, word.heard.end - word.heard.start
    return [
        StyledWord(
            replace(word.heard, start=start + length * i // len(parts), end=start + length * (i + 1) // len(parts)),
            part,
        )
        for i, part in enumerate(parts)
    ]


def in_words(text: str, language: str) -> str:
    if not re.search(r"[\d%&+$€£]", text):
        return text
    if language == ENGLISH:
        from speechapp.text.readings import readings  # with num2words, which is slow to import

        return next(iter(readings(text)), text)
    from num2words import num2words

    def spelled(number: re.Match[str]) -> str:
        with suppress(NotImplementedError, OverflowError):  # it lacks a few of the languages
            return f" {num2words(int(number[0].replace('.', '')), lang=language)} "
        return number[0]

    return re.sub(r"\d{1,3}(?:\.\d{3})+|\d{1,15}", spelled, text)
