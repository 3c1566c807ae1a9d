"""The runs in the user's data folder: where their files lie, and how to find, read and delete them."""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from speechapp.errors import SpeechappError
from speechapp.formats.runs import Entry, Header, read_run
from speechapp.jobs.live.dictation import add_entry
from speechapp.jobs.live.private_files import FILE_MODE
from speechapp.storage import data_folder
from speechapp.transcript import Segment, Transcript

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
        """The backlog's folder, which is there until the run is finished."""
        return self.path.with_suffix(".waiting")

    def start_time(self) -> float:
        """As a timestamp. Names cannot give the order: local time goes back in autumn, and on a flight west."""
        with suppress(OSError), self.path.open("rb") as file:
            with suppress(SpeechappError):
                return read_run([file.readline()], self.name)[0].started.timestamp()
            return self.path.stat().st_mtime
        return 0.0

    def read_as_written(self) -> tuple[Header, list[Entry]]:
        """With each dictated mark still at the time when it was said."""
        with self.path.open("rb") as file:
            return read_run(file, str(self.path))

    def read(self) -> tuple[Header, list[Entry]]:
        header, written = self.read_as_written()
        entries: list[Entry] = []
        for entry in written:
            add_entry(entries, entry)
        return header, entries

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


def transcript_of(entries: Iterable[Entry]) -> Transcript:
    return Transcript(tuple(entry for entry in entries if isinstance(entry, Segment)))
