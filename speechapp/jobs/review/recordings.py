"""Pairs a transcript with its recording, and makes the transcript of a recording that has none."""

import glob
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from speechapp.errors import SpeechappError
from speechapp.formats.readers import READABLE
from speechapp.jobs.batch.outputs import OutputOptions, input_of
from speechapp.jobs.library.listing import MEDIA
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Progress
from speechapp.recognition.options import DecodingOptions
from speechapp.transcript import Segment

if TYPE_CHECKING:
    from speechapp.jobs.batch.plan import Plan


def recording_of(transcript: Path) -> Path | None:
    """The one that it was made from, or else one with the same name: `talk.mp4` for `talk.srt` or `talk.en.srt`."""
    if source := _recorded_source(transcript):
        return source
    stem = transcript.with_suffix("")
    for name in (stem.name, stem.stem):
        beside = {path.name[len(name) :].lower(): path for path in stem.parent.glob(f"{glob.escape(name)}.*")}
        if found := next((beside[f".{kind}"] for kind in MEDIA if f".{kind}" in beside), None):
            return found
    return None


def _recorded_source(transcript: Path) -> Path | None:
    source = input_of(transcript)
    return source if source and source.suffix[1:].lower() not in READABLE else None


def transcript_of(recording: Path, folder: Path) -> Path:
    """The recording's transcript in the folder, or else the JSON file that is to hold it."""
    short = OutputOptions(folder).stem(Path(recording.name))
    names = [Path(f"{stem}.{kind}") for kind in READABLE for stem in (folder / recording.name, short)]
    existing = [path for path in names if path.is_file()]
    own = [path for path in existing if (source := _recorded_source(path)) is None or source.samefile(recording)]
    return own[0] if own else names[0 if existing else 1]


@dataclass(frozen=True)
class Transcribed:
    """How far a transcription has come."""

    seconds: float
    total: float | None
    segments: tuple[Segment, ...] = ()  # those that have just become final
    warnings: tuple[str, ...] = ()


class Transcription:
    """The same job as `transcribe -f json`, so it resumes after a kill, and its result is known as ours."""

    def __init__(
        self, recording: Path, target: Path, track: int | None, model: ModelOptions, decoding: DecodingOptions
    ) -> None:
        """Raises at once if the recording cannot be read, or the transcript could not be written."""
        from speechapp.jobs.batch.plan import BatchOptions, make_plan  # PyAV is slow to import
        from speechapp.jobs.batch.tasks import Selection

        output = OutputOptions(target.parent, ("json",), keep_extension=target.stem == recording.name)
        options = BatchOptions(model, decoding, Selection(track), output)
        self.target = target
        self._plan: Plan = make_plan([str(recording)], options, scratch=target.parent)
        for failure in self._plan.failures:
            raise SpeechappError(f"{failure.name}: {failure.cause}")

    def run(self, progress: Progress) -> Iterator[Transcribed]:
        """When it ends, the transcript is in `target`."""
        from speechapp.jobs.batch.run import run_plan
        from speechapp.jobs.batch.tasks import Advanced, Failed, Finished

        total = self._plan.tasks[0].seconds
        with closing(run_plan(self._plan, progress=progress)) as events:
            for event in events:
                if isinstance(event, Advanced):
                    yield Transcribed(event.seconds, total, event.segments)
                elif isinstance(event, Finished):
                    yield Transcribed(total or 0, total, warnings=event.transcript.warnings)
                elif isinstance(event, Failed):
                    raise SpeechappError(f"{event.name}: {event.cause}")
