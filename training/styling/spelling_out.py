"""Digits and abbreviations as the words that a speaker would say, since those are all that the decoder hears."""

import re

from speechapp.text.number_grammar import CARDINALS, DECADES, ORDINALS, SCALES
from speechapp.text.numbers import MONTH

NAMES = {value: word for word, value in CARDINALS.items()} | {0: "zero"}
AS_ORDINAL = {word: ordinal for ordinal, word in ORDINALS.items()}
AS_DECADE = {NAMES[value]: decade for decade, value in DECADES.items()}
TITLES = {"Mr": "Mister", "Mrs": "Missus", "Ms": "Miss", "Dr": "Doctor", "St": "Saint", "Jr": "Junior"}
NUMBER = re.compile(r"(\$?)(\d+(?:,\d{3})*)(?:\.(\d+))?(st|nd|rd|d|th|'?s)?\b( [mb]illion| trillion)?(%?)")


def spell_out(text: str) -> str:
    text = re.sub(rf"\b({'|'.join(TITLES)})\b\.?", lambda match: TITLES[match[1]], text)
    text = re.sub(r"\b([A-HJ-Z]|(?<=\.)I|[ap](?=\.m\.)|(?<=\.)m)\.", r"\1 ", text)  # initials
    text = re.sub(r"\b(\d\d?):(\d\d)\b", lambda match: f"{match[1]} {match[2]}".removesuffix(" 00"), text)
    text = re.sub(rf"\b({MONTH.pattern}) (\d\d?)\b", r"\1 \2th", text)
    return NUMBER.sub(_spoken, text)


def cardinal(value: int) -> str:
    for name, scale in SCALES.items():
        if value >= scale:
            count, rest = divmod(value, scale)
            link = " and " if rest < 100 and value % 3 else " "  # speakers differ, so a third go without
            return f"{cardinal(count)} {name}" + (link + cardinal(rest) if rest else "")
    return NAMES.get(value) or f"{NAMES[value - value % 10]} {NAMES[value % 10]}"


def _year(value: int) -> str:
    century, rest = divmod(value, 100)
    if century == 20 and rest < 10:
        return cardinal(value)
    return f"{cardinal(century)} " + ("hundred" if rest == 0 else "oh " * (rest < 10) + cardinal(rest))


def _spoken(match: re.Match[str]) -> str:
    dollar, whole, fraction, suffix, scale, percent = (group or "" for group in match.groups())
    is_year = not dollar and whole.isdigit() and 1300 <= int(whole) < 2100
    words = (_year if is_year else cardinal)(int(whole.replace(",", ""))).split()
    if suffix:
        words[-1] = (AS_DECADE if suffix.endswith("s") else AS_ORDINAL).get(words[-1], words[-1])
    if dollar and len(fraction) == 2 and not scale:
        return f"{' '.join(words)} dollars and {cardinal(int(fraction))} cents"
    if fraction:
        words += ["point", *(NAMES[int(digit)] for digit in fraction)]
    return " ".join(words) + scale + " dollars" * bool(dollar) + " percent" * bool(percent)
