"""Finds the command, and turns a failure into one line and an exit status."""

import copy
import difflib
import importlib
import io
import os
import pkgutil
import sys
from typing import Any

import click

from speechapp import __version__
from speechapp.cli import commands
from speechapp.cli.terminal.console import INTERRUPTED, complain, exit_now
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable

# Each is a module with a `command`. They import the engine inside their functions, so that `--help` is instant.
COMMANDS = tuple(module.name for module in pkgutil.iter_modules(commands.__path__))


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            meant = ["transcribe FILE"] if os.path.lexists(args[0]) else difflib.get_close_matches(args[0], COMMANDS, 1)
            ctx.fail(f"No such command {args[0]!r}." + "".join(f" Did you mean `speechapp {each}`?" for each in meant))
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Click would cut each summary off at the end of its line."""
        with formatter.section("Commands"):
            formatter.write_dl([(name, _command(name).get_short_help_str(limit=200)) for name in COMMANDS])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args or (args[0].startswith("-") and args[0] not in ("-h", "--help", "--version")):
            args = ["live", *args]
        try:
            if not ctx.resilient_parsing:
                _check_repeated_flags(ctx, args)
            return super().parse_args(ctx, args)
        except KeyboardInterrupt:  # which Click would turn into "Aborted!" and the status 1
            ctx.exit(INTERRUPTED)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # as after `| head -1`; Click leaves quietly
        except (SpeechappError, OSError) as error:
            complain(str(error))
            ctx.exit(1)
        except click.ClickException as error:
            # It may quote an argument.
            error.message = printable(error.message, lines=True, escaped=True)  # type: ignore[misc]
            raise
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)


def _command(name: str) -> click.Command:
    return importlib.import_module(f"{commands.__name__}.{name}").command


def _check_repeated_flags(context: click.Context, args: list[str]) -> None:
    """Click keeps the last value of a flag and drops the others, so parse once beforehand with each flag collecting."""
    command = context.command
    single = [p for p in command.params if isinstance(p, click.Option) and not (p.multiple or p.is_flag or p.count)]
    trial = copy.copy(command)
    trial.params = [_collecting(param) if param in single else param for param in command.params]
    values, rest, _ = trial.make_parser(click.Context(trial, resilient_parsing=True)).parse_args(list(args))
    for option in single:
        given = values.get(str(option.name))
        if isinstance(given, list) and len(set(given)) > 1:
            raise click.UsageError(f"{option.opts[-1]} is given {len(given)} times, and takes one value", context)
    if rest and isinstance(command, click.Group) and (inner := command.get_command(context, rest[0])):
        _check_repeated_flags(click.Context(inner, context, rest[0]), rest[1:])


def _collecting(option: click.Parameter) -> click.Parameter:
    option = copy.copy(option)
    option.multiple = True
    return option


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="speechapp")
def speechapp() -> None:
    """Private, offline speech-to-text. With no command, runs `live`."""


def main() -> None:
    for console in (sys.stdout, sys.stderr):
        if isinstance(console, io.TextIOWrapper):
            console.reconfigure(errors="replace")  # an ASCII or cp1252 console cannot show every name
    try:
        speechapp(prog_name="speechapp")
    except SystemExit as leaving:
        portaudio = sys.modules.get("speechapp.audio.portaudio")  # importing it would slow `--help`
        if portaudio and not portaudio.prepare_exit():
            exit_now(int(leaving.code or 0))
        raise
