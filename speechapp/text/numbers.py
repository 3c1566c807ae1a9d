"""Spoken numbers as digits. A run of number words is written whole or not at all, so what is in doubt stays words."""

import re
from collections.abc import Iterator, Sequence

from speechapp.text import number_grammar as grammar
from speechapp.text.words import HeardWord, StyledWord

SMALLEST_IN_DIGITS = 10  # as in most style guides; it also keeps "no one" and "one of them" whole
NUMBER_WORDS = {"zero", *grammar.CARDINALS, *grammar.ORDINALS, *grammar.DECADES}
LARGE_SCALES = ("million", "billion", "trillion")  # these stay words after digits: "2.5 million"
CURRENCIES = {"dollar": "$", "dollars": "$", "euro": "€", "euros": "€"}  # pounds may be a weight
MONTH = re.compile("January|February|March|April|May|June|July|August|September|October|November|December")
# Digits would spoil the number before one of these: "ten o'clock", "eleven twelfths", "twelve and a half".
KEEPS_WORDS = re.compile(r"(o'clock|thirds|[a-z]+(?<!mon)ths|and a (half|quarter)|and (two thirds|three quarters))\b")
# And after one of these: "half past ten", "point five percent", "two and twenty", "three, seventeen".
KEEPS_WORDS_AFTER = re.compile(rf"\b((?<!the )past|quarter to|point|({'|'.join(grammar.ONES)})(,| and))$")
# A breath within a number may get a comma: "one thousand, two hundred", "twelve dollars, and fifty cents".
COMMA_WITHIN = re.compile(r"(thousand|\w+illion), \w+ hundred\b|(dollar|euro)s?, and (\w+ ){1,2}cents?\b")


def write_numbers(words: Sequence[StyledWord]) -> list[StyledWord]:
    """Each number becomes one word, which lasts from the start of its first spoken word to the end of its last."""
    written: list[StyledWord] = []
    done = 0
    for start, stop in _runs(words):
        preceding = " ".join(word.heard.text + word.mark for word in words[max(done, start - 2) : start])
        if start >= done and not KEEPS_WORDS_AFTER.search(preceding) and (found := _read(words, start, stop)):
            text, stop = found
            written += [*words[done:start], _merged(words[start:stop], text)]
            done = stop
    return [*written, *words[done:]]


def may_be_in_number(word: HeardWord) -> bool:
    """A segment had better not close after such a word, since the next may belong with it."""
    return word.text in grammar.CARDINALS or word.text in CURRENCIES


def _said(words: Sequence[StyledWord], start: int, count: int) -> list[str]:
    """Up to `count` words from `start` that go on the phrase before them, with no mark or hint in between."""
    said = []
    for i in range(start, min(start + count, len(words))):
        around = " ".join(word.heard.text + word.mark for word in words[i - 1 : i + 4])
        if words[i].heard.spelling or (words[i - 1].mark and not COMMA_WITHIN.match(around)):
            break
        said.append(words[i].heard.text)
    return said


def _runs(words: Sequence[StyledWord]) -> Iterator[tuple[int, int]]:
    """The start and stop of each longest run of words that may be parts of one number."""
    start = 0
    while start < len(words):
        stop = start + 1
        if words[start].heard.text in (*NUMBER_WORDS, *grammar.OH) and not words[start].heard.spelling:
            while _goes_on(words[stop - 1].heard.text, _said(words, stop, 2)):
                stop += 1
            yield start, stop
        start = stop


def _goes_on(last: str, following: Sequence[str]) -> bool:
    if not following or last in grammar.ORDINALS or last in grammar.DECADES:
        return False
    word, after = [*following, ""][:2]
    if word == "and":
        return last in grammar.SCALES and after in NUMBER_WORDS
    if word == "point":
        return after in NUMBER_WORDS or after in grammar.OH
    return word in NUMBER_WORDS or word in grammar.OH


def _read(words: Sequence[StyledWord], start: int, stop: int) -> tuple[str, int] | None:
    """The written form of a run, and where it stops once its unit is taken in."""
    run = [word.heard.text for word in words[start:stop]]
    following = _said(words, stop, 6)
    if KEEPS_WORDS.match(" ".join(following)):
        return None
    if run[-1] in grammar.ORDINALS:
        # The decoder's capital tells the months from the verbs in "you may first ask".
        after_month = start > 0 and not words[start - 1].mark and bool(MONTH.fullmatch(words[start - 1].text))
        text = _ordinal(run, after_month)
    elif run[-1] in grammar.DECADES:
        century = grammar.year([*run[:-1], "ten"]) if len(run) == 2 else None
        text = f"{century - 10 + grammar.DECADES[run[-1]]}s" if century else None
    elif (amount := _amount(run)) and (with_unit := _with_unit(amount, following)):
        return with_unit[0], stop + with_unit[1]
    elif amount:
        text = None if amount.isdigit() and int(amount) < SMALLEST_IN_DIGITS else amount
    else:
        text = str(year) if (year := grammar.year(run)) else None
    return (text, stop) if text else None


def _ordinal(run: Sequence[str], after_month: bool) -> str | None:
    """Days of the month, and those of two words or more. "A thirty second delay" is neither."""
    value = grammar.ordinal(run)
    if value is None or not (value <= 31 if after_month else len(run) > 1 and run[-1] != "second" and value % 10):
        return None
    suffix = "th" if value % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(value % 10, "th")
    return f"{value}{suffix}"


def _amount(run: Sequence[str]) -> str | None:
    if run[-1] in LARGE_SCALES and not any(word in LARGE_SCALES for word in run[:-1]) and len(run) > 1:
        count = _amount(run[:-1])
        return count and f"{count} {run[-1]}"
    value = 0 if list(run) == ["zero"] else grammar.cardinal(run)
    if value is None:
        return grammar.decimal(run)
    return f"{value:,}" if value >= 10_000 else str(value)  # four digits may be a year


def _with_unit(amount: str, following: Sequence[str]) -> tuple[str, int] | None:
    """The amount with its sign, and how many of the following words that stands for."""
    match following:
        case ["percent", *_]:
            return f"{amount}%", 1
        case ["per", "cent", *_]:
            return f"{amount}%", 2
        case [unit, *rest] if unit in CURRENCIES:
            at = next((i for i, word in enumerate(rest) if word in ("cent", "cents")), 0)
            cents = grammar.cardinal(rest[rest[0] == "and" : at], below=100) if at else None
            if cents and amount.replace(",", "").isdigit():
                return f"{CURRENCIES[unit]}{amount}.{cents:02}", at + 2
            return f"{CURRENCIES[unit]}{amount}", 1
    return None


def _merged(words: Sequence[StyledWord], text: str) -> StyledWord:
    heard = [word.heard for word in words]
    probabilities = tuple(probability for word in heard for probability in word.letter_probabilities)
    whole = HeardWord("".join(word.text for word in heard), heard[0].start, heard[-1].end, probabilities)
    return StyledWord(whole, text, words[-1].mark)
