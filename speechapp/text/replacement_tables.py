"""Reads and checks a table of replacements."""

import csv
import io
import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence

from speechapp.errors import InvalidInputError
from speechapp.formats.text_files import read_text
from speechapp.text.replacements import Row, keys_of

MAX_ROWS = 10_000
MAX_FROM_CHARACTERS, MAX_TO_CHARACTERS = 200, 5000
MAX_FILE_CHARACTERS = 2_000_000

Table = Mapping[str, str] | Iterable[Row]


def read_replacements(path: str | os.PathLike[str], encoding: str | None = None) -> tuple[Row, ...]:
    """CSV rows of from,to. Spreadsheets in much of the world save it with semicolons, and paste it with tabs."""
    text = read_text(path, MAX_FILE_CHARACTERS, encoding)
    delimiter = max(",;\t", key=lambda delimiter: _rows_of_two(text, delimiter))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        lines = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader if "".join(cells).strip()]
        return checked_replacements(_rows(lines))
    except csv.Error as error:
        raise InvalidInputError(f"{path}: line {reader.line_num}: {error}") from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{path}: {error}") from None


def _rows(lines: Sequence[tuple[int, list[str]]]) -> Iterator[Row]:
    """A heading says which column is which. Then there may be others, such as notes, and a title above it."""
    headings = {number: names for number, cells in lines if {"from", "to"} <= set(names := [c.lower() for c in cells])}
    first = min(headings, default=0)
    names = headings.get(first, ["from", "to"])
    for number, cells in lines:
        names = headings.get(number, names)
        if number in headings or (not any(cells[1:]) and (number < first or cells[0] == "sep=")):
            continue
        if len(cells) <= max(map(names.index, ("from", "to"))) or any(cells[len(names) :]):
            raise InvalidInputError(f"line {number}: a row needs two cells, from and to; quote one that holds a comma")
        yield cells[names.index("from")], cells[names.index("to")]


def as_csv(rows: Iterable[Row]) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([("from", "to"), *rows])
    return text.getvalue()


def _rows_of_two(text: str, delimiter: str) -> int:
    """How many of the first lines it parts in two. A heading counts for them all."""
    rows = [next(csv.reader([line[:10_000].lower()], delimiter=delimiter), []) for line in text.split("\n")[:100]]
    return sum(len(rows) if {"from", "to"} <= set(cells) else len(cells) > 1 and not any(cells[2:]) for cells in rows)


def checked_replacements(table: Table) -> tuple[Row, ...]:
    rows: dict[tuple[str, ...], Row] = {}
    for row in table.items() if isinstance(table, Mapping) else table:
        if isinstance(row, str) or len(row) != 2 or not all(isinstance(cell, str) for cell in row):
            raise InvalidInputError("replacements must be a dict, or pairs of strings: from and to")
        old, new = (unicodedata.normalize("NFC", cell).replace("\u200b", "").replace("\u00a0", " ") for cell in row)
        old, new = " ".join(old.split()), new.replace("\t", " ").strip(" ")
        if len(old) > MAX_FROM_CHARACTERS or len(new) > MAX_TO_CHARACTERS:
            limits = f"{MAX_FROM_CHARACTERS} characters in from and {MAX_TO_CHARACTERS:,} in to"
            raise InvalidInputError(f"the row for {old[:40]!r} is past the limit of {limits}")
        if not keys_of(old):
            raise InvalidInputError(f"the row {old!r} to {new[:40]!r} has no word to look for")
        if any(unicodedata.category(c) == "Cc" and c != "\n" for c in old + new):
            raise InvalidInputError(f"the row for {old!r} has a control character")
        if rows.setdefault(keys_of(old), (old, new))[1] != new:
            raise InvalidInputError(f"{old!r} has two rows that disagree; letter case and marks do not tell rows apart")
        if len(rows) > MAX_ROWS:
            raise InvalidInputError(f"there are more rows than the limit of {MAX_ROWS:,}")
    return tuple(rows.values())
