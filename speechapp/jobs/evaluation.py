"""Transcribes a manifest's recordings and scores them."""

from collections.abc import Iterator
from pathlib import Path

from speechapp.audio.containers import UnreadableAudioError
from speechapp.audio.files import probe
from speechapp.jobs.batch.run import run_here
from speechapp.jobs.batch.tasks import Event, Failed, Finished, Selection, Task
from speechapp.jobs.scoring import read_manifest, score
from speechapp.progress import Progress
from speechapp.recognition.options import DecodingOptions, ModelOptions


class Evaluation:
    def __init__(self, manifest: Path, decoding: DecodingOptions) -> None:
        self._rows = read_manifest(manifest)
        self._texts: dict[str, str] = {}
        self._unreadable: list[Failed] = []
        self.tasks: list[Task] = []
        for audio in dict.fromkeys(row["audio"] for row in self._rows):
            try:
                self.tasks.append(Task(audio, Path(audio), Selection(), decoding, seconds=probe(audio).seconds))
            except UnreadableAudioError as error:
                self._unreadable.append(Failed(audio, error.cause))

    def run(self, model: ModelOptions, progress: Progress) -> Iterator[Event]:
        """If any recording cannot be opened, report those and load no model."""
        for event in self._unreadable or run_here(self.tasks, model, progress):
            if isinstance(event, Finished):
                self._texts[event.name] = event.transcript.text
            yield event

    def figures(self) -> dict[str, float]:
        return score([row["text"] for row in self._rows], [self._texts[row["audio"]] for row in self._rows])
