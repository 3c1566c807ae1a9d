"""Writing a run to the data folder as it happens."""

import itertools
import os
import shutil
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import numpy as np
import soundfile

from speechapp.audio import SAMPLE_RATE
from speechapp.errors import SpeechappError
from speechapp.formats.runs import Entry, Header, entry_record, header_record, to_line
from speechapp.jobs.live.backlog import chunk_files, read_leftovers
from speechapp.jobs.live.private_files import FILE_MODE, FOLDER_MODE, open_private
from speechapp.jobs.live.saved_runs import SavedRun, runs_folder, transcript_of
from speechapp.storage import replacing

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
            if self._file.seek(0, os.SEEK_END):
                self._file.seek(-1, os.SEEK_END)
                self._unwritten = b"" if self._file.read() == b"\n" else b"\n"  # a crash cut the last line short
            self._resources = stack.pop_all()

    @classmethod
    def begin(cls, header: Header) -> Self:
        folder, stem = runs_folder(), f"{header.started:%Y%m%d-%H%M%S}"
        try:
            folder.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
            for name in itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2))):
                run = SavedRun(folder / f"{name}.jsonl")
                with suppress(FileExistsError):
                    run.path.touch(FILE_MODE, exist_ok=False)
                    break
            autosave = cls(run)
            run.waiting_audio.mkdir(FOLDER_MODE, exist_ok=True)
        except OSError as error:
            raise SpeechappError(f"cannot save in {folder}: {error.strerror}; --no-save runs without") from error
        autosave.write_header(header)
        return autosave

    def write_header(self, header: Header) -> None:
        self._write(to_line(header_record(header)))

    def append(self, entry: Entry) -> None:
        """It is on disk when this returns, or else `problem` says why, and `retry` tries again."""
        self._write(to_line(entry_record(entry)))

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

    def finish(self, keep_audio: bool) -> None:
        """All the audio has been transcribed, so it goes once the text is saved. So does a run with no words."""
        self._transcribed = deque(chunk_files(self.run.waiting_audio))
        self._catch_up()
        if self.problem:
            raise SpeechappError(
                f"{self.run.path}: the end of the text could not be saved: {self.problem}. "
                "The next start transcribes the audio that is on disk"
            )
        if keep_audio:
            self._keep_audio()
        shutil.rmtree(self.run.waiting_audio, ignore_errors=True)
        if not keep_audio and not transcript_of(self.run.read()[1]).segments:
            self._file.close()
            self.run.path.unlink()

    def close(self) -> None:
        self._resources.close()

    def _write(self, line: str) -> None:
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
        """The room of two seconds of audio holds minutes of text. If no text goes into it, the audio is put back."""
        with suppress(OSError):
            audio, owed = chunk.read_bytes(), len(self._unwritten)
            chunk.unlink()
            self._write("")
            if not audio or not self.problem or len(self._unwritten) < owed:
                return True
            with open_private(chunk, "wb") as file:
                file.write(audio)
        return False

    def _keep_audio(self) -> None:
        if self.run.kept_audio.exists():
            return  # a crash came just after it was written
        encoded = self.run.waiting_audio / self.run.kept_audio.name  # here, a draft that is cut short goes with the run
        try:
            with replacing(encoded) as draft:
                draft.touch(FILE_MODE)
                with soundfile.SoundFile(draft, "w", SAMPLE_RATE, 1, "PCM_16", format="FLAC") as flac:
                    for position, block in read_leftovers(self.run.waiting_audio):
                        if position > flac.frames:  # the disk was full here; silence keeps the times right
                            flac.write(np.zeros(position - flac.frames, np.int16))
                        flac.write(block.clip(-1, 1))
            encoded.replace(self.run.kept_audio)
        except soundfile.LibsndfileError as error:
            raise SpeechappError(f"{self.run.kept_audio}: {error.error_string} The next start tries again") from error
