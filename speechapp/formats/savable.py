"""`speechapp.Transcript`: the plain data, with the methods that read and write files.

The formats are built on the plain class, so it cannot call them. What is handed to a user passes through `savable`.
"""

import os
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from speechapp import transcript as plain
from speechapp.formats.layout import Layout
from speechapp.formats.readers import read_transcript
from speechapp.formats.writers import find_format, save


class LayoutKeywords(TypedDict, total=False):
    """The fields of `Layout`, which are the command line's flags of the same names."""

    max_line_width: int | None
    max_lines: int
    max_cps: float | None
    times: bool
    line_numbers: bool


class Transcript(plain.Transcript):
    @staticmethod
    def load(path: str | os.PathLike[str], *, encoding: str | None = None) -> "Transcript":
        """Read a JSON, SRT, VTT or ASS file."""
        return savable(read_transcript(path, encoding=encoding))

    @overload
    def format(self, name: Literal["docx"], **layout: Unpack[LayoutKeywords]) -> bytes: ...  # type: ignore[overload-overlap]

    @overload
    def format(self, name: str = ..., **layout: Unpack[LayoutKeywords]) -> str: ...

    def format(self, name: str = "txt", **layout: Unpack[LayoutKeywords]) -> str | bytes:
        """The contents of a txt, srt, vtt, ass, tsv, json or md file as text, or of a docx file as bytes."""
        return find_format(name).write(self, Layout(**layout))

    def save(self, path: str | os.PathLike[str], format: str | None = None, **layout: Unpack[LayoutKeywords]) -> None:
        """Write a file, in the format that its extension names unless another is given."""
        save(self, Path(path), format or Path(path).suffix[1:], Layout(**layout))


def savable(transcript: plain.Transcript) -> Transcript:
    return Transcript(**vars(transcript))
