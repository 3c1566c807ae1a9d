"""Each language's rules, which rules.toml holds and explains, and what they say of a word."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from speechapp.languages.codes import ENGLISH, short_code

_INITIALS = re.compile(r"[^\W\d_](\.[^\W\d_]{1,2})*")  # "J", "p.m" and "Ph.D" have this shape, less their last dot


@dataclass(frozen=True)
class Rules:
    titles: frozenset[str] = frozenset()
    abbreviations: frozenset[str] = frozenset()
    dotted_ordinals: bool = False
    openers: frozenset[str] = frozenset()
    articles: frozenset[str] = frozenset()
    sentence_starters: frozenset[str] = frozenset()
    spaced_marks: frozenset[str] = frozenset()
    fillers: str = "(?!)"
    no_comma_after: frozenset[str] = frozenset()


@cache
def rules_of(language: str) -> Rules:
    table = read_table("rules.toml").get(short_code(language), {})
    lists = {name: frozenset(words.split()) for name, words in table.items() if name != "fillers" and words is not True}
    return Rules(**table | lists)


def is_filler(word: str, language: str = ENGLISH) -> bool:
    return bool(re.fullmatch(rules_of(language).fillers, word))


def is_english_word(word: str) -> bool:
    """Whether English writes it in lower case: "Will" and "didn't" are such words, and "London" is not."""
    word = word.lower().replace("’", "'")
    return word in ("can't", "won't") or re.sub(r"(n't|'(s|m|re|ve|ll|d))$", "", word) in _english_words()


def is_abbreviation(word: str, language: str | None, following: str = "") -> bool:
    """Whether a dot after the word is its own, and ends no sentence. The following word, if known, settles doubts."""
    rules, word, following = rules_of(language or ENGLISH), re.sub(r"^\W+", "", word), following.strip(" .,?!")
    if word in rules.titles or word[:1].lower() + word[1:] in rules.titles:
        return True
    if following[:1].islower():
        return word in rules.abbreviations or word.isdigit() or bool(_INITIALS.fullmatch(word))
    is_ordinal = (rules.dotted_ordinals or language is None) and word.isdigit() and len(word) <= 2
    is_initial = word.isupper() and word != "I" and bool(_INITIALS.fullmatch(word))
    # A word that is no name has its capital because a sentence starts: "plan B. Then", "es waren 3. Die".
    if not (is_ordinal or is_initial) or (language in (ENGLISH, None) and is_english_word(following)):
        return False
    return following.lower() not in rules.openers | rules.articles | rules.sentence_starters


def may_be_abbreviation(word: str) -> bool:
    """In any language, and whatever follows."""
    return any(is_abbreviation(word, language, "a") for language in read_table("rules.toml"))


@cache
def read_table(name: str) -> dict[str, Any]:
    return tomllib.loads(files("speechapp.languages").joinpath(name).read_text(encoding="utf-8"))


@cache
def _english_words() -> frozenset[str]:
    return frozenset(files("speechapp.languages").joinpath("english_words.txt").read_text(encoding="utf-8").split())
