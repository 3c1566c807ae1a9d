"""The flags that several commands share."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from speechapp.recognition.options import DecodingOptions, ModelOptions

Command = Callable[..., Any]


def model_options(command: Command) -> Command:
    """Pass `--model`, `--threads` and `--precision` to the command as `model: ModelOptions`."""

    @click.option("--model", default="large", metavar="NAME", help="large (the default), base, a hub id or a folder.")
    @click.option("--threads", type=click.IntRange(1, 256), metavar="N", help="Default: one for each core, up to 8.")
    @click.option("--precision", type=click.Choice(["int8", "float32"]), default="int8", show_default=True)
    @functools.wraps(command)
    def with_model(model: str, threads: int | None, precision: str, **rest: Any) -> Any:
        return command(model=ModelOptions(model, threads, precision), **rest)

    return with_model


def decoding_options(command: Command) -> Command:
    """Pass `--hints`, `--verbatim`, `--greedy` and `--no-gate` to the command as `decoding: DecodingOptions`."""

    @click.option("--hints", type=click.Path(path_type=Path), metavar="FILE", help="Names and jargon, a phrase a line.")
    @click.option("--verbatim", is_flag=True, help="Words as spoken: lower case, no punctuation, no digits.")
    @click.option("--greedy", is_flag=True, help="Skip the search: a little faster, with more misspellings.")
    @click.option("--no-gate", is_flag=True, help="Transcribe even what does not sound like speech.")
    @functools.wraps(command)
    def with_decoding(hints: Path | None, verbatim: bool, greedy: bool, no_gate: bool, **rest: Any) -> Any:
        from speechapp.recognition.hints import read_hints

        phrases = read_hints(hints) if hints else ()
        return command(decoding=DecodingOptions(phrases, verbatim, greedy, not no_gate), **rest)

    return with_decoding
