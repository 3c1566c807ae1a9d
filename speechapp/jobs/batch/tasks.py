"""One file's task and the events that report on it, as plain values that can be sent between processes."""

from dataclasses import dataclass
from pathlib import Path

from speechapp.jobs.batch.checkpoints import CheckpointFile
from speechapp.recognition.options import DecodingOptions
from speechapp.transcript import Segment, Transcript


@dataclass(frozen=True)
class Selection:
    """Which of a file's audio to transcribe."""

    track: int | None = None  # counted from 1
    start: float = 0.0
    end: float | None = None
    split_channels: bool = False
    channel: int | None = None  # counted from 1; None is all of them


@dataclass(frozen=True)
class Task:
    name: str  # as the user would know it; no two tasks of a job share one
    path: Path
    selection: Selection
    decoding: DecodingOptions
    channels: tuple[int | None, ...] = (None,)  # one pass for each, counted from 0; None is all of them mixed
    seconds: float | None = None  # over all passes, by the file's header
    checkpoints: CheckpointFile | None = None
    afresh: bool = False  # transcribe it again, even if its checkpoint is finished
    dictation: bool = False
    saved_words: Path | None = None  # a JSON transcript that stands for what is heard, so that only speakers are found

    @property
    def keeps_its_segments(self) -> bool:
        """Whether its transcript is just the segments of its `Advanced` events and then the last few."""
        return len(self.channels) == 1 and not self.dictation and not self.decoding.speakers


@dataclass(frozen=True)
class Advanced:
    name: str
    seconds: float  # of the task's audio, so far
    segments: tuple[Segment, ...] = ()  # those that have just become final, or that a checkpoint held


@dataclass(frozen=True)
class Finished:
    name: str
    transcript: Transcript
    seconds: float = 0.0  # of audio transcribed in this run, so not what a checkpoint held
    provisional: bool = False  # it has gaps that a later run may fill


@dataclass(frozen=True)
class Failed:
    name: str
    cause: str

    @classmethod
    def unexpectedly(cls, name: str, error: Exception) -> "Failed":
        """A fault of ours or of a library, which one odd file must not turn into the end of the job."""
        return cls(name, f"unexpected {type(error).__name__}: {error}")


Event = Advanced | Finished | Failed
