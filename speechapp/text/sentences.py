"""The sentences of a model that writes its own capitals and marks."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

from speechapp.languages.rules import is_abbreviation, may_be_abbreviation
from speechapp.text.words import HeardWord, StyledWord, capitalised

LANGUAGE_CONTEXT = 8  # words on each side of a dot, whose language says if it ends a sentence


def with_own_marks(
    before: Sequence[StyledWord], words: Sequence[HeardWord], language_of: Callable[[Sequence[StyledWord]], str | None]
) -> list[StyledWord]:
    """Mends marks and capitals at the seams of windows, and makes an abbreviation's dot a part of its word."""
    marks = [word.mark if later.mark_before is None else later.mark_before for word, later in pairwise(words)]
    styled = [*before, *(StyledWord(w, w.text, mark) for w, mark in zip(words, [*marks, words[-1].mark], strict=True))]
    first = 0  # of the sentence
    for i, word in enumerate(styled):
        if i and styled[i - 1].ends_sentence:
            first = i
            styled[i] = word = replace(word, text=capitalised(word.text))
        if len(before) <= i < len(styled) - 1 and word.mark == "." and may_be_abbreviation(word.text):
            following = styled[i + 1]
            near = styled[max(first, i - LANGUAGE_CONTEXT) : i + LANGUAGE_CONTEXT]
            # A hint's small letter is the user's, and no sign that the sentence goes on.
            next_text = capitalised(following.text) if following.heard.spelling else following.text
            if is_abbreviation(word.text, language_of(near), next_text):
                styled[i] = replace(word, text=f"{word.text}.", mark="")
    return styled[len(before) :]
