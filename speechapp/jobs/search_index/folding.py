"""Text without its case, accents and punctuation, and how a phrase is found in it.

A folded word keeps a hyphen wherever it had marks between letters: "Don't" is "don-t". A phrase may have a space, a
mark or nothing there. Scripts that do not put spaces between words get one around each character.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# Before each word of a transcript, so that counting them gives a word's number: it had a space before it, or none.
SPACED, JOINED = "\n", "\t"
TURN = "\r"  # where the speaker changes
MOST_INTERRUPTIONS, LONGEST_INTERRUPTION = 3, 100  # turns in a row within a phrase, and the characters of each

_ACCENTS = re.compile(r"[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "ʼ": "'"})
# Thai and Lao, Tibetan, Myanmar, Khmer, kana and Han; and Hangul, which writes a particle as part of its noun.
_UNSPACED = re.compile(
    r"[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U000323af]"
)


@lru_cache(100_000)
def fold(text: str) -> str:
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(_PLAIN_LETTERS)
    text = _UNSPACED.sub(r" \g<0> ", "".join(map(_letter_or_break, unicodedata.normalize("NFC", text))))
    return " ".join(filter(None, (re.sub("-+", "-", word).strip("-") for word in text.split())))


def _letter_or_break(character: str) -> str:
    category = unicodedata.category(character)
    if category[0] in "LNM":
        return character
    return " " if character.isspace() else "" if category == "Cf" else "-"


def fold_turns(turns: Iterable[Iterable[str]]) -> str:
    return TURN.join("".join(map(_folded_word, words)) for words in turns)


@lru_cache(100_000)
def _folded_word(word: str) -> str:
    return (SPACED if word[:1].isspace() else JOINED) + fold(word)


def phrase_pattern(phrase: str) -> re.Pattern[str]:
    """Finds a folded phrase, as whole words, in what `fold_turns` gives. Its groups are the turns that cut in."""
    any_break, no_space = f"[- {SPACED}{JOINED}{TURN}]", f"[-{JOINED}]*"
    words = (f"{any_break}*".join(no_space.join(part) for part in word.split("-")) for word in phrase.split())
    others = f"{TURN}((?:[^{TURN}]{{,{LONGEST_INTERRUPTION}}}+{TURN}){{1,{MOST_INTERRUPTIONS}}}?)"
    body, letter = f"(?:{any_break}+|{any_break}*?{others}{any_break}+)".join(words), f"[^{any_break[1:]}"
    # With its first letter in front of the look behind, the search can skip ahead to that letter.
    return re.compile(f"{body[0]}(?<!{letter}.){body[1:]}(?!{letter})")


def terms_of(folded: str) -> set[str]:
    """What an index must hold for the text, so that no phrase that is in it is missed."""
    words = set(folded.replace(JOINED, "-").split())
    return {term for word in words for term in (*word.split("-"), word.replace("-", ""))} - {""}
