"""`speechapp models`: list, use, fetch and remove."""

import click

from speechapp.cli.terminal.console import complain
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.models.catalogue import AUTO, BUILT_IN, WHISPER, find_source, is_here, remove_stored, stored_models
from speechapp.models.choice import chosen_model, save_choice
from speechapp.storage import cache_folder


@click.group("models", invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List the models, choose one, fetch them ahead of time, or remove them."""
    if context.invoked_subcommand is None:
        context.invoke(list_models)


@command.command("list")
def list_models() -> None:
    """Show which models are ready to use offline."""
    stored = stored_models()
    names = list(dict.fromkeys([*BUILT_IN, *(model.name for model in stored)]))
    states = [
        ", ".join(f"{model.precision} {megabytes(model.size)}" for model in stored if model.name == name)
        or "not fetched"
        for name in names
    ]
    for name, state in zip(names, states, strict=True):
        about = BUILT_IN[name].about if name in BUILT_IN else ""
        click.echo(f"{printable(name):{max(map(len, names))}}  {state:{max(map(len, states))}}  {about}".rstrip())
    click.echo(printable(f"\nIn use: {chosen_model()}\nKept in {cache_folder()}", lines=True))


@command.command()
@click.argument("name", metavar="MODEL")
def use(name: str) -> None:
    """Save the model that commands use when they are given no --model."""
    saved = save_choice(name)
    download = "" if is_here(saved) else " Its first use fetches it; `speechapp models fetch` does so now."
    click.echo(printable(f"Commands now use {saved}.{download}"))
    if (overriding := chosen_model()) != saved:
        complain(f"SPEECHAPP_MODEL is set to {overriding}, which overrides this")


@command.command()
@click.argument("names", nargs=-1, metavar="[MODEL]...")
@click.option("--precision", type=click.Choice(["int8", "float32"]), default="int8", show_default=True)
def fetch(names: tuple[str, ...], precision: str) -> None:
    """Get all that these models (by default, the one in use) need to work offline."""
    from speechapp.models.loading import load_network
    from speechapp.recognition.recognizer import Recognizer

    for name in names or (chosen_model(),):
        with loading_progress() as progress:
            if (source := find_source(name)).hears_speech:
                Recognizer(name, precision=precision, progress=progress).stream()  # which loads all that it needs
            else:
                load_network(source, progress=progress)
        click.echo(f"{printable(name)} is ready")
        if name == AUTO and not is_here(WHISPER.name):
            click.echo(f"For languages that {source.name} lacks, also run `speechapp models fetch {WHISPER.name}`")


@command.command()
@click.argument("name", metavar="MODEL")
@click.option(
    "--download", is_flag=True, help="Also delete it from the Hugging Face cache, which other programs share."
)
def remove(name: str, download: bool) -> None:
    """Delete a model's packed copies. A folder of your own is never touched."""
    from speechapp.models.hub import downloaded_size

    name = find_source(name).name if name == AUTO else name
    packed = remove_stored(name)
    downloaded = downloaded_size(str(BUILT_IN[name].hub_id) if name in BUILT_IN else name, delete=download)
    if not packed and not downloaded:
        raise SpeechappError(f"model {name}: it is not stored here; `speechapp models` lists those that are")
    click.echo(f"Removed {printable(name)}: {megabytes(packed + downloaded * download)} freed")
    if downloaded and not download:
        click.echo(f"Its download ({megabytes(downloaded)}) is still in the Hugging Face cache; --download deletes it")


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"
