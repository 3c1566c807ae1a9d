"""`speechapp.Transcript`: the plain data, with the methods that read and write files.

The formats are built on the plain class, so it cannot call them. What is handed to a user passes through `savable`.
"""

import os
from pathlib import Path
from typing import Literal, overload

from speechapp import transcript as plain
from speechapp.formats.layout import Layout
from speechapp.formats.readers import read_transcript
from speechapp.formats.writers import find_format, save


class Transcript(plain.Transcript):
    @staticmethod
    def load(path: str | os.PathLike[str], *, encoding: str | None = None) -> "Transcript":
        """Read a JSON, SRT, VTT or ASS file."""
        return savable(read_transcript(path, encoding=encoding))

    @overload
    def format(  # type: ignore[overload-overlap]
        self,
        name: Literal["docx"],
        *,
        max_line_width: int | None = ...,
        max_lines: int = ...,
        times: bool = ...,
        max_cps: float | None = ...,
    ) -> bytes: ...

    @overload
    def format(
        self,
        name: str = ...,
        *,
        max_line_width: int | None = ...,
        max_lines: int = ...,
        times: bool = ...,
        max_cps: float | None = ...,
    ) -> str: ...

    def format(
        self,
        name: str = "txt",
        *,
        max_line_width: int | None = None,
        max_lines: int = 2,
        times: bool = False,
        max_cps: float | None = None,
    ) -> str | bytes:
        """The contents of a txt, srt, vtt, ass, tsv, json or md file as text, or of a docx file as bytes."""
        return find_format(name).write(self, Layout(max_line_width, max_lines, times, max_cps))

    def save(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        max_line_width: int | None = None,
        max_lines: int = 2,
        times: bool = False,
        max_cps: float | None = None,
    ) -> None:
        """Write a file, in the format that its extension names unless another is given."""
        save(self, Path(path), format or Path(path).suffix[1:], Layout(max_line_width, max_lines, times, max_cps))


def savable(transcript: plain.Transcript) -> Transcript:
    return Transcript(**vars(transcript))
