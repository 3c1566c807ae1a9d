"""English numbers as digits. A run of number words is written whole or not at all, so what is in doubt stays words.

text2num is not used because it changes values: it reads "between two hundred and three hundred" as 203 and 100.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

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
_SMALL = f"({'|'.join(grammar.ONES | grammar.TEENS | grammar.TENS)})"
_RANGE = rf"{_SMALL} (to|or)|between {_SMALL} and|\w+(teen|ty)(?= \w+(teen|ty) )"  # the last: "forty, fifty thousand"
SHARED_SCALE = re.compile(rf"\b({_RANGE})( {_SMALL})+ (hundred|thousand)\b")
# Before one of these, two numbers are a rough amount and no year: "fifteen twenty minutes".
COUNTED = re.compile(
    r"(second|minute|hour|day|week|month|year|time|dollar|euro|buck|pound|kilo|mile|meter|metre|degree)s"
    r"|people|percent|feet|vision"
)
# After one of these, a few digits are a code and no count: "my PIN is one two three four".
CODE_WORDS = {"number", "code", "postcode", "zip", "pin", "extension", "phone", "call", "dial", "digits"}
MIN_CODE_DIGITS, MIN_DIGITS_AFTER_CODE_WORD = 5, 4
REPEATS = {"double": 2, "triple": 3}


def write_numbers(words: Sequence[StyledWord]) -> list[StyledWord]:
    """Each number becomes one word, which lasts from the start of its first spoken word to the end of its last."""
    parts = [part for word in words for part in _split_at_hyphens(word)]
    written: list[StyledWord] = []
    for part in _match_ranges(_write_amounts(_write_codes(parts))):
        was_split = written and written[-1].text.endswith("-") and written[-1].heard.start == part.heard.start
        written.append(replace(part, text=written.pop().text + part.text) if was_split else part)
    return written


def may_be_in_number(word: HeardWord) -> bool:
    """A segment had better not close after such a word, since the next may belong with it."""
    return word.text in grammar.CARDINALS or word.text in CURRENCIES


def follows_code_word(words: Sequence[StyledWord], index: int) -> bool:
    near = [word.text.lower() for word in words[max(0, index - 3) : index]]
    while near and near[-1] in ("is", "was", "are", "me", "us", "on", "at"):
        near.pop()
    return bool(near) and near[-1].removesuffix("'s") in CODE_WORDS


def _split_at_hyphens(word: StyledWord) -> list[StyledWord]:
    """From here on, a heard word's text is in lower case, and is one number word at most."""
    *heads, last = pieces = word.text.split("-")
    if not all(piece.lower() in NUMBER_WORDS or piece in grammar.OH for piece in pieces):
        heads, last = [], word.text
    parts = [*((f"{head}-", "") for head in heads), (last, word.mark)]
    return [StyledWord(replace(word.heard, text=text.lower().rstrip("-")), text, mark) for text, mark in parts]


def _write_codes(words: Sequence[StyledWord]) -> list[StyledWord]:
    """Telephone numbers and the like, which are said a digit at a time."""
    texts = [*(word.heard.text for word in words), "", ""]

    def digits_of(i: int) -> str:
        is_exclamation = (texts[i], words[i].mark) == ("oh", ",") and texts[i - 1] not in grammar.DIGITS
        if words[i].heard.spelling or is_exclamation:
            return ""
        if texts[i] in REPEATS and texts[i + 1] in grammar.DIGITS:
            return str(grammar.DIGITS[texts[i + 1]]) * (REPEATS[texts[i]] - 1)
        return str(grammar.DIGITS.get(texts[i], ""))

    written: list[StyledWord] = []
    for is_digit, indices in groupby(range(len(words)), lambda i: bool(digits_of(i))):
        run = list(indices)
        digits = "".join(map(digits_of, run))
        breaks = [i + 1 for i in run[:-1] if words[i].mark]
        groups = [range(*edges) for edges in zip([run[0], *breaks], [*breaks, run[-1] + 1], strict=True)]
        is_count = digits in "0123456789" or digits in "9876543210" or len(groups) == len(run)
        is_announced = follows_code_word(words, run[0]) or texts[run[0] - 1].isdigit()
        is_code = len(digits) >= MIN_DIGITS_AFTER_CODE_WORD if is_announced else len(digits) >= MIN_CODE_DIGITS
        is_part = not {texts[run[0] - 1], texts[run[-1] + 1]}.isdisjoint({"point", *NUMBER_WORDS})
        if not (is_digit and is_code) or is_part or (is_count and not is_announced):
            written += words[run[0] : run[-1] + 1]
            continue
        for group in groups if len(digits) > 6 and min(map(len, groups)) > 1 else [run]:
            written.append(_merged([words[i] for i in group], "".join(map(digits_of, group))))
    return written


