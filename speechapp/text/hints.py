"""Names and jargon: the user's list, and how its phrases sound."""

import os
import re
import unicodedata
from collections.abc import Iterable

from speechapp.errors import InvalidInputError
from speechapp.formats.text_files import read_text

MOST_HINTS = 10_000
LONGEST_HINT = 100  # characters


def read_hints(path: str | os.PathLike[str]) -> tuple[str, ...]:
    try:
        return clean_hints(read_text(path, 2 * MOST_HINTS * LONGEST_HINT).splitlines())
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
    from num2words import num2words

    phrase = re.sub(r"[0-9]{1,12}", lambda digits: f" {num2words(int(digits[0]))} ", phrase)
    phrase = phrase.translate(str.maketrans({"&": " and ", "+": " plus ", "#": " sharp "}))
    return " ".join("".join(letter if letter.isalpha() or letter == "'" else " " for letter in phrase.lower()).split())


def sounded(word: str) -> str:
    """The letters that saying a written word would give: "GPT-4" is "gptfour", and "Søren" is "soren"."""
    return as_spoken(word).casefold().translate(str.maketrans({" ": "", "ø": "o", "ł": "l", "æ": "ae"}))
