"""How far a file has come. It is a cache: one that cannot be used is ignored, and the work is done again."""

import json
from dataclasses import dataclass
from pathlib import Path

from speechapp import __version__
from speechapp.formats.json_format import segment_fields, segment_from_fields
from speechapp.jobs.batch.origin import digest
from speechapp.jobs.batch.outputs import write_atomically
from speechapp.transcript import Segment

VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    segments: tuple[Segment, ...] = ()
    passes_done: int = 0  # a file whose channels are split has one pass for each
    stream_state: bytes = b""  # of the pass under way


@dataclass(frozen=True)
class Checkpoints:
    """One file: a line of JSON, and then the stream's own state."""

    path: Path
    key: str  # a digest of the input and the options

    def load(self) -> Checkpoint:
        try:
            line, _, state = self.path.read_bytes().partition(b"\n")
            head = json.loads(line)
            if head["for"] != self._purpose(state):
                return Checkpoint()
            return Checkpoint(tuple(map(segment_from_fields, head["segments"])), head["passes_done"], state)
        except (OSError, ValueError, KeyError, TypeError):
            return Checkpoint()

    def save(self, checkpoint: Checkpoint) -> None:
        segments = [segment_fields(segment) for segment in checkpoint.segments]
        head = {
            "for": self._purpose(checkpoint.stream_state),
            "passes_done": checkpoint.passes_done,
            "segments": segments,
        }
        write_atomically(self.path, json.dumps(head).encode() + b"\n" + checkpoint.stream_state)

    def _purpose(self, state: bytes) -> dict[str, object]:
        return {"version": VERSION, "speechapp": __version__, "key": self.key, "state": digest(state)}