def _match_ranges(words: list[StyledWord]) -> list[StyledWord]:
    """Both ends of a range in one style: "1 to 10", where "one" alone would stay a word."""
    texts = [*(word.text.lower() for word in words), "", "", ""]
    for i in range(len(words) - 2):
        other = i + 3 if texts[i + 1 : i + 3] == ["out", "of"] else i + 2
        is_link = texts[i + 1] in ("to", "or", "through") or (texts[i - 1], texts[i + 1]) == ("between", "and")
        if (is_link or other == i + 3) and not words[i].mark:
            for small, large in ((i, other), (other, i)):
                is_pronoun = texts[small] == "one" and (
                    texts[small - 1] in ("no", "the", "this", "that") or texts[small + 1] in ("of", "another")
                )
                is_alone = {texts[small - 1].rstrip("-"), texts[small + 1]}.isdisjoint(NUMBER_WORDS)
                is_small = texts[small] in ("zero", *grammar.ONES) and not words[small].heard.spelling
                if is_small and is_alone and not is_pronoun and re.fullmatch(r"[$€£]?[\d.,]+(%| \w+)?", texts[large]):
                    words[small] = replace(words[small], text=str(grammar.DIGITS[texts[small]]))
    return words


def _write_amounts(words: Sequence[StyledWord]) -> list[StyledWord]:
    written: list[StyledWord] = []
    done = 0
    for start, stop in _runs(words):
        preceding = " ".join(word.heard.text + word.mark for word in words[max(done, start - 2) : start])
        is_between = " ".join(word.heard.text for word in words[max(0, start - 3) : start]).startswith("between ")
        keeps_words = (KEEPS_WORDS_AFTER.search(preceding) and not is_between) or _shares_scale(words, start, stop)
        if start >= done and not keeps_words and (found := _read(words, start, stop)):
            text, stop = found
            written += [*words[done:start], _merged(words[start:stop], text)]
            done = stop
    return [*written, *words[done:]]


def _shares_scale(words: Sequence[StyledWord], start: int, stop: int) -> bool:
    """Whether the run is either end of a range such as "twenty to thirty thousand", which is not "20 to 30,000"."""
    said = " ".join(word.heard.text for word in words[max(0, start - 2) : stop + 4])
    return bool(SHARED_SCALE.search(said))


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
        is_time = start > 0 and words[start - 1].heard.text == "at"
        is_year = not (is_time or (following and COUNTED.fullmatch(following[0])))
        text = str(year) if is_year and (year := grammar.year(run)) else None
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
            if not rest or rest[0] not in grammar.CARDINALS:  # "five dollars fifty" is not "$5 50"
                return f"{CURRENCIES[unit]}{amount}", 1
    return None


def _merged(words: Sequence[StyledWord], text: str) -> StyledWord:
    heard = [word.heard for word in words]
    probabilities = tuple(probability for word in heard for probability in word.letter_probabilities)
    whole = replace(heard[0], text=text, end=heard[-1].end, letter_probabilities=probabilities)
    return StyledWord(whole, text, words[-1].mark)
