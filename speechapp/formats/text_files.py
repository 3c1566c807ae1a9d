"""The one place where a user's text file becomes a string."""

import os
import re
from contextlib import suppress
from pathlib import Path

from speechapp.errors import InvalidInputError, SpeechappError

MAX_CHARACTERS = 10_000_000  # some 200 hours of speech
UNICODE = ["ascii", "utf-8", "utf-8-sig", *(f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be"))]
RARE = "mac-roman"  # it fits any Western text nearly as well as cp1252, so it counts only where it fits best
LEGACY = [
    *(f"cp{page}" for page in (*range(1250, 1259), 874, 932, 949, 950)),
    *("gb18030", "euc-jp", "iso8859-2", "iso8859-5", "iso8859-7", "koi8-r", "koi8-u", RARE),
]
LEAD = 0.02  # in chardet's confidence. A reading that does not lead every other by this much is a guess
ENGLISH_SHARE = 0.25  # of the best confidence. That a text is English says nothing of the accents in its names
MOST_NAMED = 4
DOCUMENTS = {
    ".doc": "a Word document",
    ".docx": "a Word document",
    ".odt": "an OpenDocument text",
    ".pdf": "a PDF",
    ".rtf": "rich text",
    ".xlsx": "an Excel workbook",
}


def read_text(path: str | os.PathLike[str], limit: int = MAX_CHARACTERS, encoding: str | None = None) -> str:
    """`encoding` is for a file that is not plainly Unicode. Every line ends in a plain newline."""
    if kind := DOCUMENTS.get(Path(path).suffix.lower()):
        raise SpeechappError(f"{path}: {kind} cannot be read; use the transcript's JSON, or save it as plain text")
    too_long = SpeechappError(f"{path}: longer than the limit of {limit:,} characters")
    try:
        with Path(path).open("rb") as file:
            content = file.read(4 * limit + 1)
    except OSError as error:
        raise SpeechappError(f"{path}: {str(error.strerror).lower()}") from error
    if len(content) > 4 * limit:
        raise too_long
    if re.match(rb'\{\s*"systeminfo"', content):  # whisper.cpp's JSON lists tokens that are parts of a character
        content = content.decode(errors="replace").encode()
    readings = _readings(content, checked_encoding(encoding))
    if not readings:
        cause = f"not {encoding} text" if encoding else "not text, or in an encoding that --encoding NAME must give"
        if b"\0" in content:
            cause = f"not text: it has a NUL byte, on line {len(content[: content.index(0) + 1].splitlines())}"
        raise SpeechappError(f"{path}: {cause}")
    if not encoding and all(names[0] in LEGACY for names in readings.values()) and (line := _damaged_line(content)):
        raise SpeechappError(f"{path}: line {line} is not UTF-8, as the rest is; type it again, or use --encoding NAME")
    if len(readings) > 1:
        raise SpeechappError(f"{path}: its encoding may be {_candidates(readings)}; say which with --encoding NAME")
    (text,) = readings
    if len(text) > limit:
        raise too_long
    return with_plain_newlines(text)


def with_plain_newlines(text: str) -> str:
    """Files that were joined have a byte-order mark in the middle, and those converted twice have CR CR LF."""
    return re.sub(r"\r\r?\n|\r", "\n", text.replace("\ufeff", ""))


def checked_encoding(name: str | None) -> str | None:
    try:
        b"text".decode(name or "ascii", errors="ignore")
    except (LookupError, ValueError):
        raise InvalidInputError(f"{name!r} is not an encoding; names are such as cp1250, shift_jis and gbk") from None
    return name


def _readings(content: bytes, encoding: str | None) -> dict[str, list[str]]:
    """The texts that these bytes may well be, the likeliest first, each with the encodings that give it."""
    import chardet  # not at the top, where it would slow every command's start

    guesses = chardet.detect_all(
        content, True, max_bytes=len(content) + 1, include_encodings=UNICODE + LEGACY, compat_names=False
    )
    best = guesses[0]
    if encoding and not (len(guesses) == 1 and best["encoding"] in UNICODE[1:]):
        names = [encoding]
    else:
        least = best["confidence"] - LEAD if best["language"] != "en" else best["confidence"] * ENGLISH_SHARE
        rivals = (guess for guess in guesses[1:] if guess["confidence"] > least and guess["encoding"] != RARE)
        names = [guess["encoding"] or "utf-8" for guess in (best, *rivals)]  # None, for ASCII with control codes
    readings: dict[str, list[str]] = {}
    for name in names:
        with suppress(UnicodeError):
            text = content.decode(name)
            if not re.search("\0" if len(names) == 1 else "[\0\x80-\x9f]", text):  # no text has these codes
                readings.setdefault(text, []).append(name)
    return readings


def _damaged_line(content: bytes) -> int | None:
    """The first that is not UTF-8, in a file that nearly all is. Any other reading would spoil every accent."""
    text = content.decode(errors="replace")
    damaged = text.count("\ufffd")
    if damaged and len(re.findall(r"[^\0-\x7f]", text)) > 4 * damaged:
        return 1 + text.count("\n", 0, text.index("\ufffd"))
    return None


def _candidates(readings: dict[str, list[str]]) -> str:
    """Each encoding, with what it makes of the first word on which the likeliest two differ."""
    first, second, *_ = readings
    at = next((at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other), 0)
    start = max(at - 10, first.rfind(" ", 0, at) + 1, first.rfind("\n", 0, at) + 1)
    words = (re.split(r"[ \r\n]", text[start : at + 10])[0] for text in readings)
    named = [f"{'/'.join(sorted(names))} ({word})" for names, word in zip(readings.values(), words, strict=True)]
    return " or ".join(named[:MOST_NAMED])
