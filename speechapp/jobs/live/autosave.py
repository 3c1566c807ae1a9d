"""Writing a run to the data folder as it happens."""

import itertools
import os
import shutil
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.audio.sources import NO_SAMPLES
from speechapp.errors import SpeechappError
from speechapp.formats.runs import End, Header, Party, Record, header_fields, record_fields, to_line
from speechapp.jobs.live.backlog import chunk_files, leftover_seconds, read_leftovers
from speechapp.jobs.live.saved_runs import FILE_MODE, FOLDER_MODE, SavedRun, missing_newline, open_private, runs_folder
from speechapp.storage import replacing
from speechapp.text.replacement_tables import as_csv, read_replacements
from speechapp.text.replacements import Row
from speechapp.transcript import Note, Segment

TABLE = "replacements.csv"  # it lies with the waiting audio, and goes when that does
RETRY_SECONDS = 1.0  # a try may delete and rewrite a chunk of audio


class Autosave:
    """Appends to a run's file, and holds the claim on the run until it is closed."""

    def __init__(self, run: SavedRun) -> None:
        self.run = run
        self.problem = ""  # why the latest text is not on disk, if it is not
        self._unwritten = b""
        self._transcribed: deque[Path] = deque()  # chunks of audio that wait only for their text to be saved
        self._next_try = 0.0
        with ExitStack() as stack:
            stack.enter_context(run.claimed())
            self._file = stack.enter_context(open_private(run.path, "r+b"))
            self._unwritten = missing_newline(self._file)
            self._resources = stack.pop_all()

    @classmethod
    def begin(cls, header: Header, replacements: Sequence[Row] = ()) -> Self:
        folder, stem = runs_folder(), f"{header.started:%Y%m%d-%H%M%S}"
        try:
            folder.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
            for name in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
                run = SavedRun(folder / f"{name}.jsonl")
                with suppress(FileExistsError):
                    run.path.touch(FILE_MODE, exist_ok=False)
                    break
            with ExitStack() as on_failure:  # a full disk may have room for an empty file, and none for a folder
                on_failure.callback(run.delete)
                autosave = on_failure.enter_context(closing(cls(run)))
                for waiting in (run.waiting_audio, *run.backlog_folders(header.parties)):
                    waiting.mkdir(FOLDER_MODE, exist_ok=True)
                if replacements:  # for a recovery
                    with open_private(run.waiting_audio / TABLE, "wb") as file:
                        file.write(as_csv(replacements).encode())
                on_failure.pop_all()
        except OSError as error:
            raise SpeechappError(f"cannot save in {folder}: {error.strerror}; --no-save runs without") from error
        autosave.write_header(header)
        return autosave

    def replacements(self) -> tuple[Row, ...]:
        """Those that an unfinished run began with."""
        path = self.run.waiting_audio / TABLE
        return read_replacements(path, "utf-8") if path.exists() else ()

    def write_header(self, header: Header) -> None:
        self._write(to_line(header_fields(header)))

    def append(self, *records: Record) -> None:
        """They are on disk when this returns, or else `problem` says why, and `retry` tries again."""
        self._write("".join(to_line(record_fields(record)) for record in records))

    def discard(self, chunks: Iterable[Path]) -> None:
        """Delete audio that has been transcribed, as soon as all the text is on disk."""
        self._transcribed.extend(chunks)
        while self._transcribed and not self.problem:
            self._transcribed.popleft().unlink(missing_ok=True)

    def retry(self) -> None:
        """Call it as often as you like."""
        if self.problem and time.monotonic() >= self._next_try:
            self._next_try = time.monotonic() + RETRY_SECONDS
            self._catch_up()

    def finish(self, parties: Sequence[Party], seconds: float, keep_audio: bool, whole_audio: bool = True) -> None:
        """All the audio has been transcribed, so it goes once the text is saved. So does a run with no words.

        `whole_audio` says whether all the audio reached the disk.
        """
        folders = self.run.backlog_folders(parties)
        self._transcribed = deque(chunk for folder in folders for chunk in chunk_files(folder))
        self._catch_up()
        if self.problem:
            raise SpeechappError(self._give_up(any(map(leftover_seconds, folders)), whole_audio))
        if keep_audio:
            self._keep_audio(folders)
        self.append(End(seconds))  # before the audio goes, or a kill here would lose the length
        shutil.rmtree(self.run.waiting_audio, ignore_errors=True)
        self.problem, self._unwritten = "", b""  # a disk with no room for the length has lost no words
        if not keep_audio and not any(isinstance(each, Segment | Note) and each.text for each in self.run.records()[1]):
            self._delete()

    def _give_up(self, has_audio: bool, whole_audio: bool) -> str:
        """The message for a run whose text is not all on disk. A run that has nothing there is removed."""
        if not has_audio and self.run.path.read_bytes().count(b"\n") < 2:
            self._delete()
            return f"nothing of this run could be saved in {self.run.path.parent}: {self.problem}. Copy its text now"
        if not has_audio:
            outlook = "Nor could its audio, so copy the text now"
        elif whole_audio:
            outlook = "The next start transcribes the audio that is on disk"
        else:
            outlook = "Nor could all of its audio, so copy the text now"
        return f"{self.run.path}: the end of the text could not be saved: {self.problem}. {outlook}"

    def _delete(self) -> None:
        self._file.close()
        shutil.rmtree(self.run.waiting_audio, ignore_errors=True)
        self.run.path.unlink()

    def close(self) -> None:
        self._resources.close()

    def _write(self, line: str) -> None:
        if self._file.closed:  # the run had nothing to keep
            return
        self._unwritten += line.encode()
        try:
            while self._unwritten:
                self._unwritten = self._unwritten[self._file.write(self._unwritten) :]
            os.fsync(self._file.fileno())
            self.problem = ""
        except OSError as error:
            self.problem = error.strerror or str(error)

    def _catch_up(self) -> None:
        self._write("")
        while self.problem and self._transcribed and self._trade_for_text(self._transcribed[0]):
            self._transcribed.popleft()

    def _trade_for_text(self, chunk: Path) -> bool:
        """Deleting 2 s of audio frees enough space for minutes of text. If none is written, the audio is restored."""
        with suppress(OSError):
            audio, owed = chunk.read_bytes(), len(self._unwritten)
            chunk.unlink()
            self._write("")
            if not audio or not self.problem or len(self._unwritten) < owed:
                return True
            with open_private(chunk, "wb") as file:
                file.write(audio)
        return False

    def _keep_audio(self, folders: Sequence[Path]) -> None:
        if self.run.kept_audio.exists():
            return  # a crash came just after it was written
        encoded = self.run.waiting_audio / self.run.kept_audio.name  # here, a draft that is cut short goes with the run
        try:
            with replacing(encoded, FILE_MODE) as draft:
                draft.touch(FILE_MODE)
                with soundfile.SoundFile(draft, "w", SAMPLE_RATE, len(folders), "PCM_16", format="FLAC") as flac:
                    for blocks in itertools.zip_longest(*map(_whole_seconds, folders), fillvalue=NO_SAMPLES):
                        length = max(map(len, blocks))
                        flac.write(np.stack([np.pad(each, (0, length - len(each))) for each in blocks], 1).clip(-1, 1))
            encoded.replace(self.run.kept_audio)
        except soundfile.LibsndfileError as error:
            raise SpeechappError(f"{self.run.kept_audio}: {error.error_string} The next start tries again") from error


def _whole_seconds(folder: Path) -> Iterator[Samples]:
    """A backlog's audio a second at a time, with silence where it has none, so that the times stay right."""
    second, start, filled = np.zeros(SAMPLE_RATE, np.float32), 0, 0
    for position, block in read_leftovers(folder):
        while len(block):
            while position >= start + SAMPLE_RATE:
                yield second
                second, start = np.zeros(SAMPLE_RATE, np.float32), start + SAMPLE_RATE
            piece, block = np.split(block, [start + SAMPLE_RATE - position])
            second[position - start :][: len(piece)] = piece
            position += len(piece)
            filled = position - start
    yield second[:filled]
