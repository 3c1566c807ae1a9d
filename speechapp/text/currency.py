"""Takes away a currency sign that no one said: once it has written a price, Parakeet makes "four thirty" "$4.30"."""

import re
from collections.abc import Sequence
from dataclasses import replace

from speechapp.text.words import StyledWord

PRICE = re.compile(r"[$€£]([1-9]\d?)\.(\d\d)")
# Lengths are in letters, at the pace of the words around. In talk, a number takes about as long as its letters.
MIN_UNIT_LETTERS = 4  # half of " dollars"
FINAL_LENGTHENING = 5  # before a mark. In synthetic speech there, four prices with no unit were 6 to 12 over
MIN_LETTERS = 20  # of the words around, to tell how fast they are spoken


def drop_unspoken_currency(before: Sequence[StyledWord], words: Sequence[StyledWord]) -> list[StyledWord]:
    """The model's text is the same either way, but a unit in the middle of a price takes time to say."""
    others = [word.heard for word in (*before[-8:], *words) if word.text.isalpha()]
    letters = sum(len(word.text) + 1 for word in others)
    if letters < MIN_LETTERS:
        return list(words)
    per_letter = sum(word.end - word.start for word in others) / letters
    signs, written = {word.text[:1] for word in before}, []
    for word in words:
        is_copied = word.text[:1] in signs and _is_too_brief(word, per_letter)
        written.append(replace(word, text=word.text[1:]) if is_copied else word)
        signs.add(word.text[:1])
    return written


def _is_too_brief(word: StyledWord, samples_per_letter: float) -> bool:
    if not (price := PRICE.fullmatch(word.text)) or word.heard.spelling:
        return False
    from num2words import num2words

    said = f"{num2words(int(price[1]))} {num2words(int(price[2]))} "
    letters = len(said) + MIN_UNIT_LETTERS + (FINAL_LENGTHENING if word.mark else 0)
    return word.heard.end - word.heard.start < letters * samples_per_letter
