"""Chinese and Japanese put no space between words. This says where one belongs, and what counts as a word."""

import re
from collections.abc import Iterable

# Ranges for a regular expression's character class.
HAN = "\u3005-\u3007\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
KANA = "\u3041-\u30ff\u31f0-\u31ff\uff66-\uff9f"
HANGUL = "\u1100-\u11ff\u3131-\u318e\uac00-\ud7a3"
THAI = "\u0e01-\u0e5b"
UNSPACED = f"{HAN}{KANA}\u3001-\u303f\uff01-\uff65"  # with their full-width marks
OPENING_MARKS = "「『（【〈《〔［｛“‘(["

_UNSPACED = re.compile(f"[{UNSPACED}]")
_OPENING = re.escape(OPENING_MARKS)
_WORD_START = re.compile(
    rf"(?<=\S)(?=\s+\S)"
    rf"|(?<=[^\s{_OPENING}])(?=[{_OPENING}]*[{HAN}{KANA}])"
    rf"|(?<=[{UNSPACED}])(?<![{_OPENING}])(?=[{_OPENING}]*\w)"
)


def space_between(before: str, after: str) -> str:
    return "" if _UNSPACED.search(before[-2:]) and _UNSPACED.search(after[:2]) else " "


def joined(texts: Iterable[str]) -> str:
    """Sentences or lines as one text."""
    pieces: list[str] = []
    for text in texts:
        pieces += [space_between(pieces[-1], text), text] if pieces else [text]
    return "".join(pieces)


def split_words(text: str) -> list[str]:
    """Pieces that add up to the text: each word with the space before it, and each Chinese or Japanese character."""
    return _WORD_START.split(text) if text.strip() else []
