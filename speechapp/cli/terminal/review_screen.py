"""Hands the terminal to the review screen, and afterwards says where the edits are."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from speechapp.cli.terminal.console import complain, exit_now, quiet_c_libraries
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.jobs.batch.outputs import unedited_outputs
from speechapp.jobs.live.saved_runs import SavedRun
from speechapp.jobs.review.documents import Document, RunDocument, TranscriptFile
from speechapp.jobs.review.listening import Listening
from speechapp.jobs.review.recordings import Transcription, recording_of

if TYPE_CHECKING:
    from textual.app import App

    from speechapp.jobs.review.library import Library

Result = TypeVar("Result")

NO_RECORDING = "no recording was found beside it; --audio PATH names one"
NO_KEPT_AUDIO = "this run kept none. `live --keep-audio` does, and `open --audio PATH` names a recording"


@contextmanager
def loading_quickly() -> Iterator[None]:
    """Keep the garbage collector from walking over hours of words again and again, now and while the user scrolls."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def review_run(run: SavedRun, audio: Path | None, theme: str | None, track: int | None = None) -> None:
    kept = run.kept_audio if run.kept_audio.exists() else None
    with ExitStack() as stack:
        with loading_quickly():
            document = stack.enter_context(RunDocument.claiming(run))
        review(document, Listening(audio or kept, track, NO_KEPT_AUDIO), theme)


def browse(library: "Library", track: int | None, theme: str | None) -> None:
    """The list of a folder's recordings and the review of one of them take turns."""
    from speechapp.jobs.review.bulk_edits import behind_notes, update_other_formats
    from speechapp.tui.library.app import LibraryApp, Place
    from speechapp.tui.review.app import ReviewApp

    place = Place()
    while True:
        with quiet_c_libraries():
            if not (choice := _shown(screen := LibraryApp(library, place, theme))):
                break
        item = choice.item
        try:
            source = TranscriptFile(item.transcript) if item.transcript else library.transcription(item.path)
        except SpeechappError as error:
            place.problems.append(str(error))
            continue
        listening = Listening(item.recording or recording_of(item.path), track, NO_RECORDING)
        with quiet_c_libraries(), closing(listening):
            _shown(app := ReviewApp(source, listening, theme, choice.at))
        if app.return_code:
            exit_now(app.return_code)
        if app.transcribing:
            app.transcribing.join()  # it stops after its next few seconds of audio
        place.problems += [str(app.error)] if app.error else []
        if app.editor and app.editor.is_edited and item.transcript:
            try:
                place.problems += behind_notes(update_other_formats(item))
            except SpeechappError as error:
                place.problems.append(str(error))
        library.look()
    if library.step:
        complain("left before the end; transcribing carries on from here the next time")
    if library.step or screen.return_code:
        exit_now(screen.return_code or 0)


def _shown(app: "App[Result]") -> Result | None:
    sys.__stderr__ = sys.__stdout__  # type: ignore[misc]  # Textual draws on the former, now the null device
    return app.run()


def review(source: Document | Transcription, listening: Listening, theme: str | None) -> None:
    with loading_quickly():
        from speechapp.tui.review.app import ReviewApp

    with quiet_c_libraries(), closing(listening):
        _shown(app := ReviewApp(source, listening, theme))
    if app.error:
        raise app.error
    if app.editor is None and not app.return_code:
        complain("left before the end; the same command carries on from here")
        exit_now(0)
    if app.editor and (app.editor.is_edited or isinstance(source, Transcription)):
        click.secho(printable(_where(app.editor.document), lines=True), dim=True, err=True)
    if app.return_code:
        raise click.exceptions.Exit(app.return_code)


def _where(document: Document) -> str:
    if not isinstance(document, TranscriptFile):
        return f"Saved. To see it again: speechapp open {document.name}"
    original = f" The original is {document.original_path}" if document.original_path else ""
    made = unedited_outputs(document.path.with_suffix("")) if document.path.suffix == ".json" else {}
    others = ", ".join(path.name for path, origin in made.items() if origin.settings and path != document.path)
    behind = f"\nThe next `transcribe` into that folder brings the edits to {others}." if others and original else ""
    return f"Saved in {document.path}.{original}{behind}"
