"""A table of replacements, applied to all that a transcript and its file's name can carry."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from anyascii import anyascii

from speechapp.text.replacements import NearMiss, Replacements, Row, keys_of
from speechapp.transcript import Transcript

_NOT_IN_A_NAME = re.compile(r'[\x00-\x1f/\\:*?"<>|]')


class Anonymiser:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows, self._table = rows, Replacements(rows)
        # A file's name may have lost its accents. In capitals, every row counts as a name, which may be run together.
        plain = {anyascii(old).upper(): (old, new) for old, new in rows if len("".join(keys_of(anyascii(old)))) > 2}
        self._spellings = plain | {old.upper(): (old, new) for old, new in rows}
        self._for_names = self._table_for_names()

    def transcript(self, transcript: Transcript) -> Transcript:
        return self._table.transcript(transcript)

    def path(self, relative: Path) -> Path:
        """Of folders and a stem. It stays as many levels deep, whatever a row says."""
        return Path(*(_renamed(part, self._for_names) for part in relative.parts))

    def would_rename(self, relative: Path) -> bool:
        table = self._table_for_names()
        return any(_renamed(part, table) != part for part in relative.parts)

    def counts(self) -> Counter[Row]:
        """How often each row has matched, in the table's order."""
        counts = Counter({row: self._table.counts[row[0]] for row in self._rows})
        for spelling, count in self._for_names.counts.items():
            counts[self._spellings[spelling]] += count
        return counts

    def near_misses(self) -> list[NearMiss]:
        in_names = (
            NearMiss(f"{miss.found} (in a file's name)", self._spellings[miss.row][0], miss.count)
            for miss in self._for_names.near_misses()
        )
        return [*self._table.near_misses(), *in_names]

    def _table_for_names(self) -> Replacements:
        return Replacements((spelling, new) for spelling, (_, new) in self._spellings.items())


def _renamed(name: str, table: Replacements) -> str:
    new = table.name(name)
    return name if new == name else _NOT_IN_A_NAME.sub("_", new).strip(" .")[:200] or "recording"
