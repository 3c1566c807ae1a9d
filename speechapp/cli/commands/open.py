"""`speechapp open`"""

import os
import sys
from pathlib import Path

import click
from click.core import ParameterSource

from speechapp.cli.encoding import named_encoding
from speechapp.cli.options import decoding_options, model_options, speakers_option
from speechapp.errors import SpeechappError
from speechapp.formats.readers import READABLE
from speechapp.jobs.model_options import ModelOptions
from speechapp.recognition.options import DecodingOptions


@click.command("open")
@click.argument("name", metavar="[FILE|FOLDER|RUN]", default="last")
@click.option("--audio", type=click.Path(path_type=Path), metavar="PATH", help="The recording, if it is not found.")
@click.option("--track", type=click.IntRange(min=1), metavar="N", help="The audio track, counted from 1.")
@click.option("-o", "--output-dir", type=click.Path(path_type=Path), metavar="DIR", help="For a new transcript.")
@click.option("--theme", envvar="SPEECHAPP_THEME", metavar="NAME", help="light, dark, or one from the palette.")
@model_options
@decoding_options
@speakers_option
def command(
    name: str,
    audio: Path | None,
    track: int | None,
    output_dir: Path | None,
    theme: str | None,
    model: ModelOptions,
    decoding: DecodingOptions,
) -> None:
    """Listen to a transcript, correct it and export it.

    FILE is a transcript (JSON, SRT, VTT or ASS) or a recording, which is transcribed if it has none beside it.
    FOLDER lists its recordings, to open one, or to search, transcribe or correct them all.
    RUN is a name from `speechapp history`. The default is the last run.
    """
    from speechapp.cli.terminal.review_screen import NO_RECORDING, browse, loading_quickly, review, review_run
    from speechapp.jobs.live.saved_runs import SavedRun, find_run
    from speechapp.jobs.review.documents import TranscriptFile
    from speechapp.jobs.review.listening import Listening
    from speechapp.jobs.review.recordings import Transcription, recording_of, transcript_of

    if theme:
        from speechapp.cli.terminal.live_screen import check_theme  # it imports the whole of a live run

        theme = check_theme(theme)
    path, kind = Path(name), Path(name).suffix[1:].lower()
    if audio and not audio.is_file():
        raise SpeechappError(f"{audio}: no such file")
    if name and path.is_dir() and click.get_current_context().get_parameter_source("name") != ParameterSource.DEFAULT:
        from speechapp.jobs.review.library import Library

        if audio or named_encoding():
            raise click.UsageError(f"--{'audio' if audio else 'encoding'} is for one transcript, not for a folder")
        if not (library := Library(path, output_dir, track, model, decoding)).items:
            raise SpeechappError(f"{name}: no recordings or transcripts there")
        _check_terminal()
        browse(library, track, theme)
        return
    if not path.is_file() and (kind or path.name != name):
        raise SpeechappError(f"{name}: no such file or folder")
    if not path.is_file() or kind == "jsonl":
        run = SavedRun(path) if path.is_file() else find_run(name)
        _check_terminal()
        review_run(run, audio, theme, track)
        return
    transcript = path if kind in READABLE else transcript_of(path, output_dir or path.parent)
    source: TranscriptFile | Transcription
    if transcript.exists():
        with loading_quickly():
            source = TranscriptFile(transcript, named_encoding())
        if decoding != DecodingOptions() or _names_a_model():
            source.warnings.append(f"{transcript.name} is there already, so nothing was transcribed with your options.")
    else:
        source = Transcription(path, transcript, track, model, decoding)
    _check_terminal()
    review(source, Listening(audio or (recording_of(path) if kind in READABLE else path), track, NO_RECORDING), theme)


def _names_a_model() -> bool:
    return click.get_current_context().params["model"] is not None


def _check_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        raise SpeechappError("`open` needs a terminal; `convert` and `history export` work without one")
