"""Takes away a currency sign that no one said: once it has written a price, Parakeet makes "four thirty" "$4.30"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from speechapp.text.words import StyledWord

PRICE = re.compile(r"[$€£]([1-9]\d?)\.(\d\d)")
UNIT = " dollars"
MIN_LETTERS = 12  # of the words around, to tell how fast they are spoken


def drop_unspoken_currency(before: Sequence[StyledWord], words: Sequence[StyledWord]) -> list[StyledWord]:
    """The model's text is the same either way, but a unit in the middle of a price takes time to say."""
    others = [word.heard for word in (*before[-8:], *words) if word.text.isalpha()]
    letters = sum(len(word.text) + 1 for word in others)
    if letters < MIN_LETTERS:
        return list(words)
    per_letter = sum(word.end - word.start for word in others) / letters
    return [replace(word, text=word.text[1:]) if _is_too_brief(word, per_letter) else word for word in words]


def _is_too_brief(word: StyledWord, samples_per_letter: float) -> bool:
    if not (price := PRICE.fullmatch(word.text)) or word.heard.spelling:
        return False
    from num2words import num2words

    said = f"{num2words(int(price[1]))} {num2words(int(price[2]))} "
    return word.heard.end - word.heard.start < samples_per_letter * (len(said) + len(UNIT) * 0.75)
