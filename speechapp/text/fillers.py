"""Leaves out sounds of hesitation such as "uh" and "um", and mends the commas and capitals around them."""

from collections.abc import Sequence
from dataclasses import replace

from speechapp.languages.codes import ENGLISH
from speechapp.languages.identification import ENGLISH_ONLY
from speechapp.languages.rules import is_english_word, is_filler, rules_of
from speechapp.text.words import DASHES, StyledWord, capitalised


def drop_fillers(before: Sequence[StyledWord], segment: Sequence[StyledWord], language: str) -> list[StyledWord]:
    """`before` is the words that came earlier, with their fillers. What is left may be nothing."""
    words = [*before, *segment]
    kept: list[StyledWord] = []
    starts_sentence, after_filler = True, False
    for index, word in enumerate(words):
        if index == len(before):
            kept = []
        is_dropped = is_filler(word.text, language) and not word.heard.spelling
        is_dropped = is_dropped and not (language == ENGLISH and _is_in_foreign_phrase(words, index))
        if not is_dropped:
            kept.append(replace(word, text=capitalised(word.text)) if starts_sentence and after_filler else word)
            starts_sentence = word.ends_sentence or (starts_sentence and word.text in DASHES)  # as in a dialogue
        elif word.ends_sentence:
            if kept and not starts_sentence:
                kept[-1] = replace(kept[-1], mark=word.mark)
            starts_sentence = True
        elif kept and kept[-1].mark == ",":
            last, *contraction = kept[-1].text.lower().split("'")
            if last in rules_of(language).no_comma_after or contraction not in ([], ["t"]):
                kept[-1] = replace(kept[-1], mark="")
        after_filler = is_dropped
    return kept


def _is_in_foreign_phrase(words: Sequence[StyledWord], index: int) -> bool:
    """In "she said, er kommt um acht" neither is a filler: each runs on into a word, with no English beside it."""
    if words[index].mark or words[index].text.lower() not in ("er", "um") or index + 1 == len(words):
        return False
    if _is_barely_english(words, index):
        return True
    following = words[index + 1].text
    opens_phrase = index == 0 or bool(words[index - 1].mark)
    if not opens_phrase and _may_be_english(words[index - 1].text):
        return False
    return not _may_be_english(following) or (following.isdigit() and not opens_phrase)


def _is_barely_english(words: Sequence[StyledWord], index: int) -> bool:
    """Whether its sentence opens with a bare "Er", and has no word that is English alone: "Er bat um Hilfe"."""
    ends = [at + 1 for at, word in enumerate(words) if word.ends_sentence]
    first, stop = max([0, *(at for at in ends if at <= index)]), min([len(words), *(at for at in ends if at > index)])
    is_english = any(word.text.lower() in ENGLISH_ONLY or word.text == "I" for word in words[first:stop])
    return words[first].text + words[first].mark == "Er" and not is_english


def _may_be_english(text: str) -> bool:
    return not text.islower() or is_filler(text) or is_english_word(text.partition("-")[0])
