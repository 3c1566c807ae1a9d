"""The files that one screen exports. None of them takes the place of someone else's work for good."""

import math
from pathlib import Path

from speechapp.formats.private_files import Originals
from speechapp.formats.writers import save
from speechapp.storage import digest, is_read_only
from speechapp.transcript import Transcript


class Exports:
    def __init__(self) -> None:
        self.open_file: Path | None = None  # the one under review
        self.opened_at = math.inf  # when the review began; a second one is offered the same names
        self._written: set[str] = set()  # the digests of this screen's own

    def why_kept(self, path: Path) -> str:
        """Why the file that is there may not be replaced, even if the user says so. Empty if it may."""
        if not path.exists():
            return ""
        if self.open_file and self.open_file.resolve() == path.resolve():
            return "That is the file which this screen opened."
        if is_read_only(path):
            return "That file is read-only."
        is_new = self.opened_at < path.stat().st_mtime and not self._is_own(path)
        return "Another screen or program has just written that file." if is_new else ""

    def save(self, transcript: Transcript, path: Path, format_name: str) -> None:
        if path.exists() and not self._is_own(path):
            Originals(path).keep("replaced", path.read_bytes())
        save(transcript, path, format_name)
        self._written.add(digest(path.read_bytes()))

    def _is_own(self, path: Path) -> bool:
        return digest(path.read_bytes()) in self._written
