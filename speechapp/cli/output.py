"""Where a transcript goes: the flags that `transcribe`, `align` and `convert` share, and what they ask for."""

import functools
import sys
from pathlib import Path
from typing import Any

import click

from speechapp.cli.options import Command
from speechapp.cli.terminal.console import complain
from speechapp.formats.layout import Layout
from speechapp.formats.reading_speed import ALPHABETIC
from speechapp.formats.writers import ALL, FORMATS
from speechapp.jobs.batch.outputs import OutputOptions


def formats_option(command: Command) -> Command:
    """Pass `-f` to the command as `formats: tuple[str, ...]`."""
    about = f"Any of {','.join(FORMATS)}; all is the first five. Default: txt."
    return click.option(
        "-f", "--format", "formats", multiple=True, callback=_parse_formats, metavar="LIST", help=about
    )(command)


def output_options(command: Command) -> Command:
    """Pass `-o`, `-f` and the flags that go with them to the command as `output: OutputOptions`."""
    count, default = click.IntRange(1, 1000), Layout()

    @click.option("-o", "--output-dir", type=click.Path(path_type=Path), metavar="DIR", help="Write files here.")
    @formats_option
    @click.option("--max-line-width", type=count, metavar="N", help=_WIDTH)
    @click.option("--max-lines", type=count, default=default.max_lines, metavar="N", help=_LINES)
    @click.option("--max-cps", type=click.FloatRange(1, 1000), metavar="N", help=_CPS)
    @click.option("--times", is_flag=True, help="Begin each paragraph of txt with its time.")
    @click.option("--line-numbers", is_flag=True, help="Number the lines of docx.")
    @click.option("--keep-extension", is_flag=True, help="Write a.mp3.txt in place of a.txt.")
    @click.option("--overwrite", is_flag=True, help="Replace whatever is there, even files that you have edited.")
    @functools.wraps(command)
    def with_output(
        output_dir: Path | None,
        formats: tuple[str, ...],
        max_line_width: int | None,
        max_lines: int,
        max_cps: float | None,
        times: bool,
        line_numbers: bool,
        keep_extension: bool,
        overwrite: bool,
        **rest: Any,
    ) -> Any:
        output_dir = None if output_dir == Path("-") else output_dir
        if output_dir and output_dir.suffix[1:].lower() in FORMATS and not output_dir.exists():
            complain(f"warning: -o names a folder; for one file, use -f {output_dir.suffix[1:]} > {output_dir}")
        if len(formats) > 1 and output_dir is None:
            raise click.UsageError("several formats need -o DIR")
        if FORMATS[formats[0]].binary and output_dir is None and sys.stdout.isatty():
            raise click.UsageError(f"{formats[0]} needs -o DIR, as a terminal cannot show it")
        layout = Layout(max_line_width, max_lines, times, max_cps, line_numbers)
        output = OutputOptions(output_dir, formats, layout, overwrite, keep_extension)
        return command(output=output, **rest)

    return with_output


_WIDTH = f"Characters in a subtitle's line. Default: {ALPHABETIC.line_width}, and fewer in Chinese, Japanese, Korean."
_CPS = f"Keep a subtitle up to be read at N characters a second. Default: {ALPHABETIC.cps}, or as suits the script."
_LINES = f"Lines in a subtitle. Default: {Layout().max_lines}."


def _parse_formats(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    names = ",".join(values).lower().replace(",", " ").split() or ["txt"]
    if unknown := [name for name in names if name not in (*FORMATS, "all")]:
        raise click.BadParameter(f"{unknown[0]!r} is not one of {', '.join(FORMATS)} or all")
    return tuple(name for name in FORMATS if name in names or ("all" in names and name in ALL))


def check_one_input_or_txt(output: OutputOptions, several: bool) -> None:
    if several and output.folder is None and output.formats != ("txt",):
        raise click.UsageError(f"several inputs as {output.formats[0]} need -o DIR")
