"""Reads a table of recordings and what is said in each."""

import os
import re
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.formats.text_files import read_text

_PLAIN_MARKS = str.maketrans("‘’“”\u00a0", "''\"\" ")
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')


def read_manifest(path: str | os.PathLike[str]) -> list[dict[str, str]]:
    """The rows of a tab-separated file with a header that has `audio` and `text`. Audio paths come back whole."""
    lines = [(number, _cells(line)) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    headers = (index for index, (_, cells) in enumerate(lines) if {"audio", "text"} <= {c.lower() for c in cells})
    if (first := next(headers, None)) is None:
        raise SpeechappError(f"{path}: no header line with the columns audio and text, parted by tabs")
    columns = [cell.lower() for cell in lines[first][1]]
    rows, without_text = [], []
    for number, cells in lines[first + 1 :]:
        if any(cells[len(columns) :]):
            raise SpeechappError(f"{path}: line {number} has more columns than the header")
        row = dict(zip(columns, cells + [""] * len(columns), strict=False))
        if not row["audio"]:
            raise SpeechappError(f"{path}: line {number} names no audio file")
        if "text" not in columns[: len(cells)]:
            without_text.append(number)
        rows.append(row | {"audio": str(Path(path).parent / row["audio"]), "text": row["text"].translate(_PLAIN_MARKS)})
    if not rows:
        raise SpeechappError(f"{path}: it lists no recordings")
    if without_text and any(row["text"] for row in rows):
        raise SpeechappError(f"{path}: line {without_text[0]} has no text column; add a tab if nothing is said")
    return rows


def _cells(line: str) -> list[str]:
    """A quote is text, except around a whole cell, where a spreadsheet has put it."""
    cells = [cell.strip() for cell in line.split("\t")]
    return [cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells]
