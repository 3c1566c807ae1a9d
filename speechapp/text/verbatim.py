"""Written words back as they were said: in lower case, with no marks, and with numbers in words."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from speechapp.languages.codes import ENGLISH
from speechapp.text.hints import as_spoken
from speechapp.text.numbers import follows_code_word
from speechapp.text.words import StyledWord

# A telephone number or a postal code. The model sets off an amount's thousands, or else it is a round one.
CODE = re.compile(r"0\d+|\d{5,}(?<!000)|\d{7,}|\+\d+|\(\d{3}\)|\+?(\d+[-.]){2,}\d{3,}|\d{3}-\d{4}(?<!00)|\d{5}-\d{4}")
SCALE = re.compile(r"thousand|[mb]illion|trillion")
SUFFIXES = {"k": "thousand", "m": "million"}


def verbatim(words: Sequence[StyledWord], language: str) -> list[StyledWord]:
    """Several words that come of one share its time."""
    spoken = []
    for word, text in zip(words, _in_words(words, language), strict=True):
        parts = _without_marks(text.lower()).split()
        start, length = word.heard.start, word.heard.end - word.heard.start
        for i, part in enumerate(parts):
            first, stop = (start + length * edge // len(parts) for edge in (i, i + 1))
            spoken.append(
                StyledWord(replace(word.heard, start=first, end=stop, spaced=word.heard.spaced or i > 0), part)
            )
    return spoken


def _without_marks(text: str) -> str:
    """Those within a word, or within a number that is still in digits, stay: "it's", "3,5%"."""
    inner = {mark.start() for mark in re.finditer(r"(?<=\w)['’](?=\w)|(?<=\d)\S(?=\d)|%|(?<!\w)-(?=\d)", text)}
    return "".join(c if i in inner or unicodedata.category(c)[0] != "P" else " " for i, c in enumerate(text))


def _in_words(words: Sequence[StyledWord], language: str) -> Iterator[str]:
    texts = [*(word.text for word in words), ""]
    for i, word in enumerate(words):
        text, following = texts[i], texts[i + 1] if not word.mark else ""
        is_code = CODE.fullmatch(text) or (re.fullmatch(r"\d{3,}", text) and CODE.fullmatch(texts[i + 1]))
        if not re.search(r"[\d%&+#$€£]", text):
            yield text
        elif language != ENGLISH:
            in_group = re.search(r"\d \d{3}\b", f"{texts[i - 1]} {text} {following}")
            yield text if in_group else _foreign_number(text, language, bool(is_code))  # French has "20 000"
        elif word.heard.spelling:
            yield as_spoken(text)
        elif is_code or (re.fullmatch(r"[\d-]{3,}", text) and follows_code_word(words, i)):
            yield _english(re.sub(r"(\d)[-.]?", r"\1 ", text))
        elif text[0] in "$€£" and SCALE.fullmatch(following):  # "$2 million" is "two million dollars"
            texts[i + 1] += f" {text[0]}"
            yield _english(re.sub("[-–][$€£]?", " to ", text[1:]))
        else:
            is_time = re.match(r"(?i)[ap]\.?m\b", following) or texts[i - 1] in ("at", "till", "until")
            yield _english(re.sub(r"^(1?\d)\.([0-5]\d)$", r"\1:\2", text) if is_time else text)


def _english(text: str) -> str:
    from speechapp.text.readings import readings  # with num2words, which is slow to import

    text = re.sub(r"^[-−](?=[$€£]?\d)", "minus ", text)
    text = re.sub(r"^([$€£])([\d.,]+)[-–][$€£]?(?=\d)", r"\2 to \1", text)
    text = re.sub(r"^([\d.,]+%?)[-–](?=[\d.,]+%$)", r"\1 to ", text)
    if (span := re.fullmatch(r"(\d{1,4})[-–](\d{1,4})", text)) and int(span[1]) < int(span[2]):  # and not "50-50"
        text = f"{span[1]} to {span[2]}"
    text = re.sub(r"^\.(?=\d)", "point ", re.sub(r"(?<=\d):0(?=[1-9])", " oh ", text))
    text = re.sub(r"^([$€£])([\d.,]+)([kKM])$", lambda sum_: f"{sum_[2]} {SUFFIXES[sum_[3].lower()]} {sum_[1]}", text)
    return " ".join(next(iter(readings(part)), "") for part in text.split())


def _foreign_number(text: str, language: str, is_code: bool) -> str:
    """Only a bare number is put in words. With a sign, or as an ordinal or a time, digits keep its value."""
    from num2words import num2words

    with suppress(NotImplementedError, OverflowError):  # it lacks many languages
        if is_code and text.isdecimal():
            return " ".join(num2words(int(digit), lang=language) for digit in text)
        if re.fullmatch(r"\d{1,15}", text):
            return str(num2words(int(text), lang=language))
    return text
