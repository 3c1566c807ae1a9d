"""A clean read: English without its stutters, false starts and repeated words. It only removes.

A repeat may be meant ("had had", "very very", "Bora Bora"), so only one that starts with a listed function word goes.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from speechapp.formats.cue_edits import with_new_words
from speechapp.languages.codes import ENGLISH, EUROPEAN
from speechapp.languages.identification import identify_in_context
from speechapp.languages.rules import is_english_word, read_table
from speechapp.text.fillers import drop_fillers
from speechapp.text.numbers import NUMBER_WORDS
from speechapp.text.words import DASHES, HeardWord, StyledWord, capitalised
from speechapp.transcript import Segment, Word

MAX_REPEATED_WORDS = 5
_LISTS = {name: frozenset(words.split()) for name, words in read_table("english.toml")["clean"].items()}


def clean(segments: Iterable[Segment], language: str | None = None) -> list[Segment]:
    """Finished segments, less their fillers too. `language` is the transcript's, for those that have none."""
    changes = []
    for segment in segments:
        spoken = segment.language or identify_in_context(segment.text, {*EUROPEAN, language or ENGLISH}, language, None)
        words = drop_fillers((), [_styled(*each) for each in enumerate(segment.words)], spoken or ENGLISH)
        written = tuple(_written(word, segment.words) for word in drop_disfluencies(words, spoken or ENGLISH))
        changes.append((segment, written))
    return with_new_words(changes)


def drop_disfluencies(words: Sequence[StyledWord], language: str) -> list[StyledWord]:
    if language != ENGLISH:
        return list(words)
    kept, index = [_without_stammer(word) for word in words], 0
    while index < len(kept) - 1:
        if count := _abandoned(kept, index):
            first = kept[index]
            del kept[index : index + count]
            if first.text[:1].isupper() and (
                index == 0 or kept[index - 1].ends_sentence or kept[index - 1].text in DASHES
            ):
                kept[index] = replace(kept[index], text=capitalised(kept[index].text))
            index = max(0, index - MAX_REPEATED_WORDS)  # "I wen- I went" leaves "I I went"
        else:
            index += 1
    return kept


def _abandoned(words: Sequence[StyledWord], index: int) -> int:
    """How many words from `index` on the speaker gave up or said again."""
    near = words[index : index + 2 * MAX_REPEATED_WORDS]
    texts = [_plain(word.text) for word in near]
    is_opening = index == 0 or bool(words[index - 1].mark) or words[index - 1].text in DASHES
    previous = "" if is_opening else _plain(words[index - 1].text)
    is_name = near[0].heard.spelling or (near[0].text[:1].isupper() and not is_opening and _stem(texts[0]) != "i")
    if near[0].mark not in ("", ",") or is_name:
        return 0
    if _is_fragment(near[0].text, texts[1], previous):
        return 1
    if _stem(texts[0]) not in _LISTS["function_words"] or previous in _LISTS["before_letters"] | {"word"}:
        return 0
    if texts[0] in (texts[1], _stem(texts[1])):
        is_other_word = near[1].text[:1].isupper() and _stem(texts[1]) != "i"  # "a A grade", "the The Times"
        is_spelling = texts[0] == "a" and any(re.fullmatch("[b-hj-z]", text) for text in (previous, *texts[2:3]))
        return int(not (is_other_word or is_spelling or _may_be_meant(words, index, previous)))
    for count in range(2, min(MAX_REPEATED_WORDS, len(near) - 1) + 1):
        last = near[count - 1]
        if last.mark not in ("", ",") or re.search(r"\d", last.text) or texts[count - 1] in NUMBER_WORDS:
            break
        if texts[:count] == texts[count : 2 * count]:  # but not "on and on", "if you go, you go", "I know, I know."
            is_chain = previous == texts[count - 1] or texts[1:count] in (["and"], ["or"])
            is_chain |= count == 2 and texts[0] == "and" and _stem(texts[1]) not in _LISTS["function_words"]
            is_opened = previous in _LISTS["strand"] or (last.mark and previous in _LISTS["open_a_clause"])
            is_clause = is_opened and last.text not in _LISTS["unfinished"]
            return count * (not (is_chain or is_clause or near[2 * count - 1].ends_sentence))
        is_cut_short = last.text.endswith(DASHES) or last.text in _LISTS["unfinished"]
        if is_cut_short and texts[count] == texts[0] and _LISTS["function_words"].issuperset(map(_stem, texts[:count])):
            return count  # "it's a, it's the best"
    return 0


def _may_be_meant(words: Sequence[StyledWord], index: int, previous: str) -> bool:
    """Whether the first of two like words may end a clause, and the second start the next."""
    text, after = _plain(words[index].text), [_plain(word.text) for word in words[index + 2 : index + 3]]
    if text in _LISTS["stranded"]:  # "what it is is", "who did you talk to to get it"
        clause = takewhile(lambda word: not word.mark, reversed(words[max(0, index - 6) : index]))
        if any(_plain(word.text) in _LISTS["strand"] for word in list(clause)[1:]):
            return True
    if words[index].mark and text in _LISTS["auxiliaries"]:  # "it is, is it?"
        return bool(previous) and not _LISTS["subjects"].isdisjoint(after)
    if previous in _LISTS["auxiliaries"] and text + words[index].mark in (
        "i,",
        "so",
    ):  # "so am I, I think", "was so so"
        return True
    return text in _LISTS["may_repeat"] and previous not in _LISTS["before_stutter"] | {""}


def _is_fragment(written: str, following: str, previous: str) -> bool:
    """Whether it is the start of a word that was broken off: "m my", "st stomach", "wen- I went"."""
    text = _plain(written)
    if not (text.isascii() and text.isalpha()) or text in NUMBER_WORDS:
        return False
    starts_next = following.startswith(text) and following != text
    if written.endswith(DASHES):
        return starts_next or not (is_english_word(text) or following in ("and", "or", "to"))  # "pre- and post-"
    is_letter_or_unit = previous in _LISTS["before_letters"] | NUMBER_WORDS or re.search(r"^[b-hj-z]$|\d", previous)
    if not starts_next or is_english_word(text) or is_letter_or_unit:
        return False
    return _stem(following) in _LISTS["function_words"] or (written.islower() and not re.search("[aeiouy]", text))


def _without_stammer(word: StyledWord) -> StyledWord:
    """As in "th-the" and "I-I"."""
    *starts, last = word.text.split("-")
    is_function_word = _stem(_plain(last)) in _LISTS["function_words"] - {"so", "go", "can"}
    if starts and is_function_word and all(start and _plain(last).startswith(start.lower()) for start in starts):
        return replace(word, text=capitalised(last) if starts[0].istitle() else last)
    return word


def _plain(text: str) -> str:
    return text.lower().replace("’", "'").rstrip("".join(DASHES))


def _stem(text: str) -> str:
    return re.sub(r"'(s|m|re|ve|ll|d)$", "", text)


def _styled(index: int, word: Word) -> StyledWord:
    """Its place in the segment stands in for its times."""
    written = word.word.lstrip(" ")
    text = written.rstrip(",.?!:;…\n")
    return StyledWord(HeardWord(text, index, index, (), spaced=written != word.word), text, written[len(text) :])


def _written(word: StyledWord, words: Sequence[Word]) -> Word:
    original = words[word.heard.start]
    space = original.word.removesuffix(original.word.lstrip(" "))
    return replace(original, word=space + word.text + word.mark)
