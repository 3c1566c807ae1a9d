"""Where a transcript under review is kept: a file, or a saved run. Each edit is on disk before it is shown."""

import functools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Protocol

from filelock import FileLock

from speechapp.errors import SpeechappError
from speechapp.formats import readers
from speechapp.formats.json_format import segment_json, to_json
from speechapp.formats.private_files import KINDS, Originals
from speechapp.formats.runs import Edit, Language, Notes, Title
from speechapp.formats.text_files import read_text
from speechapp.formats.writers import render
from speechapp.jobs.batch.outputs import tidy
from speechapp.jobs.live.run_text import RunText
from speechapp.jobs.live.saved_runs import SavedRun
from speechapp.jobs.search_index.database import forget
from speechapp.storage import digest, free_name, is_read_only, replacing
from speechapp.transcript import SubtitleFile, Transcript


@dataclass(frozen=True)
class Headers:
    """Takes the place of what subtitles have before and after their cues."""

    file: SubtitleFile | None


Change = Edit | Notes | Title | Headers


class NeedsCopyError(SpeechappError):
    """The edit cannot go into this file, and could go into a new one."""

    def __init__(self, cause: str, offered: Path) -> None:
        super().__init__(cause)
        self.offered = free_name(offered)


@dataclass(frozen=True)
class Version:
    """An earlier state of a document, which it can go back to."""

    kind: str  # one of KINDS
    detail: str
    read: Callable[[], Transcript]


class Document(Protocol):
    name: str
    text: RunText
    opened: Transcript  # as it was read

    def save(self, changes: Sequence[Change], result: Transcript) -> None:
        """Store all of the changes, or raise SpeechappError and store none."""

    def original(self) -> Transcript:
        """The transcript before its first edit, in this session or an earlier one."""

    def versions(self) -> list[Version]:
        """The edited versions that were replaced whole, newest first, and then the originals."""

    def keep_version(self) -> bool:
        """See that the text as it stands will be among `versions`. False if it is the original."""


