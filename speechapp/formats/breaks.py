"""Where a reader expects a line or a paragraph to break, in each language."""

import re

from speechapp.languages.rules import is_abbreviation, rules_of

_CLOSERS = r"""["'”’“‘»«)\]」』）]*\s*$"""
_SENTENCE_END = re.compile(r"[.?!…。？！؟۔।]" + _CLOSERS)
_CLAUSE_END = re.compile(r"[,;:—–，、；：،؛]" + _CLOSERS)


def ends_sentence(text: str, language: str = "en", following: str = "") -> bool:
    return bool(_SENTENCE_END.search(text)) and not _is_abbreviated(text, language, following)


def break_cost(word: str, following: str, language: str) -> float:
    """How much it jars to break between two words. The end of a sentence is a gain."""
    rules, word, following = rules_of(language), word.strip(), following.strip()
    if following[0] in rules.spaced_marks:
        return 20.0
    if ends_sentence(word, language, following):
        return -1.5
    if _CLAUSE_END.search(word):
        return 1.0
    if word.lower() in rules.openers or word.lower() in rules.articles or _is_abbreviated(word, language, following):
        return 7.0
    return 3.5 if following.lower() in rules.openers else 4.5


def _is_abbreviated(text: str, language: str, following: str) -> bool:
    return text.endswith(".") and is_abbreviation(text.split()[-1][:-1], language, following)
