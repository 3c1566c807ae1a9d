"""How much text a subtitle may hold, and how fast it can be read, in each script."""

import re
from dataclasses import dataclass

from speechapp.spacing import HAN, HANGUL, KANA
from speechapp.transcript import Segment, milliseconds


@dataclass(frozen=True)
class Limits:
    line_width: int
    cps: float  # characters a second, spaces and marks among them


ALPHABETIC = Limits(42, 17)
LIMITS = {"ja": Limits(13, 7), "zh": Limits(16, 9), "ko": Limits(16, 12)}
LETTERS_PER_CHARACTER = 3  # about as many letters say as much as one Chinese, Japanese or Korean character

_CHARACTER = re.compile(f"[{HAN}{KANA}{HANGUL}]")


def east_asian_language(text: str, stated: str = "") -> str | None:
    """The key in LIMITS for the script of most of a text. Han characters alone are Chinese unless `stated` differs."""
    characters = len(_CHARACTER.findall(text))
    if not characters or LETTERS_PER_CHARACTER * characters < sum(map(str.isalpha, text)) - characters:
        return None
    if re.search(f"[{HANGUL}]", text):
        return "ko"
    return "ja" if re.search(f"[{KANA}]", text) or stated.lower().startswith("ja") else "zh"


def limits_for(text: str, language: str) -> Limits:
    return LIMITS.get(east_asian_language(text, language) or "", ALPHABETIC)


def characters_per_second(segment: Segment) -> float:
    shown = segment.subtitle or segment
    return 1000 * len(segment.text) / max(1, milliseconds(shown.end) - milliseconds(shown.start))


def is_too_fast(segment: Segment, language: str) -> bool:
    return characters_per_second(segment) > limits_for(segment.text, language).cps
