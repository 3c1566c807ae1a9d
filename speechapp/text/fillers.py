"""Leaves "uh" and "um" out of English text, and mends the commas and capitals around them."""

import re
from collections.abc import Sequence
from dataclasses import replace

from speechapp.text.words import StyledWord, capitalised

# "Uh-huh", "mhm" and "hmm" are answers, and stay. So does an abbreviation such as "UM" or "ER".
FILLER = re.compile(r"[Uu]h+m*|[Uu]m+|[Ee]rm*")
# A comma after one of these was there only to set the filler off: "it was the, um, red one".
NO_COMMA_AFTER = re.compile(
    r"a|an|the|my|your|our|their|and|or|but|because|if|that|of|to|in|on|at|for|from|with|about|by|as|than"
    r"|i|we|he|she|they|is|are|was|were|am|be|been|have|has|had|any|some|just|very|\w+'(s|m|re|ve|ll|d)",
    re.IGNORECASE,
)


def is_filler(text: str) -> bool:
    return bool(FILLER.fullmatch(text))


def drop_fillers(before: Sequence[StyledWord], segment: Sequence[StyledWord]) -> list[StyledWord]:
    """`before` is the words that came earlier, with their fillers. What is left may be nothing."""
    kept: list[StyledWord] = []
    starts_sentence = _next_starts_sentence(before)
    after_filler = bool(before) and _is_dropped(before[-1])
    for word in segment:
        if not _is_dropped(word):
            kept.append(replace(word, text=capitalised(word.text)) if starts_sentence and after_filler else word)
            starts_sentence = word.ends_sentence
        elif word.ends_sentence:
            if kept and not starts_sentence:
                kept[-1] = replace(kept[-1], mark=word.mark)
            starts_sentence = True
        elif kept and kept[-1].mark == "," and NO_COMMA_AFTER.fullmatch(kept[-1].text):
            kept[-1] = replace(kept[-1], mark="")
        after_filler = _is_dropped(word)
    return kept


def _is_dropped(word: StyledWord) -> bool:
    return is_filler(word.text) and not word.heard.spelling


def _next_starts_sentence(words: Sequence[StyledWord]) -> bool:
    return next((word.ends_sentence for word in reversed(words) if word.ends_sentence or not _is_dropped(word)), True)
