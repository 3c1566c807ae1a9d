"""Names and jargon: the user's list, where its phrases may have been said, and how they are then written."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

from speechapp.errors import InvalidInputError
from speechapp.formats.text_files import read_text
from speechapp.languages.codes import ENGLISH
from speechapp.languages.rules import is_english_word
from speechapp.text.words import HeardWord, StyledWord, capitalised

MOST_HINTS = 10_000
LONGEST_HINT = 100  # characters
MIN_SIMILARITY = 0.6  # twice the letters that a hint shares with what was heard, in order, over the letters of both
SHORTLIST = 2  # hints that are tried at one place
EXTRA_WORDS = 2  # a strange word may be heard as several
CLEARLY_HEARD = 0.9  # a word's probability


def read_hints(path: str | os.PathLike[str], encoding: str | None = None) -> tuple[str, ...]:
    try:
        return clean_hints(read_text(path, 2 * MOST_HINTS * LONGEST_HINT, encoding).splitlines())
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


def clean_hints(lines: Iterable[str]) -> tuple[str, ...]:
    """Phrases with plain spaces and apostrophes, and without the quotes or commas that a list puts around them."""
    if isinstance(lines, str):
        raise InvalidInputError("hints must be a list of phrases, not one string")
    plain = (
        unicodedata.normalize("NFC", line).translate(str.maketrans("‘’ʼ“”", "'''\"\"", "\u200b")) for line in lines
    )
    phrases = tuple(dict.fromkeys(filter(None, (" ".join(line.split()).strip('",; ') for line in plain))))
    if len(phrases) > MOST_HINTS:
        raise InvalidInputError(f"{len(phrases):,} hints are more than the limit of {MOST_HINTS:,}")
    if long := [phrase for phrase in phrases if len(phrase) > LONGEST_HINT]:
        raise InvalidInputError(
            f"a hint may have {LONGEST_HINT} characters, a phrase a line: {long[0][:40]!r}... has more"
        )
    return phrases


def as_spoken(phrase: str) -> str:
    """In lower case, with no digits or marks: "GPT-4" is "gpt four"."""
    if re.search("[0-9]", phrase):
        from num2words import num2words

        phrase = re.sub(r"[0-9]{1,12}", lambda digits: f" {num2words(int(digits[0]))} ", phrase)
    phrase = phrase.translate(str.maketrans({"&": " and ", "+": " plus ", "#": " sharp "}))
    return " ".join(
        "".join(c if unicodedata.category(c)[0] in "LM" or c == "'" else " " for c in phrase.lower()).split()
    )


def letters_of(text: str) -> str:
    """The letters that saying it would give, with no accents: "GPT-4" is "gptfour", and "Søren" is "soren"."""
    spoken = as_spoken(text).casefold().translate(str.maketrans({" ": "", "ø": "o", "ł": "l", "æ": "ae"}))
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", spoken))


@dataclass(frozen=True)
class Match:
    """The words from `first` to `stop` resemble a hint."""

    phrase: str
    first: int
    stop: int
    similarity: float

    def slack(self, free_letters: int) -> float:
        """How much less likely than the words that were heard the model may find the hint, in nats.

        A long name may be heard far from its spelling and still be unlike anything else; a short one may not.
        """
        return min(24.0, 2.5 * (len(letters_of(self.phrase.removesuffix("'s"))) - free_letters))


class HintMatcher:
    """Matches by letters alone. Whether the audio bears a match out is for each model to say."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self._phrases: dict[str, str] = {}  # by their letters
        for phrase in (*phrases, *(f"{phrase}'s" for phrase in phrases if phrase[-1].isalpha())):
            self._phrases.setdefault(letters_of(phrase), phrase)
        self._phrases.pop("", None)
        self._letters = list(self._phrases)
        self._most_words = max((len(as_spoken(phrase).split()) for phrase in phrases), default=0) + EXTRA_WORDS

    def matches(self, texts: Sequence[str], min_similarity: float = 1.0) -> Iterator[Match]:
        from rapidfuzz import process
        from rapidfuzz.distance.Indel import normalized_similarity

        spoken = [letters_of(text) for text in texts]
        for first in range(len(texts)):
            for stop, heard in enumerate(accumulate(spoken[first : first + self._most_words]), first + 1):
                if heard in self._phrases:
                    yield Match(self._phrases[heard], first, stop, 1.0)
                elif min_similarity < 1:
                    for letters, similarity, _ in process.extract(
                        heard, self._letters, scorer=normalized_similarity, limit=SHORTLIST, score_cutoff=min_similarity
                    ):
                        # The model knows both "window" and "windows", so the hint "Windows" tells it nothing.
                        is_inflected = heard.startswith(letters) or letters.startswith(heard)
                        if not (is_inflected and is_english_word(heard) and is_english_word(letters)):
                            yield Match(self._phrases[letters], first, stop, similarity)

    def apply(self, words: Sequence[HeardWord], is_likely: Callable[[Match], bool] | None = None) -> list[HeardWord]:
        """The words, with hints in place of those that match exactly, or closely if `is_likely` agrees."""
        matches = self.matches([word.text for word in words], MIN_SIMILARITY if is_likely else 1.0)
        chosen: list[Match] = []
        for match in sorted(matches, key=lambda match: (-match.similarity, -len(match.phrase))):
            free = all(match.stop <= other.first or other.stop <= match.first for other in chosen)
            if free and (match.similarity == 1 or (is_likely and is_likely(match))):
                chosen.append(match)
        hinted = list(words)
        for match in sorted(chosen, key=lambda match: -match.first):
            hinted[match.first : match.stop] = _respelled(words[match.first : match.stop], match.phrase)
        return hinted


