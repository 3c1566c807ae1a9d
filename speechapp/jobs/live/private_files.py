"""Files that only their owner can read. On Windows the user's data folder is already so."""

import os
from pathlib import Path
from typing import IO

FILE_MODE = 0o600
FOLDER_MODE = 0o700


def open_private(path: Path, mode: str) -> IO[bytes]:
    """Unbuffered, so that what has been written survives the death of the process."""
    return open(path, mode, buffering=0, opener=lambda name, flags: os.open(name, flags, FILE_MODE))
