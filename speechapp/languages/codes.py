"""Language codes, and the script that each language is written in."""

import re

from speechapp.errors import InvalidInputError

ENGLISH = "en"
EUROPEAN = tuple("bg cs da de el en es et fi fr hr hu it lt lv mt nl pl pt ro ru sk sl sv uk".split())  # noqa: SIM905
SCRIPTS = {"bg": "CYRILLIC", "ru": "CYRILLIC", "uk": "CYRILLIC", "el": "GREEK"}  # the rest are LATIN


def checked_language(code: str | None) -> str | None:
    """As its two letters: "DE" and "de-AT" are "de"."""
    if code is None:
        return None
    if (short := re.split("[-_]", str(code).strip().lower())[0]) not in EUROPEAN:
        raise InvalidInputError(f"language {code!r} is not supported; choose from {', '.join(EUROPEAN)}")
    return short


def script_of(language: str) -> str:
    """As Unicode's names of its letters begin."""
    return SCRIPTS.get(language, "LATIN")
