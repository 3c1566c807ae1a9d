"""The runs in the user's data folder: where their files lie, and how to find, read and delete them."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from speechapp.errors import SpeechappError
from speechapp.formats.runs import Edit, Entry, Header, Notes, Party, Record, read_run, record_fields, to_line
from speechapp.jobs.live.run_text import RunText
from speechapp.jobs.search_index.database import forget
from speechapp.storage import data_folder

FILE_MODE, FOLDER_MODE = 0o600, 0o700  # for the owner alone; on Windows the user's data folder is already so
LAST = "last"  # stands for the newest run's name


class RunInUseError(SpeechappError):
    """Another process is recording it, or finishing it."""


@dataclass(frozen=True)
class SavedRun:
    path: Path  # of its text

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def kept_audio(self) -> Path:
        return self.path.with_suffix(".flac")

    @property
    def waiting_audio(self) -> Path:
        """Holds the backlogs, and is there until the run is finished."""
        return self.path.with_suffix(".waiting")

    def start_time(self) -> float:
        """As a timestamp. Names cannot give the order: local time goes back in autumn, and on a flight west."""
        with suppress(OSError), self.path.open("rb") as file:
            with suppress(SpeechappError):
                return read_run([file.readline()], self.name)[0].started.timestamp()
            return self.path.stat().st_mtime
        return 0.0

    def backlog_folders(self, parties: Sequence[Party]) -> list[Path]:
        several = [self.waiting_audio / str(number) for number in range(1, len(parties) + 1)]
        return several if len(parties) > 1 else [self.waiting_audio]

    def guess_parties(self) -> tuple[Party, ...]:
        """For a run whose header never reached the disk."""
        count = sum(path.is_dir() for path in self.waiting_audio.iterdir())
        return tuple(Party(f"Device {number + 1}") for number in range(count)) if count > 1 else (Party(),)

    def records(self) -> tuple[Header, list[Record]]:
        with self.path.open("rb") as file:
            return read_run(file, str(self.path))

    def text(self, edited: bool = True) -> RunText:
        """Unless `edited`, it is as the run left it: the corrections made since are passed over."""
        return RunText(record for record in self.records()[1] if edited or not isinstance(record, Edit | Notes))

    def read(self) -> tuple[Header, list[Entry]]:
        header, records = self.records()
        return header, RunText(records).entries

    @contextmanager
    def amending(self) -> Iterator[Callable[..., None]]:
        """Claim the run, and yield a function that appends its arguments to the file: all of them, or none."""

        def append(*records: Record) -> None:
            lines = "".join(to_line(record_fields(record)) for record in records).encode()
            try:
                with open_private(self.path, "r+b") as file:
                    lines, size = missing_newline(file) + lines, file.tell()
                    try:
                        while lines:
                            lines = lines[file.write(lines) :]
                        os.fsync(file.fileno())
                    except OSError:
                        file.truncate(size)
                        raise
            except OSError as error:
                raise SpeechappError(f"{self.path}: {error.strerror}") from error
            forget(self.path)

        with self.claimed():
            yield append

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Be the only process that changes it. The system gives up the claim of one that is killed."""
        lock_path = self.path.with_suffix(".lock")
        lock = FileLock(lock_path, mode=FILE_MODE, thread_local=False, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise RunInUseError(f"{self.name}: still running") from None
        try:
            yield
        finally:
            lock.release()
            with suppress(OSError):
                lock_path.unlink()

    def delete(self) -> None:
        with self.claimed():
            shutil.rmtree(self.waiting_audio, ignore_errors=True)
            self.kept_audio.unlink(missing_ok=True)
            self.path.unlink(missing_ok=True)
        forget(self.path)


def runs_folder() -> Path:
    return data_folder() / "runs"


def saved_runs() -> list[SavedRun]:
    """Oldest first."""
    return sorted(map(SavedRun, sorted(runs_folder().glob("[0-9]*.jsonl"))), key=SavedRun.start_time)


def find_run(name: str) -> SavedRun:
    """`name` is a run's, or the start of only one run's, or `LAST`."""
    runs = saved_runs()
    if name == LAST:
        matches = runs[-1:]
    else:
        matches = [run for run in runs if run.name == name] or [run for run in runs if run.name.startswith(name)]
    if not matches or not name:
        raise SpeechappError(f"no run is called {name!r}; `speechapp history` lists them" if runs else "no saved runs")
    if len(matches) > 1:
        raise SpeechappError(f"{len(matches)} runs begin with {name!r}; give more of the name")
    return matches[0]


def open_private(path: Path, mode: str) -> IO[bytes]:
    """Unbuffered, so that what has been written survives the death of the process."""
    return open(path, mode, buffering=0, opener=lambda name, flags: os.open(name, flags, FILE_MODE))


def missing_newline(file: IO[bytes]) -> bytes:
    """Go to the end, and return what must be written first if a crash cut the last line short."""
    if not file.seek(0, os.SEEK_END):
        return b""
    file.seek(-1, os.SEEK_END)
    return b"" if file.read() == b"\n" else b"\n"
