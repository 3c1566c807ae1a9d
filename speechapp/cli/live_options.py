"""The flags that `live` and `replay` share."""

import functools
from typing import Any

import click

from speechapp.cli.options import Command, decoding_options, model_options, speakers_option
from speechapp.cli.terminal.live_run import Display
from speechapp.cli.text_options import text_options
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.model_options import ModelOptions
from speechapp.recognition.options import DecodingOptions


def live_options(command: Command) -> Command:
    """Pass the flags of a live run to the command as `options: LiveOptions` and `display: Display`."""

    @click.option("--plain", is_flag=True, help="Print each final on a line. The default off a terminal.")
    @click.option("--jsonl", is_flag=True, help="Print partials and finals as JSON, one a line.")
    @click.option("--dictation", is_flag=True, help='Obey spoken commands such as "comma" and "new line".')
    @click.option("--title", default="", metavar="TEXT", help="What `history` calls this run.")
    @click.option("--no-save", is_flag=True, help="Leave nothing on disk.")
    @click.option("--keep-audio", is_flag=True, help="Save the audio too, as FLAC.")
    @click.option("--theme", envvar="SPEECHAPP_THEME", metavar="NAME", help="light, dark, or one from the palette.")
    @model_options
    @decoding_options
    @text_options()
    @speakers_option
    @functools.wraps(command)
    def with_live(
        plain: bool,
        jsonl: bool,
        dictation: bool,
        title: str,
        no_save: bool,
        keep_audio: bool,
        theme: str | None,
        model: ModelOptions,
        decoding: DecodingOptions,
        **rest: Any,
    ) -> Any:
        if plain and jsonl:
            raise click.UsageError("--plain and --jsonl cannot be used together")
        if no_save and keep_audio:
            raise click.UsageError("--no-save and --keep-audio cannot be used together")
        options = LiveOptions(model, decoding, dictation, not no_save, keep_audio, " ".join(title.split()))
        return command(options=options, display=Display(plain, jsonl, theme), **rest)

    return with_live
