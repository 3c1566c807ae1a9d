"""Whisper writes Chinese now in simplified characters and now in traditional ones, and often with Western marks."""

import functools
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import Any

from speechapp.text.words import HeardWord

FULL_WIDTH = str.maketrans(",.?!:;", "，。？！：；", " ")


def in_one_script(words: Sequence[HeardWord], traditional: bool) -> list[HeardWord]:
    """The whole text is converted at once, since a character's other form may depend on its neighbours."""
    text, convert = "".join(word.text for word in words), converter(traditional).convert
    converted, edges = convert(text), pairwise([0, *accumulate(len(word.text) for word in words)])
    texts = [
        converted[start:stop] if len(converted) == len(text) else convert(text[start:stop]) for start, stop in edges
    ]
    return [
        replace(word, text=text, mark=word.mark if text[-1].isascii() else word.mark.translate(FULL_WIDTH))
        for word, text in zip(words, texts, strict=True)
    ]


@functools.cache
def converter(traditional: bool) -> Any:
    from opencc import OpenCC

    return OpenCC("s2tw" if traditional else "t2s")
