"""The value of a run of English number words. Each reader takes the whole run, or gives None."""

from collections.abc import Sequence


def _counted(words: str, values: range) -> dict[str, int]:
    return dict(zip(words.split(), values, strict=True))


ONES = _counted("one two three four five six seven eight nine", range(1, 10))
TEENS = _counted("ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen", range(10, 20))
TENS = _counted("twenty thirty forty fifty sixty seventy eighty ninety", range(20, 100, 10))
DECADES = _counted("twenties thirties forties fifties sixties seventies eighties nineties", range(20, 100, 10))
SCALES = {"trillion": 10**12, "billion": 10**9, "million": 10**6, "thousand": 1000, "hundred": 100}
OH = ("oh", "o")
DIGITS = ONES | dict.fromkeys(("zero", *OH), 0)
CARDINALS = ONES | TEENS | TENS | SCALES

_IRREGULAR = {"one": "first", "two": "second", "three": "third", "five": "fifth", "eight": "eighth"}
_IRREGULAR |= {"nine": "ninth", "twelve": "twelfth"} | {word: f"{word[:-1]}ieth" for word in TENS}
ORDINALS = {_IRREGULAR.get(word, f"{word}th"): word for word in CARDINALS}  # "fifth": "five"


def cardinal(words: Sequence[str], below: int = 10**15) -> int | None:
    """As in "two hundred and five" or "fifteen hundred"."""
    match words:
        case [word] if word in CARDINALS and word not in SCALES:
            return CARDINALS[word] if CARDINALS[word] < below else None
        case [tens, ones] if tens in TENS and ones in ONES:
            return TENS[tens] + ONES[ones]
    name = next((name for name in SCALES if name in words), None)
    if name is None:
        return None
    scale, at = SCALES[name], words.index(name)
    count, rest = cardinal(words[:at], min(scale, 1000)), words[at + 1 :]
    remainder = cardinal(rest[1:] if rest[0] == "and" else rest, scale) if rest else 0
    if count is None or remainder is None or count * scale >= below:
        return None
    return count * scale + remainder


def ordinal(words: Sequence[str]) -> int | None:
    """As in "twenty third"."""
    return cardinal([*words[:-1], ORDINALS[words[-1]]]) if words[-1] in ORDINALS else None


def year(words: Sequence[str]) -> int | None:
    """As in "nineteen eighty four" or "eighteen oh three". Before 1300 it could as well be a time of day."""
    century = cardinal(words[:1])
    if century is None or not 13 <= century <= 20:
        return None
    if len(words) == 3 and words[1] in OH and words[2] in ONES:
        return 100 * century + ONES[words[2]]
    rest = cardinal(words[1:], below=100)
    return 100 * century + rest if rest is not None and rest >= 10 else None


def decimal(words: Sequence[str]) -> str | None:
    """As in "three point one four", with its digits just as they were said."""
    if "point" not in words:
        return None
    at = words.index("point")
    whole = 0 if list(words[:at]) == ["zero"] else cardinal(words[:at])
    fraction = words[at + 1 :]
    if whole is None or not fraction or not all(word in DIGITS for word in fraction):
        return None
    return f"{whole:,}." + "".join(str(DIGITS[word]) for word in fraction)
