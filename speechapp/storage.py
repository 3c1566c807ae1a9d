"""Where files are kept, and how to write one so that no reader ever sees half of it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def cache_folder() -> Path:
    """Holds what can be rebuilt: packed weights, compiled kernels and checkpoints."""
    return Path(os.environ.get("SPEECHAPP_CACHE") or platformdirs.user_cache_path("speechapp", appauthor=False))


def data_folder() -> Path:
    """Holds what cannot: the user's saved runs."""
    return Path(os.environ.get("SPEECHAPP_DATA") or platformdirs.user_data_path("speechapp", appauthor=False))


def asset_path(name: str) -> Path:
    """A file of `assets/`, which lies inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).parent
    return (package if (package / "assets").is_dir() else package.parent) / "assets" / name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a hidden path to write to. It takes the place of `path` only if the block ends well."""
    draft = path.with_name(f".speechapp-{uuid.uuid4().hex}.part")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
