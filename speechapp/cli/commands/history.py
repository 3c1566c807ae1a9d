"""`speechapp history`"""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from speechapp.cli.output import formats_option
from speechapp.cli.terminal.console import complain, print_text
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.formats.writers import FORMATS, render_text, save
from speechapp.times import clock

if TYPE_CHECKING:
    from speechapp.formats.runs import Entry, Header
    from speechapp.jobs.live.run_text import RunText
    from speechapp.jobs.live.saved_runs import SavedRun

FEWEST_CHARACTERS = 24  # of a run's first words, however narrow the terminal
TEXT_FORMATS = [name for name, each in FORMATS.items() if not each.binary]

run_argument = click.argument("name", metavar="[RUN]", default="last")


@click.group("history", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List, show, search, title, export and delete past live runs.

    RUN is a name from the list, or its start, or `last`, which is the default.
    """
    if context.invoked_subcommand is None:
        context.invoke(list_runs)


@command.command("list")
def list_runs() -> None:
    """List the runs, oldest first. The default."""
    from speechapp.jobs.live.saved_runs import saved_runs

    if not saved_runs():
        click.echo("No runs are saved yet.", err=True)
        return
    columns = f"{'RUN':17} {'LENGTH':>7} {'WORDS':>6}  {'DATE':16}  "
    room = max(shutil.get_terminal_size((96, 24)).columns - len(columns) - 1, FEWEST_CHARACTERS)
    click.secho(f"{columns}TITLE", bold=True)
    for run, header, text in _readable_runs():
        transcript = text.transcript
        tags = ("[unfinished] " if run.waiting_audio.exists() else "") + ("[audio] " if run.kept_audio.exists() else "")
        title = printable(tags + (text.title or " ".join(transcript.text.split())))
        title = title if text.title or len(title) <= room else f"{title[: room - 3]}..."
        date = f"{header.started:%Y-%m-%d %H:%M}"
        click.echo(f"{run.name:17} {clock(text.seconds):>7} {len(transcript.words):6}  {date}  {title}")


@command.command()
@click.argument("name", metavar="RUN")
@click.argument("words", metavar="TITLE", nargs=-1, required=True)
def title(name: str, words: tuple[str, ...]) -> None:
    """Give a run a title. An empty one takes it away."""
    from speechapp.formats.runs import Title
    from speechapp.jobs.live.saved_runs import find_run

    with find_run(name).amending() as append:
        append(Title(" ".join(" ".join(words).split())))


@command.command()
@run_argument
@click.option("-f", "--format", "format_name", type=click.Choice(TEXT_FORMATS), default="txt", show_default=True)
@click.option("--times", is_flag=True, help="A segment or gap a line, each with its time.")
def show(name: str, format_name: str, times: bool) -> None:
    """Print a run's text."""
    from speechapp.jobs.live.saved_runs import find_run

    run = find_run(name)
    text = run.text()
    timed = (f"{_timed(entry)}\n" for entry in text.entries)
    print_text("".join(timed) if times else render_text(text.transcript, format_name))
    if run.waiting_audio.exists():
        complain("this run is unfinished; if it was killed, the next start transcribes its end")
    if run.kept_audio.exists():
        complain(f"its audio is {run.kept_audio}")


@command.command()
@click.argument("words", metavar="PHRASE", nargs=-1, required=True)
def search(words: tuple[str, ...]) -> None:
    """Print every place that has this phrase, as `speechapp search` does."""
    from speechapp.cli.terminal.search_hits import print_hits
    from speechapp.jobs.live.saved_runs import saved_runs

    if not print_hits(" ".join(words), saved_runs(), None, False, complain):
        raise SpeechappError(f"no run has {' '.join(words)!r}")


@command.command()
@run_argument
@click.option("-o", "--output", type=click.Path(path_type=Path), default=".", metavar="DIR", help="Default: this one.")
@formats_option
@click.option("--overwrite", is_flag=True, help="Replace files that are there already.")
def export(name: str, output: Path, formats: tuple[str, ...], overwrite: bool) -> None:
    """Write a run to DIR/RUN.FORMAT."""
    from speechapp.jobs.live.saved_runs import find_run

    run = find_run(name)
    paths = {format_name: output / f"{run.name}.{format_name}" for format_name in formats}
    if not overwrite and (existing := next((path for path in paths.values() if path.exists()), None)):
        raise SpeechappError(f"{existing}: exists already; --overwrite replaces it")
    transcript = run.text().transcript
    for format_name, path in paths.items():
        save(transcript, path, format_name)
        click.echo(printable(str(path)))


@command.command()
@click.argument("names", metavar="RUN...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Delete every run.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
def delete(names: tuple[str, ...], everything: bool, yes: bool) -> None:
    """Delete runs, with any audio of theirs."""
    from speechapp.jobs.live.saved_runs import RunInUseError, find_run, saved_runs

    if everything == bool(names):
        raise click.UsageError("name the runs to delete, or give --all")
    runs = saved_runs() if everything else list(dict.fromkeys(map(find_run, names)))
    if runs and not yes:
        click.confirm(f"Delete {runs[0].name if len(runs) == 1 else f'{len(runs)} runs'}?", abort=True, err=True)
    in_use = []
    for run in runs:
        try:
            run.delete()
            click.echo(f"Deleted {run.name}")
        except RunInUseError:
            in_use.append(run.name)
    if in_use:
        raise SpeechappError(f"still running, so not deleted: {', '.join(in_use)}")


def _readable_runs() -> Iterator[tuple["SavedRun", "Header", "RunText"]]:
    from speechapp.jobs.live.run_text import RunText
    from speechapp.jobs.live.saved_runs import saved_runs

    for run in saved_runs():
        try:
            header, records = run.records()
            yield run, header, RunText(records)
        except SpeechappError as error:
            complain(str(error))


def _timed(entry: "Entry") -> str:
    from speechapp.formats.runs import Gap

    label = f"{entry.speaker}: " if entry.speaker else ""
    text = f"[{entry.text}]" if isinstance(entry, Gap) else label + entry.text
    return f"{clock(entry.start)}  {printable(text)}"
