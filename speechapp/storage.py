"""Where files are kept, and how to write one so that no reader ever sees half of it."""

import hashlib
import itertools
import os
import stat
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import platformdirs


def cache_folder() -> Path:
    """Holds what can be rebuilt: packed weights, compiled kernels and checkpoints."""
    return Path(os.environ.get("SPEECHAPP_CACHE") or platformdirs.user_cache_path("speechapp", appauthor=False))


def data_folder() -> Path:
    """Holds what cannot: the user's saved runs, and the originals of what they have corrected."""
    return Path(os.environ.get("SPEECHAPP_DATA") or platformdirs.user_data_path("speechapp", appauthor=False))


def asset_path(name: str) -> Path:
    """A file of `assets/`, which lies inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / "assets").is_dir() else package.parent) / "assets" / name


def make_private(folder: Path) -> Path:
    """Make the folder, and any that is missing above it, for its owner alone."""
    if not folder.parent.exists():
        make_private(folder.parent)
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def is_read_only(path: Path) -> bool:
    """By its mode too, which does not bind the superuser."""
    return not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK))


def free_name(path: Path) -> Path:
    """The path itself, or else the first of `talk-2.json`, `talk-3.json` and so on that no file has."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(each for each in itertools.chain([path], numbered) if not os.path.lexists(each))


@contextmanager
def replacing(path: Path, mode: int | None = None, tidy: bool = True) -> Iterator[Path]:
    """Yield a hidden path to write to. It takes the place of `path`, and its mode, only if the block ends well.

    `tidy` lists the folder, so one who writes thousands of files there calls `remove_drafts` once instead.
    """
    if tidy:
        remove_drafts(path.parent)
    if mode is None and path.exists():
        mode = stat.S_IMODE(path.stat().st_mode)
    draft = path.with_name(f".speechapp-{uuid.uuid4().hex}.part")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if mode else 0o666)) as file:
            with suppress(OSError):  # some network mounts have no locks
                _lock(file)
            yield draft
            os.fsync(file.fileno())
            if mode:
                with suppress(PermissionError):  # FAT has no modes
                    draft.chmod(mode)
            if sys.platform == "win32":  # where an open file cannot be renamed
                file.close()
            draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """Delete what killed writers have left. One that is still at work has a lock on its draft."""
    for draft in folder.glob(".speechapp-*.part"):
        with suppress(OSError):
            with draft.open("rb+") as file:
                _lock(file)
            draft.unlink()


def _lock(file: IO[bytes]) -> None:
    if sys.platform != "win32":  # where an open file cannot be deleted anyway
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
