"""The flags that several commands share."""

import functools
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from speechapp.cli.encoding import encoding_option, named_encoding
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.jobs.model_options import ModelOptions
from speechapp.languages.codes import checked_language
from speechapp.models.catalogue import AUTO, MODEL_NAMES, PARAKEET, auto_source, find_source
from speechapp.models.choice import chosen_model
from speechapp.recognition.options import BACKENDS, CONTEXTS, MOST_SPEAKERS, DecodingOptions

Command = Callable[..., Any]


def model_options(command: Command) -> Command:
    """Pass `--model`, `--threads`, `--precision` and `--backend` to the command as `model: ModelOptions`."""

    @click.option("--model", metavar="NAME", help=_MODEL)
    @click.option("--threads", type=click.IntRange(1, 256), metavar="N", help="Default: one for each core.")
    @click.option("--precision", type=click.Choice(["int8", "float32"]), default="int8", show_default=True)
    @click.option("--backend", type=click.Choice(BACKENDS), default="auto", show_default=True, help=_BACKEND)
    @functools.wraps(command)
    def with_model(model: str | None, threads: int | None, precision: str, backend: str, **rest: Any) -> Any:
        return command(model=ModelOptions(_model_for(model), threads, precision, backend), **rest)

    return with_model


def _model_for(named: str | None) -> str:
    """With none named, the user's saved choice, unless it cannot meet `--language` or `--translate`."""
    context = click.get_current_context()
    language, translate = checked_language(context.params.get("language")), bool(context.params.get("translate"))
    name = chosen_model() if named is None else named
    if name != AUTO and (language or translate) and (refusal := find_source(name).cannot(language, translate)):
        if named:  # now, and not after a download of gigabytes
            raise SpeechappError(refusal)
        name = AUTO
    # So that Parakeet is not loaded in vain. A server's requests may each have other options.
    if name == AUTO and context.command.name != "serve" and (source := auto_source(language, translate)) != PARAKEET:
        name = source.name
    if translate and named in (None, AUTO):
        translator = auto_source(language, translate).name if name == AUTO else name
        click.echo(printable(f"Translating with {translator}"), err=True)
    return name


def speakers_option(command: Command) -> Command:
    """Add `--speakers` and `--no-voices` to the `decoding` that `decoding_options`, which goes above this, has made."""

    @click.option("--speakers", callback=_parse_speakers, metavar="auto|N", help="Say who speaks, of N people.")
    @click.option("--no-voices", is_flag=True, help="Number every speaker, even one whose voice is remembered.")
    @functools.wraps(command)
    def with_speakers(speakers: int | str | None, no_voices: bool, decoding: DecodingOptions, **rest: Any) -> Any:
        return command(decoding=replace(decoding, speakers=speakers, voices=not no_voices), **rest)

    return with_speakers


def decoding_options(command: Command) -> Command:
    """Pass `--hints`, `--language` and the flags that go with them to the command as `decoding: DecodingOptions`."""

    @click.option("--hints", type=click.Path(path_type=Path), metavar="FILE", help="Names and jargon, a phrase a line.")
    @click.option("--language", callback=_parse_language, metavar="CODE", help=_LANGUAGE)
    @click.option("--translate", is_flag=True, help="Write English, whatever language is spoken.")
    @click.option("--context", type=click.Choice(CONTEXTS), help=_CONTEXT)
    @click.option("--verbatim", is_flag=True, help="Words as spoken: lower case, no punctuation, no digits.")
    @click.option("--greedy", is_flag=True, help="Skip the search: a little faster, with more misspellings.")
    @click.option("--no-gate", is_flag=True, help="Transcribe even what does not sound like speech.")
    @encoding_option
    @functools.wraps(command)
    def with_decoding(
        hints: Path | None,
        language: str | None,
        translate: bool,
        context: str | None,
        verbatim: bool,
        greedy: bool,
        no_gate: bool,
        **rest: Any,
    ) -> Any:
        from speechapp.text.hints import read_hints

        phrases = read_hints(hints, named_encoding()) if hints else ()
        decoding = DecodingOptions(phrases, verbatim, greedy, not no_gate, language, context, translate=translate)
        return command(decoding=decoding, **rest)

    return with_decoding


_MODEL = f"{MODEL_NAMES}, a hub id or a folder. Default: the one saved by `models use`, or else {AUTO}."
_BACKEND = "auto: an NVIDIA GPU if there is one that works, and else the CPU."
_LANGUAGE = "Keep to this language, such as de or German."
_CONTEXT = "The windows' length: long ones are more accurate. Default: short when live, long for files."


def _parse_language(context: click.Context, option: click.Parameter, code: str | None) -> str | None:
    checked_language(code)
    return code  # whole, since the region of zh-TW chooses the script


def parse_time(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    if not re.fullmatch(r"\d{1,7}(:[0-5]?\d){0,2}(\.\d+)?", text):
        raise click.BadParameter(f"{text!r} is not a time such as 90, 1:30 or 1:02:03.5")
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def _parse_speakers(context: click.Context, option: click.Parameter, text: str | None) -> int | str | None:
    if text is None or text.lower() == "auto":
        return text and "auto"
    if text not in map(str, range(1, MOST_SPEAKERS + 1)):
        raise click.BadParameter(f"{text!r} is neither auto nor a number from 1 to {MOST_SPEAKERS}")
    return int(text)
