"""Breaks a cue's text into lines. A token is what no line breaks within, with any space that comes before it."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from speechapp.formats.breaks import break_cost
from speechapp.formats.reading_speed import east_asian_language
from speechapp.spacing import OPENING_MARKS, THAI, UNSPACED

UNEVEN_COST = 8.0  # of two lines that differ by a whole line's width, on the scale of `break_cost`

_NEVER_FIRST = "、。，．：；？！）」』】〉》〕］｝”’…・ー々ぁぃぅぇぉっゃゅょァィゥェォッャュョ,.:;?!)]%"
_AFTER_MARK = re.compile("(?<=[、。，．：；？！])")
_UNSPACED = re.compile(f"[{UNSPACED}{THAI}]")
_THAI = re.compile(f"[{THAI}]")


def line_tokens(text: str, language: str, width: int) -> list[str]:
    """The words, or the phrases of a script with no spaces. `text` has single spaces. No token exceeds a line."""
    words = re.findall(" ?[^ ]+", text)
    if _UNSPACED.search(text):
        parse = _phrase_parser("th" if _THAI.search(text) else east_asian_language(text, language) or "zh")
        words = [phrase for word in words for phrase in _phrases(word, parse)]
    return [piece for word in words for piece in _pieces(word, width)]


@cache
def _phrase_parser(language: str) -> Callable[[str], list[str]]:
    import budoux

    load = {"ja": budoux.load_default_japanese_parser, "th": budoux.load_default_thai_parser}
    return load.get(language, budoux.load_default_simplified_chinese_parser)().parse


def _phrases(word: str, parse: Callable[[str], list[str]]) -> list[str]:
    ends = {*itertools.accumulate(map(len, parse(word))), *(mark.start() for mark in _AFTER_MARK.finditer(word))}
    cuts = [at for at in sorted(ends) if _may_break(word, at) and _UNSPACED.search(word[at - 1 : at + 1])]
    return [word[first:stop] for first, stop in itertools.pairwise([0, *cuts, len(word)])]


def _pieces(word: str, width: int) -> Iterator[str]:
    while len(word) > (full := width + word.startswith(" ")):
        cut = next((at for at in range(full, max(0, full - 4), -1) if _may_break(word, at)), full)
        yield word[:cut]
        word = word[cut:]
    yield word


def _may_break(word: str, at: int) -> bool:
    if at == len(word) or word[at - 1] in f" {OPENING_MARKS}":
        return False
    return word[at] not in _NEVER_FIRST and not unicodedata.category(word[at]).startswith("M")


def wrap(tokens: Sequence[str], width: int) -> list[str]:
    """Fill each line before the next."""
    lines: list[str] = []
    for token in tokens:
        if lines and len(lines[-1]) + len(token) <= width:
            lines[-1] += token
        else:
            lines.append(token.lstrip(" "))
    return lines


def break_lines(tokens: Sequence[str], width: int, max_lines: int, language: str) -> str:
    """As few lines as will do, of nearly equal length. Two lines break at a mark where one is near the middle."""
    count = len(wrap(tokens, width))
    if count > max_lines:  # a label and one word, which are always kept together
        return _line(tokens) if max_lines == 1 else f"{_line(tokens[:-1])}\n{_line(tokens[-1:])}"
    choices = []
    for cut in range(1, len(tokens)) if count == 2 else ():
        top, rest = _line(tokens[:cut]), _line(tokens[cut:])
        if max(len(top), len(rest)) <= width:
            uneven = UNEVEN_COST * abs(len(top) - len(rest)) / width
            choices.append((break_cost(tokens[cut - 1], tokens[cut], language) + uneven, f"{top}\n{rest}"))
    if choices:
        return min(choices)[1]
    narrowest = min(width, len(_line(tokens)) // max(1, count))
    tries = (wrap(tokens, narrower) for narrower in range(narrowest, width + 1))
    return "\n".join(next(lines for lines in tries if len(lines) <= count))


def _line(tokens: Sequence[str]) -> str:
    return "".join(tokens).lstrip(" ")
