"""The ways in which a written English word may be said. The audio chooses among them."""

import itertools
import re
import unicodedata

from anyascii import anyascii
from num2words import num2words

from speechapp.languages.rules import read_table

MAX_READINGS = 24  # of one word; a date such as 12/03/1984 has about so many
MAX_CARDINAL_DIGITS = 15  # longer numbers are read out digit by digit

READINGS: dict[str, str] = read_table("english.toml")["readings"]
CURRENCIES = {"$": ("dollar", "cents"), "£": ("pound", "pence"), "€": ("euro", "cents")}
DENOMINATORS = {"2": "half", "4": "quarter"}  # the rest are ordinals
# These are said only when something follows them in the same word, and not always then.
JOINERS = {"/": "slash", ".": "dot|point", "#": "number", "-": "to|minus"}
ROMAN_NUMERALS = {
    "X" * tens + units: 10 * tens + value
    for tens in range(4)
    for value, units in enumerate(("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"))
}

_NUMBER = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?"
_FRACTION_SIGN = "[¼-¾⅐-⅞]"
_PIECE = re.compile(
    rf"(?P<money>[$£€]{_NUMBER})|(?P<ordinal>\b\d{{1,9}}(?i:st|nd|rd|th)\b)|(?P<power>[²³])"
    rf"|(?P<added_fraction>(?<=\d){_FRACTION_SIGN})|(?P<fraction>{_FRACTION_SIGN}|\b(?:1/2|1/4|3/4)\b(?!/))"
    rf"|(?P<decade>\b\d{{1,3}}0'?s\b)|(?P<number>{_NUMBER})|(?P<letters>[A-Za-z]+(?:'[A-Za-z]+)*)"
    rf"|(?P<symbol>[&%+=@°×$£€])|(?P<joiner>[/.#](?=[A-Za-z0-9])|(?<![A-Za-z-])-(?=\d))"
)


def readings(written: str) -> tuple[str, ...]:
    """Lower-case letters, apostrophes and spaces, the likeliest first. Punctuation alone has none."""
    plain = "".join(map(_plain, written))
    pieces = [_piece_readings(str(match.lastgroup), match[0]) for match in _PIECE.finditer(plain)]
    whole = (" ".join(choice) for choice in itertools.islice(itertools.product(*pieces), MAX_READINGS))
    return tuple(dict.fromkeys(filter(None, (" ".join(re.findall(r"[a-z']+", reading)) for reading in whole))))


def _plain(character: str) -> str:
    if unicodedata.category(character) in ("Mn", "Cf"):  # an accent on its own, or a soft hyphen
        return ""
    if character in "²³" or re.fullmatch(_FRACTION_SIGN, character):
        return character
    if unicodedata.category(character) == "No":  # a raised or circled digit is no part of the number beside it
        return f" {anyascii(character)} "
    return anyascii(character) if character.isalnum() or character == "’" else character


def _piece_readings(kind: str, text: str) -> list[str]:
    match kind:
        case "letters":
            options = _word(text)
        case "number":
            options = _number(text)
        case "money":
            options = _money(text[1:], *CURRENCIES[text[0]])
        case "ordinal":
            ordinal = num2words(int(text[:-2]), to="ordinal")
            options = [ordinal, f"the {ordinal}"]
        case "decade":
            options = [(num2words(int(text.rstrip("'s")), to="year") + "s").replace("tys", "ties")]
        case "fraction":
            options = [f"{link}{reading}" for link in ("", "and ") for reading in _fraction(text)]
        case "added_fraction":
            options = [f"and {reading}" for reading in _fraction(text)]
        case "power" | "symbol":
            options = READINGS[text].split("|") if text in READINGS else [f"{CURRENCIES[text][0]}s"]
        case _:
            options = ["", *JOINERS[text].split("|")]
    return list(dict.fromkeys(options))


def _word(text: str) -> list[str]:
    lower = text.lower()
    if lower in READINGS:
        return [*READINGS[lower].split("|"), lower]
    if value := ROMAN_NUMERALS.get(text):
        return [lower, num2words(value), f"the {num2words(value, to='ordinal')}"]
    return [lower]


def _number(text: str) -> list[str]:
    whole, _, decimals = text.replace(",", "").partition(".")
    if decimals:
        heads = [*_number(whole), *([""] if whole == "0" else [])]
        return [f"{head} point {tail}" for head in heads for tail in _digit_by_digit(decimals)]
    if whole == "00":  # the minutes of a time
        return ["o'clock", "", "hundred", *_digit_by_digit(whole)]
    if len(whole) > MAX_CARDINAL_DIGITS:
        return _digit_by_digit(whole)
    cardinal = num2words(int(whole))
    options = [cardinal, cardinal.replace(" and ", " "), re.sub(r"^one (?=\w)", "a ", cardinal)]
    if len(whole) in (3, 4):
        options.insert(0 if len(text) == 4 else 3, num2words(int(whole), to="year"))
    if 1 <= int(whole) <= 31:  # a day of the month
        options.append(num2words(int(whole), to="ordinal"))
    return options if "," in text else options + _digit_by_digit(whole)


def _fraction(text: str) -> list[str]:
    count, denominator = anyascii(text).strip().split("/")
    part = DENOMINATORS.get(denominator) or num2words(int(denominator), to="ordinal")
    if count != "1":
        return [f"{num2words(int(count))} {part}s"]
    return [f"{'an' if part == 'eighth' else 'a'} {part}", f"one {part}", part]


def _digit_by_digit(digits: str) -> list[str]:
    spoken = " ".join(num2words(int(digit)) for digit in digits)
    return [spoken, spoken.replace("zero", "oh")]


def _money(amount: str, unit: str, small_unit: str) -> list[str]:
    whole, _, cents = amount.partition(".")
    unit += "" if whole == "1" else "s"
    if len(cents) != 2:
        return [number + ending for ending in (f" {unit}", "") for number in _number(amount)]  # "$5 million"
    small = num2words(int(cents))
    if whole == "0":
        return [f"{small} {small_unit}"]
    endings = [unit] if cents == "00" else [f"{unit} and {small} {small_unit}", f"{unit} {small}", small]
    return [f"{number} {ending}" for number in dict.fromkeys(_number(whole)) for ending in endings]
