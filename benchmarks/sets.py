"""The evaluation sets, and each system's transcripts of them.

Transcripts and the encoders' outputs are kept in a work folder, so a stopped run goes on. Empty it after a change.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.whisper_peer import load_whisper
from speechapp import Recognizer, Segment, Transcript, Word
from speechapp.audio.files import read_blocks
from speechapp.jobs.manifest import read_manifest
from speechapp.models.catalogue import AUTO
from training.remembering import remembering_recognizer

System = Callable[[np.ndarray], Transcript]


class Bench:
    def __init__(self, speech: Path, work: Path, threads: int) -> None:
        self.speech, self.work = speech, work
        self.recognizer = functools.cache(
            lambda model: Recognizer(model, threads) if model == AUTO else remembering_recognizer(work, model, threads)
        )
        self._whisper = functools.cache(lambda size: load_whisper(size, work, threads))

    def ours(self, model: str, **options: Any) -> System:
        return lambda samples: self.recognizer(model).transcribe(samples, **options)

    def whisper(self, size: str) -> System:
        """Only its text is scored, so all of it stands as one word."""
        return lambda samples: Transcript((Segment((Word(self._whisper(size)(samples), 0, 0, 1),)),))

    def rows(self, name: str) -> list[dict[str, str]]:
        return read_manifest(self.speech / f"eval/{name}.tsv")

    def references(self, name: str) -> list[str]:
        return [row["text"] for row in self.rows(name)]

    def transcripts(self, label: str, system: System, name: str) -> list[Transcript]:
        folder, transcripts = self.work / label / name, []
        folder.mkdir(parents=True, exist_ok=True)
        for row in self.rows(name):
            if not (path := folder / f"{Path(row['audio']).stem}.json").exists():
                system(samples_of(row)).save(path)
            transcripts.append(Transcript.load(path))
        return transcripts

    def texts(self, label: str, system: System, name: str) -> list[str]:
        return [transcript.text for transcript in self.transcripts(label, system, name)]


def samples_of(row: dict[str, str]) -> np.ndarray:
    return np.concatenate(list(read_blocks(row["audio"])))


def print_row(*cells: object, heading: bool = False) -> None:
    shown = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)
    if heading:
        print("| --- " + "| ---: " * (len(cells) - 1) + "|")
