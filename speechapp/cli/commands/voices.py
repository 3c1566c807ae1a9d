"""`speechapp voices`: add, list and forget."""

from collections import Counter
from pathlib import Path

import click

from speechapp.cli.options import model_options, parse_time
from speechapp.cli.terminal.console import complain
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.jobs.model_options import ModelOptions
from speechapp.times import clock
from speechapp.transcript import Segment, Transcript

LISTEN_SECONDS = 120  # with no --end
MIN_SHARE = 0.75  # of the speech, in one voice. Less leaves it open who is meant


@click.group("voices", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """Remember people's voices, so that --speakers calls them by name."""
    if context.invoked_subcommand is None:
        context.invoke(list_voices)


@command.command()
@click.argument("name")
@click.argument("audio", type=click.Path(path_type=Path))
@click.option("--start", callback=parse_time, default="0", metavar="TIME", help="Begin here: 90, or 1:30.")
@click.option("--end", callback=parse_time, metavar="TIME", help="Stop here. Default: two minutes later.")
@model_options
def add(name: str, audio: Path, start: float, end: float | None, model: ModelOptions) -> None:
    """Learn a voice from a recording in which that person alone speaks, for about 30 s."""
    if end is not None and end <= start:
        raise click.UsageError("--end must be later than --start")

    from speechapp.audio.files import probe
    from speechapp.cli.terminal.loading_bar import loading_progress
    from speechapp.recognition.speakers import voices

    name, known = voices.checked_name(name), voices.remembered()
    probe(audio)  # so that a bad file is refused before the model loads
    with loading_progress() as progress:
        recognizer = model.load(progress)
    heard = recognizer.transcribe(audio, start=start, end=end or start + LISTEN_SECONDS, speakers="auto")
    segments = _main_speaker(heard, audio)
    seconds = voices.remember_speaker(name, audio, segments)
    click.echo(printable(f"Remembered {name}, from {seconds:.0f} s of speech."))
    if (label := segments[0].speaker or "") in known and label.casefold() != name.casefold():
        complain(f"warning: this sounds like {label}, who is remembered too; a voice that fits both gets neither name")


def _main_speaker(transcript: Transcript, audio: Path) -> list[Segment]:
    words = Counter(segment.speaker for segment in transcript.segments for _ in segment.words)
    if not words:
        raise SpeechappError(f"{audio}: no speech was heard there")
    ((speaker, said),) = words.most_common(1)
    if said < MIN_SHARE * words.total():
        change = next(each.start for each in transcript.segments if each.speaker != transcript.segments[0].speaker)
        cure = "choose a part with one voice by --start and --end, or name the speaker in `speechapp open`"
        raise SpeechappError(f"{audio}: more than one person speaks, the second at {clock(change)}; {cure}")
    return [segment for segment in transcript.segments if segment.speaker == speaker]


@command.command("list")
def list_voices() -> None:
    """Show who is remembered."""
    from speechapp.recognition.speakers.voices import remembered

    people = {printable(name): recordings for name, recordings in remembered().items()}
    for name, recordings in people.items():
        several = f", from {len(recordings)} recordings" if len(recordings) > 1 else ""
        click.echo(f"{name:{max(map(len, people))}}  {sum(recordings):.0f} s{several}")
    if not people:
        click.echo("No voice is remembered. `speechapp voices add NAME AUDIO` learns one.", err=True)


@command.command()
@click.argument("name")
def forget(name: str) -> None:
    """Delete all that is kept of a voice. Transcripts keep the name."""
    from speechapp.recognition.speakers import voices

    voices.forget(name)
    click.echo(printable(f"Forgot {name}."))
