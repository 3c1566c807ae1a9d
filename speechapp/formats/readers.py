"""A transcript from a file: JSON, SRT, VTT or ASS, told apart by what is in it."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.formats.ass import SECTION, from_ass
from speechapp.formats.cue_parser import TIMING_LINE
from speechapp.formats.json_format import from_json
from speechapp.formats.reading_speed import east_asian_language
from speechapp.formats.subtitles import from_subtitles
from speechapp.formats.text_files import read_text
from speechapp.languages.identification import identify
from speechapp.transcript import Transcript

READABLE = ("json", "srt", "vtt", "ass")
MAX_CHARACTERS = 200_000_000  # some 200 hours of speech, as JSON
FEWEST_WORDS = 20  # from which to tell a language


def read_transcript(
    path: str | os.PathLike[str], warn: Callable[[str], object] = lambda message: None, encoding: str | None = None
) -> Transcript:
    """`warn` hears of corrections in a JSON file that disagree, and of text outside any cue."""
    return parse_transcript(read_text(path, MAX_CHARACTERS, encoding), Path(path), warn)


def parse_transcript(text: str, path: Path, warn: Callable[[str], object] = lambda message: None) -> Transcript:
    name = format_of(text, path)
    try:
        if name is None:
            raise ValueError("not JSON, SRT, VTT or ASS; `speechapp align` gives times to a plain text")
        if name == "srt" and text.strip() and not TIMING_LINE.search(text):
            raise ValueError("not subtitles: it has no line such as 00:00:01,000 --> 00:00:02,500")
        if name == "json":
            return from_json(text, warn)
        return _with_language(from_ass(text) if name == "ass" else from_subtitles(text, warn))
    except ValueError as error:
        raise SpeechappError(f"{path}: {error}") from error


def _with_language(subtitles: Transcript) -> Transcript:
    """Subtitles do not state theirs."""
    if by_script := east_asian_language(subtitles.text):
        return replace(subtitles, language=by_script)
    return replace(subtitles, language=identify(subtitles.text)) if len(subtitles.words) >= FEWEST_WORDS else subtitles


def format_of(text: str, path: Path) -> str | None:
    """One of READABLE, or None for plain text. The extension decides only where the text does not."""
    opening = text[:1000].lstrip()
    if opening.startswith("WEBVTT"):
        return "vtt"
    if opening.startswith("{") and opening[1:].lstrip().startswith('"'):
        return "json"
    if SECTION.match(opening):
        return "ass"
    if (timing := TIMING_LINE.search(opening)) and re.search(r":\d+[:.,]", timing[1]):  # "9:00 -> 9:30" is an agenda
        return "srt"
    return {".json": "json", ".srt": "srt", ".vtt": "srt", ".ass": "ass", ".ssa": "ass"}.get(path.suffix.lower())
