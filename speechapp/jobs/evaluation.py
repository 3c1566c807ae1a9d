"""Transcribes a manifest's recordings and scores them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from speechapp.audio.files import probe
from speechapp.errors import UnreadableAudioError
from speechapp.jobs.batch.tasks import Event, Failed, Finished, Selection, Task
from speechapp.jobs.batch.threads import run_here
from speechapp.jobs.manifest import read_manifest
from speechapp.jobs.model_options import ModelOptions
from speechapp.jobs.scoring import score, wer_by_language
from speechapp.progress import Progress
from speechapp.recognition.options import DecodingOptions
from speechapp.transcript import Transcript

_ENGLISH = re.compile(r"(en|eng|english)([-_].*)?", re.IGNORECASE)


class Evaluation:
    def __init__(self, manifest: Path, decoding: DecodingOptions, encoding: str | None = None) -> None:
        self._rows = read_manifest(manifest, encoding)
        self._transcripts: dict[str, Transcript] = {}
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
                self._transcripts[event.name] = event.transcript
            yield event

    def figures(self) -> dict[str, Any]:
        """The set is scored as English if its `language` column says so or, with none, if most of it was heard so."""
        transcripts = [self._transcripts[row["audio"]] for row in self._rows]
        texts = [row["text"] for row in self._rows], [transcript.text for transcript in transcripts]
        stated = [row.get("language", "") for row in self._rows]
        if not any(stated):
            return score(*texts, english=2 * sum(each.language == "en" for each in transcripts) >= len(transcripts))
        figures: dict[str, Any] = score(*texts, english=all(map(_ENGLISH.fullmatch, filter(None, stated))))
        if "wer" in figures:
            figures["languages"] = wer_by_language(*texts, [language or "not stated" for language in stated])
        return figures
