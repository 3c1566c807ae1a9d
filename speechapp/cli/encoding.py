"""`--encoding`, which holds for every text file that a command reads."""

import click

from speechapp.formats.text_files import checked_encoding

_KEY = "speechapp.encoding"


def _remember(context: click.Context, option: click.Parameter, name: str | None) -> None:
    context.meta[_KEY] = checked_encoding(name)


encoding_option = click.option(
    "--encoding",
    metavar="NAME",
    expose_value=False,
    is_eager=True,
    callback=_remember,
    help="Of text inputs that are not Unicode, such as cp1250.",
)


def named_encoding() -> str | None:
    return click.get_current_context().meta.get(_KEY)
