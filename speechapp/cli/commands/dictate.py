"""`speechapp dictate`"""

import click
from click.core import ParameterSource

from speechapp.cli.options import decoding_options, model_options
from speechapp.cli.text_options import text_options
from speechapp.desktop.chords import DEFAULT_KEY, Chord, parse_chord
from speechapp.desktop.control import ACTIONS, run_action
from speechapp.errors import InvalidInputError
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.model_options import ModelOptions
from speechapp.recognition.options import DecodingOptions

OUTPUTS = ("type", "paste", "clipboard", "stdout")
LIMIT_HELP = "A dictation stops after this long, and its text is kept but not typed."


def _parse_key(context: click.Context, option: click.Parameter, text: str) -> Chord | None:
    try:
        return None if text.lower() == "none" else parse_chord(text)
    except InvalidInputError as error:
        raise click.BadParameter(str(error)) from None


@click.command("dictate")
@click.argument("action", required=False, type=click.Choice(ACTIONS))
@click.option("--key", default=DEFAULT_KEY, callback=_parse_key, metavar="KEY", show_default=True, help="Or none.")
@click.option("--toggle", is_flag=True, help="Press to start and again to stop, instead of holding the key.")
@click.option("--output", type=click.Choice(OUTPUTS), default="type", show_default=True)
@click.option("--device", metavar="NAME|N", help="The microphone.")
@click.option("--dictation", is_flag=True, help='Obey spoken commands such as "comma" and "new line".')
@click.option(
    "--limit", type=click.IntRange(1, 3600), default=300, metavar="SECONDS", show_default=True, help=LIMIT_HELP
)
@click.option("--no-save", is_flag=True, help="Keep nothing in the history.")
@click.option("--no-sound", is_flag=True, help="No tone at the start and the end.")
@model_options
@decoding_options
@text_options(clean=True)
def command(
    action: str | None,
    key: Chord | None,
    toggle: bool,
    output: str,
    device: str | None,
    dictation: bool,
    limit: int,
    no_save: bool,
    no_sound: bool,
    model: ModelOptions,
    decoding: DecodingOptions,
) -> None:
    """Hold a key and talk, and the words are typed into any application.

    With an action, talk to the one that is running.
    """
    if action:
        context = click.get_current_context()
        if sum(context.get_parameter_source(name) == ParameterSource.COMMANDLINE for name in context.params) > 1:
            raise click.UsageError(f"`dictate {action}` takes no options; give them to the one that stays running")
        raise click.exceptions.Exit(run_action(action))

    from speechapp.cli.terminal.dictation_run import Controls, run_dictation

    options = LiveOptions(model, decoding, dictation, save=not no_save)
    run_dictation(device, options, Controls(key, toggle, output, limit, sounds=not no_sound))
