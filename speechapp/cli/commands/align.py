"""`speechapp align`"""

from pathlib import Path

import click

from speechapp.cli.encoding import encoding_option, named_encoding
from speechapp.cli.options import model_options
from speechapp.cli.output import output_options
from speechapp.cli.terminal.console import complain, print_transcript
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.errors import SpeechappError
from speechapp.formats.writers import speed_note
from speechapp.jobs.batch.origin import Origin
from speechapp.jobs.batch.outputs import OutputOptions, Outputs, check_writable, tidy
from speechapp.jobs.model_options import ModelOptions
from speechapp.progress import Step
from speechapp.transcript import Transcript


@click.command("align")
@click.argument("audio", type=click.Path(path_type=Path))
@click.argument("text_file", metavar="TEXT|SUBTITLES", type=click.Path(path_type=Path))
@output_options
@click.option("--track", type=click.IntRange(min=1), metavar="N", help="The audio track, counted from 1.")
@click.option("--keep-lines", is_flag=True, help="Make a cue of each line of the text.")
@encoding_option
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

    from speechapp.audio.recordings import Recording
    from speechapp.recognition.alignment.aligner import aligned_transcript, hear
    from speechapp.recognition.alignment.script import load_script

    script, recording = load_script(text_file, keep_lines, named_encoding()), Recording(str(audio), audio, track=track)
    seconds = recording.seconds()

    def aligned() -> Transcript:
        with loading_progress() as progress:
            heard = hear(model.load(progress), recording, lambda done: progress(Step("Aligning", done, seconds)))
        for warning in recording.warnings:
            complain(f"{audio}: warning: {warning}")
        transcript = aligned_transcript(script, *heard)
        for warning in transcript.warnings:
            complain(f"{text_file}: warning: {warning}")
        return transcript

    if stem:
        outputs = Outputs(stem, Origin.of(audio, aligned=True), output, audio)
        check_writable(stem.parent)
        tidy(stem.parent)
        outputs.pending()  # so that a refusal comes before the work
        outputs.write(transcript := aligned())
        outputs.remember_input()
    else:
        print_transcript(transcript := aligned(), output.formats[0], output.layout)
    if note := speed_note(transcript, output.formats, output.layout):
        complain(f"{audio}: {note}")
