"""The one place where a user's text file becomes a string."""

import math
import os
from pathlib import Path

from speechapp.errors import SpeechappError

MAX_CHARACTERS = 10_000_000  # some 200 hours of speech
# A few names are too little to tell the 8-bit code pages apart, so only the commonest is read.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
MOST_CHAOS = 0.6  # read as Windows-1252, Western text scores below this, and Cyrillic or Greek above
DOCUMENTS = {
    ".doc": "a Word document",
    ".docx": "a Word document",
    ".odt": "an OpenDocument text",
    ".pdf": "a PDF",
    ".rtf": "rich text",
    ".xlsx": "an Excel workbook",
}


def read_text(path: str | os.PathLike[str], limit: int = MAX_CHARACTERS) -> str:
    """Read UTF-8, UTF-16, UTF-32 or Windows-1252. Every line ends in a plain newline."""
    from charset_normalizer import from_bytes  # not at the top, where it would slow every command's start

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
    readings = from_bytes(content, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    best = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)  # valid Unicode is no accident
    if best is None or "\0" in str(best) or (best.encoding == "cp1252" and best.chaos > MOST_CHAOS):
        raise SpeechappError(f"{path}: not UTF-8, UTF-16 or Windows-1252 text; save it again with the encoding UTF-8")
    text = str(best).replace("\ufeff", "")  # files that were joined have a byte-order mark in the middle too
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > limit:
        raise too_long
    return text
