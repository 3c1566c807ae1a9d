"""The search index: a cache, in SQLite, of the words of each transcript that has been searched.

FTS5 says which transcripts have all the words of a phrase, and their folded text says where the phrase is. A
transcript that has changed or gone is overwritten in the file, and not merely marked as deleted.
"""

import itertools
import json
import os
import re
import sqlite3
import time
from array import array
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from speechapp.jobs.search_index.folding import fold_turns, terms_of
from speechapp.spacing import space_between
from speechapp.storage import cache_folder, make_private
from speechapp.transcript import Segment, milliseconds

VERSION = 3  # raise it when the tables, the folding or what the readers give has changed
BUSY_SECONDS = 60  # to wait for another process that is writing
FINE_TICK_SECONDS, COARSE_TICK_SECONDS = 0.02, 2.0  # of file times: most systems' timer, and FAT's
TABLES = f"""
    CREATE TABLE IF NOT EXISTS files (id INTEGER PRIMARY KEY AUTOINCREMENT, path BLOB UNIQUE, stamp TEXT);
    CREATE TABLE IF NOT EXISTS texts (id INTEGER PRIMARY KEY, folded, text, speakers, firsts, offsets, starts, ends);
    CREATE VIRTUAL TABLE IF NOT EXISTS terms USING fts5(words, tokenize=ascii, detail=none);
    PRAGMA user_version = {VERSION};
"""


@dataclass(frozen=True)
class IndexedText:
    text: str  # all the words, joined
    speakers: list[str | None]  # of each segment
    firsts: Sequence[int]  # the number of each segment's first word, and then the number of words
    offsets: Sequence[int]  # of each word in `text`, and then its length
    starts: Sequence[int]  # of each word, in milliseconds
    ends: Sequence[int]


class Index:
    """Paths must be resolved."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.executescript("PRAGMA secure_delete = ON; PRAGMA synchronous = OFF;")
        if database.execute("PRAGMA user_version").fetchone()[0] != VERSION:
            dropping = "".join(f"DROP TABLE IF EXISTS {table};" for table in ("files", "texts", "terms"))
            database.executescript(f"BEGIN IMMEDIATE; {dropping} {TABLES} COMMIT;")

    def refresh(self) -> dict[str, int]:
        """Wipe each transcript that has changed or gone, wherever it is. Returns the others' numbers, by path."""
        rows = self._database.execute("SELECT id, path, stamp FROM files").fetchall()
        current = {os.fsdecode(path): number for number, path, then in rows if then and then == stamp(path)}
        self._wipe([number for number, path, _ in rows if os.fsdecode(path) not in current])
        return current

    def add(self, path: str, stamp: str, segments: Sequence[Segment]) -> int:
        """`stamp` must be from before the file was read."""
        words = [word for segment in segments for word in segment.words]
        texts = [word.word for word in words]
        firsts = [0, *itertools.accumulate(len(segment.words) for segment in segments)]
        for first, (before, segment) in zip(firsts[1:], itertools.pairwise(segments), strict=False):
            texts[first] = space_between(before.text, segment.text) + texts[first].lstrip()
        turns = [firsts[at] for at in range(1, len(segments)) if segments[at].speaker != segments[at - 1].speaker]
        folded = fold_turns(texts[first:stop] for first, stop in itertools.pairwise([0, *turns, len(texts)]))
        starts, ends = ([milliseconds(getattr(word, edge)) for word in words] for edge in ("start", "end"))
        numbers = (_packed(each) for each in (firsts, [0, *itertools.accumulate(map(len, texts))], starts, ends))
        row = (
            folded,
            "".join(texts).encode(errors="replace"),
            json.dumps([each.speaker for each in segments]),
            *numbers,
        )
        self.remove(path)  # another process may have added it meanwhile
        with self._database as database:
            number = database.execute("INSERT INTO files VALUES (NULL, ?, ?)", (os.fsencode(path), stamp)).lastrowid
            database.execute("INSERT INTO texts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", (number, *row))
            database.execute("INSERT INTO terms (rowid, words) VALUES (?, ?)", (number, " ".join(terms_of(folded))))
        return number or 0

    def remove(self, path: str) -> None:
        rows = self._database.execute("SELECT id FROM files WHERE path = ?", (os.fsencode(path),))
        self._wipe([number for (number,) in rows])

    def having(self, phrase: str) -> set[int]:
        """The transcripts that may have a folded phrase. It has only letters and hyphens, so no operator of FTS5."""
        either = ((word.replace("-", ""), word.replace("-", '" AND "')) for word in dict.fromkeys(phrase.split()))
        query = " AND ".join(f'("{whole}" OR "{parts}")' for whole, parts in either)
        return {number for (number,) in self._database.execute("SELECT rowid FROM terms WHERE terms MATCH ?", (query,))}

    def text_with(self, pattern: re.Pattern[str], number: int) -> tuple[str, IndexedText] | None:
        """A transcript, folded and as it was written, if the pattern is in it."""
        row = self._database.execute("SELECT folded FROM texts WHERE id = ?", (number,)).fetchone()
        if row and pattern.search(row[0]):  # the rest is three times as long, and is read only now
            row = self._database.execute("SELECT * FROM texts WHERE id = ?", (number,)).fetchone()
            if row:  # unless another process has just wiped it
                _, folded, text, speakers, *numbers = row
                return folded, IndexedText(text.decode(), json.loads(speakers), *(array("I", each) for each in numbers))
        return None

    def _wipe(self, numbers: Sequence[int]) -> None:
        if numbers:
            with self._database as database:
                for table in ("files", "texts", "terms"):
                    database.executemany(f"DELETE FROM {table} WHERE rowid = ?", [(number,) for number in numbers])
                database.execute("INSERT INTO terms (terms) VALUES ('rebuild')")  # or its pages would keep the words


def _packed(numbers: Sequence[int]) -> bytes:
    return array("I", (min(max(number, 0), 2**32 - 1) for number in numbers)).tobytes()


def stamp(path: str | bytes) -> str:
    """It changes whenever the file does. Empty where that cannot be promised."""
    with suppress(OSError):
        status = os.stat(path)  # noqa: PTH116 (thousands are looked at in each search)
        if not is_new(status):
            return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
    return ""


def is_new(status: os.stat_result) -> bool:
    """Whether the file could change again within a tick of its file system's clock, and so keep its times."""
    tick = FINE_TICK_SECONDS if status.st_mtime_ns % 10**7 else COARSE_TICK_SECONDS
    return 0 <= time.time() - max(status.st_mtime, status.st_ctime) < tick


def index_path() -> Path:
    return cache_folder() / "search" / "index.sqlite"


@contextmanager
def opened_index() -> Iterator[Index]:
    """A damaged one is replaced. Where the cache cannot be written, it is a temporary one."""
    with ExitStack() as stack:
        for _ in range(2):
            try:
                make_private(index_path().parent)
                index_path().touch(0o600)
                index = Index(stack.enter_context(closing(sqlite3.connect(index_path(), BUSY_SECONDS))))
                break
            except (OSError, sqlite3.DatabaseError):
                stack.close()
                discard_index()
        else:
            index = Index(stack.enter_context(closing(sqlite3.connect(""))))
        yield index


def forget(path: Path) -> None:
    """Wipe a transcript's words from the index now, and not at the next search."""
    if index_path().exists():
        try:
            with opened_index() as index:
                index.remove(os.path.realpath(path))
        except sqlite3.Error:
            discard_index()


def discard_index() -> None:
    with suppress(OSError):
        index_path().unlink()
