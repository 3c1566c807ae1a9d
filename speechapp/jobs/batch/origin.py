"""What a transcript was made from, in a few bytes that can be stored and compared."""

import json
from dataclasses import dataclass
from pathlib import Path

from speechapp.formats.private_files import path_digest
from speechapp.storage import digest

HASHED_BYTES = 4 << 20  # to hash whole videos would delay the start of a job on a large archive by hours


@dataclass(frozen=True)
class Origin:
    name: str  # of the recording's file, or of a transcript's if its recording is not known
    place: str  # a digest of its full path
    fingerprint: str  # of its contents
    settings: str | None = None  # a digest of `transcribe`'s options; None for the work of `align` and `convert`
    aligned: bool = False  # the words are the user's own
    voices: str | None = None  # stands for the remembered voices that could be named

    @classmethod
    def of(cls, path: Path, aligned: bool = False) -> "Origin":
        return cls(path.name, path_digest(path), fingerprint(path), aligned=aligned)


def fingerprint(path: Path) -> str:
    """A small file is known by its contents; a large one by its beginning, its size and its time of change."""
    status = path.stat()
    with path.open("rb") as file:
        head = file.read(HASHED_BYTES)
    stamp = f"{status.st_size} {int(status.st_mtime)}" if status.st_size > HASHED_BYTES else ""
    return digest(head + stamp.encode())


def digest_values(*values: object) -> str:
    return digest(json.dumps(values, sort_keys=True).encode())
