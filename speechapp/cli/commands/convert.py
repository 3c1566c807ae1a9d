"""`speechapp convert`"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from speechapp.cli.encoding import encoding_option, named_encoding
from speechapp.cli.output import check_one_input_or_txt, output_options
from speechapp.cli.terminal.console import complain, print_transcript
from speechapp.cli.text_options import clean_option, replace_option
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.formats.readers import read_transcript
from speechapp.formats.shifting import shifted
from speechapp.formats.writers import speed_note
from speechapp.jobs.batch.outputs import OutputOptions
from speechapp.jobs.library.anonymising import Anonymiser
from speechapp.jobs.library.conversion import Conversion
from speechapp.jobs.library.listing import MEDIA
from speechapp.text.replacements import Row
from speechapp.transcript import Transcript


def _parse_shift(context: click.Context, option: click.Parameter, seconds: float) -> float:
    if not math.isfinite(seconds):
        raise click.BadParameter(f"{seconds} is not a number of seconds")
    return seconds


def _parse_rates(context: click.Context, option: click.Parameter, text: str) -> float:
    """What times are multiplied by."""
    with suppress(ValueError, ZeroDivisionError):
        old, new = (float(top) / float(bottom or 1) for top, _, bottom in (r.partition("/") for r in text.split(":")))
        if 1 <= old <= 1000 and 1 <= new <= 1000:
            return old / new
    raise click.BadParameter(f"{text!r} is not two frame rates, such as 23.976:25 or 25:30000/1001")


@click.command("convert")
@click.argument("paths", metavar="FILE|FOLDER...", nargs=-1, required=True, type=click.Path(path_type=Path))
@output_options
@click.option("--shift", default=0.0, callback=_parse_shift, metavar="SECONDS", help="Later, or if negative, earlier.")
@click.option(
    "--fps", "factor", default="1:1", callback=_parse_rates, metavar="FROM:TO", help="For another frame rate."
)
@replace_option
@clean_option()
@encoding_option
def command(
    paths: tuple[Path, ...],
    output: OutputOptions,
    shift: float,
    factor: float,
    replacements: tuple[Row, ...],
    clean: bool,
) -> None:
    """Turn saved transcripts and subtitles (JSON, SRT, VTT or ASS) into other formats. No model is loaded.

    A folder gives one result for each recording. --replace also reaches speakers, notes and the names of files.
    """

    def read(path: Path) -> Transcript:
        def warn(message: str) -> None:
            complain(f"{path}: warning: {message}")

        if path.suffix[1:].lower() in MEDIA:
            raise SpeechappError(f"{path}: it is a recording, and not a transcript; use `speechapp transcribe`")
        transcript = read_transcript(path, warn, named_encoding())
        if not transcript.segments:
            warn("it has no words")
        if (shift, factor) != (0, 1):
            transcript = shifted(transcript, shift, factor, warn)
        return _cleaned(transcript) if clean else transcript

    paths = tuple(dict.fromkeys(paths))
    check_one_input_or_txt(output, several=len(paths) > 1)
    has_folder = any(path.is_dir() for path in paths)
    if has_folder and output.folder is None:
        raise click.UsageError("a folder needs -o DIR")
    anonymiser = Anonymiser(replacements) if replacements else None
    if output.folder:
        conversion = Conversion(output, output.folder, read, anonymiser, complain)
        conversion.run(paths)
        failed = conversion.failed
        if has_folder and conversion.done:
            click.echo(f"{conversion.done} converted{f', {failed} failed' if failed else ''}.", err=True)
    else:
        failed = sum(not _print(path, read, anonymiser, output) for path in paths)
    if anonymiser:
        _report(anonymiser)
    if failed:
        raise SystemExit(1)


def _cleaned(transcript: Transcript) -> Transcript:
    from speechapp.text.clean import clean

    return replace(transcript, segments=tuple(clean(transcript.segments, transcript.language)))


def _print(
    path: Path, read: Callable[[Path], Transcript], anonymiser: Anonymiser | None, output: OutputOptions
) -> bool:
    try:
        transcript = read(path)
    except SpeechappError as error:
        complain(str(error))
        return False
    transcript = anonymiser.transcript(transcript) if anonymiser else replace(transcript, title=path.stem)
    print_transcript(transcript, output.formats[0], output.layout)
    if note := speed_note(transcript, output.formats, output.layout):
        complain(f"{path}: {note}")
    return True


def _report(anonymiser: Anonymiser) -> None:
    lines = [f"{count:6}  {old} → {new or '(nothing)'}" for (old, new), count in anonymiser.counts().items()]
    misses = [f"{miss.count:6}  {miss.found}, beside {miss.row}" for miss in anonymiser.near_misses()]
    for line in ["Replaced:", *lines, *(["Near misses, left as they are:", *misses] if misses else [])]:
        click.echo(printable(line), err=True)
