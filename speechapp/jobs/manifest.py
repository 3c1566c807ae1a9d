"""Reads a table of recordings and what is said in each."""

import csv
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.formats.text_files import MAX_CHARACTERS, read_text

SEPARATORS = "\t,;"
COMMON_VOICE = {"path": "audio", "sentence": "text"}  # its names for our columns

_PLAIN_MARKS = str.maketrans("‘’“”\u00a0", "''\"\" ")
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')


def read_manifest(path: str | os.PathLike[str], encoding: str | None = None) -> list[dict[str, str]]:
    """The rows under the first line that names the columns `audio` and `text`. Audio paths come back whole."""
    lines = read_text(path, encoding=encoding).split("\n")
    header, separator, columns = _find_header(path, lines)
    rows, without_text = [], []
    for number, cells in _rows(path, lines, header + 1, separator):
        if any(cells[len(columns) :]):
            cure = "" if separator == "\t" else f"; put quotes around a cell that has {separator!r} in it"
            raise SpeechappError(f"{path}: line {number} has more columns than the header{cure}")
        row = dict(zip(columns, cells + [""] * len(columns), strict=False))
        if not row["audio"]:
            raise SpeechappError(f"{path}: line {number} names no audio file")
        if "text" not in columns[: len(cells)]:
            without_text.append(number)
        text = row["text"].translate(_PLAIN_MARKS).replace("\n", " ")
        rows.append(row | {"audio": str(_locate(Path(path).parent, row["audio"])), "text": text})
    if not rows:
        raise SpeechappError(f"{path}: it lists no recordings")
    if without_text and any(row["text"] for row in rows):
        cure = "add a tab" if separator == "\t" else f"add {separator!r}"
        raise SpeechappError(f"{path}: line {without_text[0]} has no text column; {cure} if nothing is said")
    return rows


def _find_header(path: object, lines: list[str]) -> tuple[int, str, list[str]]:
    """Its index among the lines, the separator that it uses, and the columns by our names for them."""
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            names = [cell.strip().strip('"').strip().lower() for cell in line.split(separator)]
            if {"audio", "text"} <= set(_our_names(names)):
                _, cells = next(_rows(path, lines, index, separator))
                return index, separator, _our_names([cell.lower() for cell in cells])
    raise SpeechappError(
        f"{path}: no header line with the columns audio and text, parted by tabs, commas or semicolons"
    )


def _our_names(columns: list[str]) -> list[str]:
    return [COMMON_VOICE[name] if COMMON_VOICE.get(name, name) not in columns else name for name in columns]


def _rows(path: object, lines: list[str], first: int, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not blank, with the number of the line on which it starts.

    Between tabs a quote is text, as in published corpora, except around a whole cell, where a spreadsheet has put it.
    """
    tabs = separator == "\t"
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CHARACTERS))  # the default is two hours of speech
    reader = csv.reader(
        io.StringIO("\n".join(line if tabs else line.rstrip() for line in lines[first:])),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if tabs else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    number = first + 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield number, [c[1:-1].replace('""', '"') if tabs and _QUOTED.fullmatch(c) else c for c in cells]
            number = first + reader.line_num + 1
    except csv.Error as error:
        raise SpeechappError(
            f'{path}: line {number} has a stray quote; inside a quoted cell, write it as ""'
        ) from error


def _locate(folder: Path, name: str) -> Path:
    """Common Voice keeps its recordings in `clips/`, and names them without it."""
    in_clips = folder / "clips" / name
    return in_clips if os.path.isfile(in_clips) and not os.path.isfile(folder / name) else folder / name  # noqa: PTH113