class TranscriptFile:
    """A transcript or subtitles in a file, which each edit replaces whole. Its earlier versions are kept privately."""

    def __init__(self, path: Path, encoding: str | None = None, in_bulk: bool = False) -> None:
        """An edit `in_bulk` is one of many in a folder that has been tidied, and does not count as a review."""
        self._in_bulk = in_bulk
        self.warnings: list[str] = []
        self._encoding = encoding
        self._known: list[tuple[Transcript, bytes]] = []  # whose bytes may hold more than we would write
        if not in_bulk:
            tidy(path.resolve().parent)
        self.opened = self._open(path)
        self.text = RunText([Language(self.opened.language), Notes(self.opened.notes)])
        self.text.entries += self.opened.segments
        self._segment_json = functools.lru_cache(2 * len(self.opened.segments))(segment_json)  # most stay the same

    def _open(self, path: Path) -> Transcript:
        with _naming(path):
            before = path.read_bytes()  # first, so that a change during the reading is noticed at the next save
        content = read_text(path, readers.MAX_CHARACTERS, self._encoding)
        transcript = readers.parse_transcript(content, path, self.warnings.append)
        self.path, self.name, self._format = path, path.name, readers.format_of(content, path) or "json"
        self._target = path.resolve()  # so that a link stays a link
        self._originals, self._on_disk = Originals(self._target), digest(before)
        self._known = [(transcript, before)]
        with suppress(OSError):
            self._originals.follow(self._on_disk)
        return transcript

    @property
    def original_path(self) -> Path | None:
        """The copy of the file as it was before the edits, if it has any."""
        copies = self._originals.copies("original")
        return copies[-1] if copies and self._originals.has_written(self._on_disk) else None

    def original(self) -> Transcript:
        return self._read(self.original_path or self.path)

    def versions(self) -> list[Version]:
        def version(kind: str, copy: Path) -> Version:
            kept = datetime.fromtimestamp(copy.stat().st_mtime)
            return Version(kind, f"kept on {kept:%Y-%m-%d at %H:%M}", functools.partial(self._read, copy))

        return [version(kind, copy) for kind in KINDS for copy in self._originals.copies(kind)[::-1]]

    def keep_version(self) -> bool:
        with _naming(self.path):
            content = self._unchanged()
            is_edited = bool(self.original_path and self.original_path.read_bytes() != content)
            if is_edited:
                self._originals.keep("edited", content)
        return is_edited

    def save(self, changes: Sequence[Change], result: Transcript) -> None:
        content = next(
            (data for known, data in self._known if replace(known, language=result.language) == result), None
        )
        if content is None and (cause := _not_held(result, self._format)):
            raise NeedsCopyError(f"{cause}, and JSON has", self.path.with_suffix(".json"))
        if content is None and self._format == "json":
            content = to_json(result, self._segment_json).encode(errors="replace")
        self.write(render(result, self._format) if content is None else content)

    def write(self, content: bytes) -> None:
        with _naming(self.path), FileLock(self._originals.prepared() / "lock"):  # against a second screen
            before = self._unchanged()
            if is_read_only(self._target.parent):
                raise NeedsCopyError(f"the folder of {self.name} is read-only", Path.home() / self.name)
            if is_read_only(self._target):
                raise NeedsCopyError(f"{self.name} is read-only", self.path)
            if not self.original_path:
                self._originals.keep("original", before)
            self._originals.add_written(digest(content))  # first, so that no kill leaves it unlisted
            if not self._in_bulk:
                self._originals.set_reviewed(True)
            with replacing(self._target, tidy=not self._in_bulk) as draft:
                draft.write_bytes(content)
        self._on_disk = digest(content)
        forget(self._target)

    def continue_in(self, path: Path, transcript: Transcript) -> None:
        """Leave this file as it is, and from now on edit a new one that begins as `transcript`."""
        kind = path.suffix[1:].lower()
        if kind not in readers.READABLE:
            raise SpeechappError(f"the name must end in one of .{', .'.join(readers.READABLE)}")
        if cause := _not_held(transcript, kind):
            raise SpeechappError(cause)
        with _naming(path), path.open("xb") as file:
            file.write(render(transcript, kind))
        self._open(path)

    def _unchanged(self) -> bytes:
        content = self._target.read_bytes() if self._target.exists() else None
        if content is None or digest(content) != self._on_disk:
            raise NeedsCopyError(f"{self.name} was changed by another screen or program", self.path)
        return content

    def _read(self, copy: Path) -> Transcript:
        transcript = readers.read_transcript(copy, encoding=self._encoding)
        self._known.insert(0, (transcript, copy.read_bytes()))
        return transcript


def _not_held(transcript: Transcript, format_name: str) -> str:
    if format_name != "json" and transcript.notes:
        return f"{format_name.upper()} has no place for notes"
    if format_name == "srt" and any(segment.speaker for segment in transcript.segments):
        return "SRT has no place for speakers"
    return ""


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SpeechappError(f"{path}: {str(error.strerror).lower()}") from error


class RunDocument:
    """A saved run, to which each edit is appended."""

    def __init__(self, run: SavedRun, append: Callable[..., None]) -> None:
        self.run, self.name, self.text = run, run.name, run.text()
        self.opened, self._append = self.text.transcript, append

    @classmethod
    @contextmanager
    def claiming(cls, run: SavedRun) -> Iterator["RunDocument"]:
        with run.amending() as append:
            yield cls(run, append)

    def original(self) -> Transcript:
        return self.run.text(edited=False).transcript

    def versions(self) -> list[Version]:
        text, original = RunText(), self.original()
        replaced: list[Version] = []
        for record in self.run.records()[1]:
            is_whole = isinstance(record, Edit) and record.at == 0 and record.remove == len(text.transcript.segments)
            if is_whole and (before := text.transcript) != original:
                replaced.append(Version("edited", f"number {len(replaced) + 1}", functools.partial(replace, before)))
            text.apply(record)
        return [*replaced[::-1], Version("original", "as it was heard", self.original)]

    def keep_version(self) -> bool:
        """Its file is only appended to, so it has them all."""
        return self.text.transcript != self.original()

    def save(self, changes: Sequence[Change], result: Transcript) -> None:
        self._append(*changes)
