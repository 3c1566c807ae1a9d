"""What belongs to a result but may not lie beside it, since a folder of results is handed on as it is."""

import json
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from speechapp.storage import cache_folder, data_folder, digest, make_private, replacing

RECORDS = ".speechapp"  # the hidden folder beside a batch's outputs
VERSION = 1
KINDS = ("edited", "replaced", "original")
CHECKPOINT_DAYS = 30  # time to come back for another format, without a copy of every transcript staying for good


def path_digest(path: Path) -> str:
    return digest(os.fsencode(path.resolve()))


@dataclass(frozen=True)
class Originals:
    """The earlier versions of one transcript file, each byte for byte.

    originals/<digest of its path>/about.json       the version of this layout, and the path
                                   original-1.json  and -2, if another program has changed the file since
                                   edited-1.json    the edited file, when the user went back to another version
                                   replaced-1.json  a file that an export has replaced
                                   written          the digest of each version that review wrote, one a line
                                   reviewed         is there once someone has reviewed the file
    """

    path: Path

    @property
    def folder(self) -> Path:
        return data_folder() / "originals" / path_digest(self.path)

    def copies(self, kind: str) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob(f"{kind}-*"), key=lambda copy: (len(copy.stem), copy.stem))

    def keep(self, kind: str, content: bytes) -> Path:
        copies = self.copies(kind)
        if copies and copies[-1].read_bytes() == content:
            return copies[-1]
        number = int(copies[-1].stem.rpartition("-")[2]) + 1 if copies else 1
        copy = self.prepared() / f"{kind}-{number}{self.path.suffix}"
        write_privately(copy, content)
        return copy

    def prepared(self) -> Path:
        if not (about := self.folder / "about.json").exists():
            _write_path(about, self.path)
        return self.folder

    @property
    def is_reviewed(self) -> bool:
        return (self.folder / "reviewed").exists()

    def set_reviewed(self, reviewed: bool) -> None:
        mark = self.prepared() / "reviewed"
        mark.touch() if reviewed else mark.unlink(missing_ok=True)

    def has_written(self, content_digest: str) -> bool:
        return _lists(self.folder / "written", content_digest)

    def add_written(self, *digests: str) -> None:
        with (self.prepared() / "written").open("a") as written:
            written.writelines(f"{each}\n" for each in digests)
            written.flush()
            os.fsync(written.fileno())

    def follow(self, content_digest: str) -> None:
        """A file that was moved or copied since its review is known by its contents, and takes its versions along."""
        lists = () if self.folder.exists() else self.folder.parent.glob("*/written")
        if found := next((each for each in lists if _lists(each, content_digest)), None):
            shutil.copytree(found.parent, self.folder)
            _write_path(self.folder / "about.json", self.path)


def _lists(written: Path, content_digest: str) -> bool:
    return written.exists() and content_digest in written.read_text()


def recording_at(place: str, fingerprint: str) -> Path | None:
    """The recording that a batch's record knows by these two digests, if it is still there."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        path = Path(json.loads(_recording_file(place, fingerprint).read_bytes())["path"])
        return path if path.is_file() else None
    return None


def remember_recording(place: str, fingerprint: str, path: Path) -> None:
    with suppress(OSError):  # then `open` looks for it by name
        if not recording_at(place, fingerprint) and path.is_file():
            _write_path(_recording_file(place, fingerprint), path)


def _recording_file(place: str, fingerprint: str) -> Path:
    return data_folder() / "recordings" / f"{digest(f'{place}{fingerprint}'.encode())}.json"


def cached_checkpoint(checkpoint: Path) -> Path:
    return cache_folder() / "transcripts" / f"{path_digest(checkpoint)}.wip"


def move_to_cache(checkpoint: Path) -> None:
    """A finished file's checkpoint holds its whole text, from which another format can be written."""
    with suppress(OSError):
        write_privately(cached_checkpoint(checkpoint), checkpoint.read_bytes())
    with suppress(OSError):
        checkpoint.unlink()


def expire_checkpoints() -> None:
    for path in (cache_folder() / "transcripts").glob("*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > CHECKPOINT_DAYS * 86_400:
                path.unlink()


def _write_path(file: Path, path: Path) -> None:
    write_privately(file, json.dumps({"version": VERSION, "path": str(path.resolve())}).encode())


def write_privately(path: Path, content: bytes) -> None:
    make_private(path.parent)
    with replacing(path, mode=0o600, tidy=False) as draft:
        draft.write_bytes(content)