def _respelled(words: Sequence[HeardWord], phrase: str) -> list[HeardWord]:
    """The phrase in their place. Where it has another number of words, they share the time by their lengths."""
    parts, start, length = phrase.split(), words[0].start, words[-1].end - words[0].start
    if [word.text.lower() for word in words] == phrase.lower().split():  # the model's own capitals may be wanted yet
        return [replace(word, spelling=part) for word, part in zip(words, parts, strict=True)]
    edges = [start + length * done // len("".join(parts)) for done in (0, *accumulate(map(len, parts)))]
    times = [(word.start, word.end) for word in words] if len(parts) == len(words) else pairwise(edges)
    sure, language = min(word.probability for word in words), words[0].language
    hinted = [
        HeardWord(part, *span, (sure,) * len(part), part, language=language)
        for part, span in zip(parts, times, strict=True)
    ]
    hinted[0] = replace(hinted[0], mark_before=words[0].mark_before, spaced=words[0].spaced)
    last = hinted[-1].text.removesuffix(words[-1].mark) or hinted[-1].text  # "Inc." at the end of a sentence
    return [*hinted[:-1], replace(hinted[-1], text=last, mark=words[-1].mark)]


class HintSpeller:
    """Writes hinted words as the user did, unless that would only change the case of an ordinary word."""

    def __init__(self, phrases: Sequence[str]) -> None:
        self._pairs = {
            pair for phrase in phrases for pair in pairwise(word.removesuffix("'s") for word in phrase.split())
        }

    def spell(self, words: Sequence[StyledWord], language: str) -> list[StyledWord]:
        spellings = ["", *((word.heard.spelling or "").removesuffix("'s") for word in words), ""]
        spelled = list(words)
        for i, word in enumerate(words):
            if not (spelling := word.heard.spelling):
                continue
            is_in_phrase = not self._pairs.isdisjoint(pairwise(spellings[i : i + 3]))
            # With no dictionary of a language, a word that the model is sure of in lower case is an ordinary one.
            is_known = language != ENGLISH and word.text.islower() and word.heard.probability >= CLEARLY_HEARD
            if not is_in_phrase and word.text.lower() == spelling.lower() and (is_known or is_english_word(spelling)):
                spelled[i] = replace(word, heard=replace(word.heard, spelling=None))
            elif not (i == 0 and word.text == capitalised(spelling)):  # "tachycardia" may start a sentence
                spelled[i] = replace(word, text=spelling.removesuffix(word.mark) or spelling)
        return spelled
