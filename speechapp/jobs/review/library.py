"""A folder of recordings as a library: what each one is, and transcribing those that have no transcript yet."""

import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.formats.private_files import Originals
from speechapp.formats.readers import read_transcript
from speechapp.jobs.batch.outputs import tidy
from speechapp.jobs.library.listing import Item, is_other_data, list_folder
from speechapp.jobs.model_options import ModelOptions
from speechapp.jobs.review.bulk_edits import Applied
from speechapp.jobs.review.recordings import Transcription, transcript_of
from speechapp.progress import Step
from speechapp.recognition.options import DecodingOptions
from speechapp.storage import digest


@dataclass(frozen=True)
class Summary:
    seconds: float | None = None
    speakers: tuple[str, ...] = ()
    is_reviewed: bool = False
    problem: str = ""


class Library:
    """It outlives its screen, which closes while one recording is reviewed."""

    def __init__(
        self, folder: Path, results: Path | None, track: int | None, model: ModelOptions, decoding: DecodingOptions
    ) -> None:
        """`results` is where the transcripts are, if not beside their recordings."""
        self.folder, self._results = folder, results or folder
        self._options = track, model, decoding
        self._summaries: dict[Item, tuple[object, Summary]] = {}  # with the state of the file that each is of
        self._known: set[Path] = set()  # to be transcripts, which it takes a reading to tell
        self.items: list[Item] = []
        self.last_edit: Applied | None = None
        self.step: Step | None = None  # of the transcribing, while it goes on
        self.notices: list[str] = []  # from the transcribing, until the screen takes them
        self.look()
        for parent in {item.transcript.parent for item in self.items if item.transcript}:
            tidy(parent)

    def look(self) -> None:
        self.items = [item for found in list_folder(self.folder) if (item := self._with_transcripts(found))]
        self._known.update(path for item in self.items for path in item.transcripts)

    def _with_transcripts(self, item: Item) -> Item | None:
        elsewhere = (
            item.recording and not item.variant_of and self._results != self.folder and self._target(item.recording)
        )
        paths = (elsewhere,) if elsewhere and elsewhere.exists() else item.transcripts
        item = replace(
            item, transcripts=tuple(path for path in paths if path in self._known or not is_other_data(path))
        )
        is_result = self.folder.resolve() in self._results.resolve().parents and not item.recording
        if not item.recording and not item.transcripts:
            return None
        return None if is_result and item.path.resolve().is_relative_to(self._results.resolve()) else item

    def _target(self, recording: Path) -> Path:
        return transcript_of(recording, self._results / recording.parent.relative_to(self.folder))

    def name_of(self, item: Item) -> str:
        path = item.path if item.variant_of else item.recording or item.path
        return str(path.relative_to(self.folder))

    def summary(self, item: Item) -> Summary:
        """It reads the transcript and the recording's header, unless it has done so since they last changed."""
        try:
            status = item.path.stat()
            state = status.st_mtime_ns, status.st_size
            if self._summaries.get(item, (None,))[0] != state:
                self._summaries[item] = state, _summarised(item)
            is_reviewed = bool(item.transcript and Originals(item.transcript).is_reviewed)
            return replace(self._summaries[item][1], is_reviewed=is_reviewed)
        except (SpeechappError, OSError) as error:
            return Summary(problem=str(error))

    def toggle_reviewed(self, transcript: Path) -> None:
        originals = Originals(transcript)
        originals.set_reviewed(not originals.is_reviewed)

    def missing(self) -> list[Path]:
        return [item.recording for item in self.items if item.recording and not item.transcripts]

    def transcription(self, recording: Path) -> Transcription:
        return Transcription(recording, self._target(recording), *self._options)

    def transcribe_missing(self) -> None:
        """In the background. If the program ends first, each file carries on from its checkpoint the next time."""
        self.step = Step("Starting")
        threading.Thread(target=self._transcribe, args=(self.missing(),), name="transcribe", daemon=True).start()

    def _transcribe(self, recordings: list[Path]) -> None:
        try:
            for number, recording in enumerate(recordings, 1):
                self.notices += self._transcribe_one(
                    recording, f"Transcribing {recording.name}, {number} of {len(recordings)}"
                )
                self.look()
        finally:
            self.step = None

    def _transcribe_one(self, recording: Path, doing: str) -> Iterator[str]:
        """Yields its warnings, or the cause of its failure."""
        try:
            for news in self.transcription(recording).run(lambda step: setattr(self, "step", step)):
                self.step = Step(doing, news.seconds, news.total)
                yield from (f"{recording.name}: {warning}" for warning in news.warnings)
        except SpeechappError as error:
            yield str(error)


def _summarised(item: Item) -> Summary:
    from speechapp.audio.files import probe  # PyAV is slow to import

    if not item.transcript:
        return Summary(probe(item.path, None).seconds)
    segments = read_transcript(item.transcript).segments
    seconds = max((segment.end for segment in segments), default=None)
    with suppress(SpeechappError):
        seconds = (item.recording and probe(item.recording, None).seconds) or seconds
    Originals(item.transcript).follow(digest(item.transcript.read_bytes()))
    return Summary(seconds, tuple(dict.fromkeys(segment.speaker for segment in segments if segment.speaker)))
