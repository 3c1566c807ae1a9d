"""The one place where a user's text file becomes a string."""

import os
from pathlib import Path

from speechapp.errors import SpeechappError

MAX_CHARACTERS = 10_000_000  # some 200 hours of speech


def read_text(path: str | os.PathLike[str], limit: int = MAX_CHARACTERS) -> str:
    """Read UTF-8, with or without a byte-order mark. Every line ends in a plain newline."""
    not_utf8 = f"{path}: not UTF-8 text; save it again with the encoding UTF-8"
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(limit + 1)
    except UnicodeDecodeError as error:
        raise SpeechappError(not_utf8) from error
    except OSError as error:
        raise SpeechappError(f"{path}: {str(error.strerror).lower()}") from error
    if "\0" in text:
        raise SpeechappError(not_utf8)
    if len(text) > limit:
        raise SpeechappError(f"{path}: longer than the limit of {limit:,} characters")
    return text.replace("\ufeff", "")  # files that were joined have a mark in the middle too
