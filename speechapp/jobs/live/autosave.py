"""Writing a run to the data folder as it happens."""

import itertools
import os
import shutil
from contextlib import ExitStack, suppress
from typing import Self

import numpy as np
import soundfile

from speechapp.audio import SAMPLE_RATE
from speechapp.errors import SpeechappError
from speechapp.formats.runs import Entry, Header, entry_record, header_record, to_line
from speechapp.jobs.live.backlog import read_leftovers
from speechapp.jobs.live.private_files import FILE_MODE, FOLDER_MODE, open_private
from speechapp.jobs.live.saved_runs import SavedRun, runs_folder, transcript_of
from speechapp.storage import replacing


class Autosave:
    """Appends to a run's file, and holds the claim on the run until it is closed."""

    def __init__(self, run: SavedRun) -> None:
        self.run = run
        self.problem = ""  # why the latest text is not on disk, if it is not
        self._unwritten = b""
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
        autosave._write(to_line(header_record(header)))
        return autosave

    def append(self, entry: Entry) -> None:
        """It is on disk when this returns, or else `problem` says why, and it is tried again with the next one."""
        self._write(to_line(entry_record(entry)))

    def finish(self, keep_audio: bool) -> None:
        """All the audio has been transcribed, so it goes. So does a run in which nothing was said."""
        if keep_audio:
            self._keep_audio()
        shutil.rmtree(self.run.waiting_audio, ignore_errors=True)
        self._write("")  # a full disk has a little room now
        if self.problem:
            raise SpeechappError(f"{self.run.path}: the end of the text could not be saved: {self.problem}")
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
