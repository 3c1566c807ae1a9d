"""Where the audio really ends, for the few kinds of file of which FFmpeg does not tell."""

import os
from contextlib import suppress
from pathlib import Path

UNKNOWN_SIZE = 0x7FFF0000  # a program that writes to a pipe puts 0, or a number above this, for the size
LARGEST_OGG_PAGE = 65_307
OGG_FIRST_PAGE = b"OggS\x00\x02"
OGG_LAST_PAGE_FLAG = 0x04


def is_cut_short(path: str | os.PathLike[str]) -> bool:
    with suppress(OSError), Path(path).open("rb") as file:
        head, size = file.read(8), file.seek(0, os.SEEK_END)
        if head.startswith(b"RIFF"):
            return size < int.from_bytes(head[4:], "little") < UNKNOWN_SIZE
        if head.startswith(b"OggS"):
            file.seek(max(0, size - LARGEST_OGG_PAGE))
            page = b"OggS" + file.read().rpartition(b"OggS")[2]
            if len(page) < 27:  # a page is 27 bytes, a table of sizes, and the bytes that the table counts
                return True
            return not page[5] & OGG_LAST_PAGE_FLAG or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])
    return False


def has_outgrown_header(path: str | os.PathLike[str]) -> bool:
    """True of a WAV whose recorder died some time after it last wrote the size."""
    with Path(path).open("rb") as file:
        head = file.read(12)
        if head[:4] != b"RIFF" or head[8:] != b"WAVE":
            return False
        file.seek(8 + int.from_bytes(head[4:8], "little"))
        beyond = file.read(4096)
    return len(beyond) == 4096 and not beyond.lstrip(b"\0").upper().startswith((b"ID3", b"LIST", b"APETAG"))


def next_ogg_stream(path: str | os.PathLike[str], after: int) -> int | None:
    """Where the first page of another stream lies, if one is within a few pages."""
    with Path(path).open("rb") as file:
        file.seek(after)
        found = file.read(4 * LARGEST_OGG_PAGE).find(OGG_FIRST_PAGE)
    return after + found if found >= 0 else None
