"""`speechapp convert`"""

import math
from collections import Counter
from contextlib import suppress
from pathlib import Path

import click

from speechapp.cli.encoding import encoding_option, named_encoding
from speechapp.cli.output import check_one_input_or_txt, deliver, output_options
from speechapp.cli.terminal.console import complain
from speechapp.errors import SpeechappError
from speechapp.formats.readers import read_transcript
from speechapp.formats.shifting import shifted
from speechapp.jobs.batch.outputs import CannotWriteError, OutputOptions, origin_of_saved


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
@click.argument("paths", metavar="JSON|SRT|VTT|ASS...", nargs=-1, required=True, type=click.Path(path_type=Path))
@output_options
@click.option("--shift", default=0.0, callback=_parse_shift, metavar="SECONDS", help="Later, or if negative, earlier.")
@click.option(
    "--fps", "factor", default="1:1", callback=_parse_rates, metavar="FROM:TO", help="For another frame rate."
)
@encoding_option
def command(paths: tuple[Path, ...], output: OutputOptions, shift: float, factor: float) -> None:
    """Turn saved transcripts and subtitles into other formats. No model is loaded."""
    paths = tuple(dict.fromkeys(paths))
    check_one_input_or_txt(output, several=len(paths) > 1)
    stems = Counter(output.stem(Path(path.name)) for path in paths if output.folder)
    failed = False
    for path in paths:
        try:
            if stems[output.stem(Path(path.name))] > 1:
                raise SpeechappError(f"{path}: another input has the same name; convert them into different folders")
            _convert(path, output, shift, factor)
        except CannotWriteError:
            raise
        except SpeechappError as error:
            complain(str(error))
            failed = True
    if failed:
        raise SystemExit(1)


def _convert(path: Path, output: OutputOptions, shift: float, factor: float) -> None:
    def warn(message: str) -> None:
        complain(f"{path}: warning: {message}")

    transcript = read_transcript(path, warn, named_encoding())
    if (shift, factor) != (0, 1):
        transcript = shifted(transcript, shift, factor, warn)
    deliver(path, origin_of_saved, output, lambda: transcript)
