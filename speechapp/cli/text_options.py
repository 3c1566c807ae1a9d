"""`--clean` and `--replace`."""

import functools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from speechapp.cli.encoding import named_encoding
from speechapp.cli.options import Command
from speechapp.errors import SpeechappError
from speechapp.recognition.options import DecodingOptions
from speechapp.text.replacement_tables import read_replacements
from speechapp.text.replacements import Row

_CLEAN = "Leave out stutters, false starts and repeated words."


def clean_option(default: bool = False) -> Callable[[Command], Command]:
    """Pass `clean: bool` to the command."""
    return click.option("--clean/--no-clean", default=default, help=_CLEAN + " On by default." * default)


def _read_table(context: click.Context, option: click.Parameter, path: Path | None) -> tuple[Row, ...]:
    rows = read_replacements(path, named_encoding()) if path else ()
    if path and not rows:
        raise SpeechappError(f"{path}: it has no rows, so nothing would be replaced")
    return rows


replace_option = click.option(  # passes `replacements: tuple[Row, ...]`
    "--replace",
    "replacements",
    type=click.Path(path_type=Path),
    callback=_read_table,
    metavar="FILE",
    help="A CSV table of from,to: names, jargon and snippets.",
)


def text_options(clean: bool = False) -> Callable[[Command], Command]:
    """Add both to the `decoding` that `decoding_options`, which goes above this, has made."""

    def decorate(command: Command) -> Command:
        @clean_option(clean)
        @replace_option
        @functools.wraps(command)
        def with_text(clean: bool, replacements: tuple[Row, ...], decoding: DecodingOptions, **rest: Any) -> Any:
            is_default = click.get_current_context().get_parameter_source("clean") == click.core.ParameterSource.DEFAULT
            clean = clean and not (is_default and decoding.verbatim)
            return command(decoding=replace(decoding, clean=clean, replacements=replacements), **rest)

        return with_text

    return decorate
