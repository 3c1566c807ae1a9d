"""`speechapp align`"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speechapp.cli.options import model_options
from speechapp.cli.output import deliver, output_options
from speechapp.cli.terminal.console import complain
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.errors import SpeechappError
from speechapp.jobs.batch.origin import Origin
from speechapp.jobs.batch.outputs import OutputOptions
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Step
from speechapp.transcript import Transcript

if TYPE_CHECKING:
    from speechapp.audio.decoding import Samples


@click.command("align")
@click.argument("audio", type=click.Path(path_type=Path))
@click.argument("text_file", metavar="TEXT|SRT|VTT", type=click.Path(path_type=Path))
@output_options
@click.option("--track", type=click.IntRange(min=1), metavar="N", help="The audio track, counted from 1.")
@click.option("--keep-lines", is_flag=True, help="Make a cue of each line of the text.")
@model_options
def command(
    audio: Path, text_file: Path, output: OutputOptions, track: int | None, keep_lines: bool, model: ModelOptions
) -> None:
    """Give times to a text that you already have, keeping its spelling and punctuation.

    Subtitles keep their cues. Words that cannot be heard are kept, except a long sentence with no speech at its
    place. Both are listed on standard error.
    """
    stem = output.stem(Path(audio.name))
    if stem and any(Path(f"{stem}.{name}").resolve() == text_file.resolve() for name in output.formats):
        raise SpeechappError(f"{text_file}: the output would replace it; choose another folder or format")

    from speechapp.audio import SAMPLE_RATE
    from speechapp.audio.files import probe, read_blocks
    from speechapp.recognition.ctc.alignment.aligner import align
    from speechapp.recognition.ctc.alignment.script import load_script

    script, seconds = load_script(text_file, keep_lines), probe(audio, track).seconds

    def aligned() -> Transcript:
        warnings: list[str] = []
        with loading_progress() as progress:

            def blocks() -> Iterator["Samples"]:
                done = 0.0
                for block in read_blocks(audio, track=track, warn=warnings.append):
                    yield block
                    done += len(block) / SAMPLE_RATE
                    progress(Step("Aligning", done, seconds))

            alignment = align(model.load(progress)._aligner, blocks(), script)
        for warning in warnings:
            complain(f"{audio}: warning: {warning}")
        if not alignment.transcript.segments:
            raise SpeechappError(f"{text_file}: none of this text was found in {audio}")
        for passage in alignment.unheard:
            complain(f"{text_file}: warning: {passage.warning}")
        return alignment.transcript

    deliver(audio, partial(Origin.of, aligned=True), output, aligned)
