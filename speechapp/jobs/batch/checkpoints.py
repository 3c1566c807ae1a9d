"""How far a file has come. It is a cache: one that cannot be used is ignored, and the work is done again."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from speechapp.formats.migrations import transcript_in_first_checkpoint
from speechapp.formats.private_files import write_privately
from speechapp.jobs.batch.outputs import write_atomically
from speechapp.recognition.pipeline import Checkpoint
from speechapp.transcript import Transcript

VERSION = 2


@dataclass(frozen=True)
class SavedWork:
    checkpoint: Checkpoint = field(default_factory=Checkpoint)
    transcript: Transcript | None = None  # once it is finished
    finished_with: str = ""  # the options that turned what was heard into that transcript
    key: str = ""
    version: int = VERSION


@dataclass(frozen=True)
class CheckpointFile:
    path: Path
    key: str  # a digest of the input and of the options that change what is heard
    in_cache: bool = False  # of this machine, and not beside the outputs

    def load(self) -> SavedWork:
        try:
            content = self.path.read_bytes()
            if transcript := transcript_in_first_checkpoint(content, self.key):
                return SavedWork(transcript=transcript, finished_with=repr((None, False)))  # no speakers, no dictation
            saved = msgspec.msgpack.decode(content, type=SavedWork)
        except (OSError, msgspec.DecodeError):
            return SavedWork()
        return saved if (saved.key, saved.version) == (self.key, VERSION) else SavedWork()

    def save(self, work: SavedWork) -> None:
        content = msgspec.msgpack.encode(replace(work, key=self.key))
        if self.in_cache:
            with suppress(OSError):  # a cache that is full or read-only does not stop the job
                write_privately(self.path, content)
        else:
            write_atomically(self.path, content)
