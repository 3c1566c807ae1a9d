"""`speechapp serve`"""

from dataclasses import replace
from typing import TYPE_CHECKING

import click

from speechapp.cli.options import decoding_options, model_options
from speechapp.cli.terminal.console import complain, exit_now
from speechapp.jobs.model_options import ModelOptions
from speechapp.recognition.options import DecodingOptions
from speechapp.server.options import MEGABYTE, Limits, ServerOptions

if TYPE_CHECKING:
    from speechapp.server.service import Service

PORT = click.IntRange(0, 65_535)
COUNT = click.IntRange(1, 10_000)
AMOUNT = click.IntRange(1, 1_000_000)


@click.command("serve", context_settings={"show_default": True})
@click.option(
    "--host", default=ServerOptions.host, metavar="H", help="The address to listen on. Any but loopback needs a key."
)
@click.option("--port", type=PORT, default=ServerOptions.port, metavar="P", help="0 takes a free one.")
@click.option("--api-key", envvar="SPEECHAPP_API_KEY", show_envvar=True, metavar="KEY", help="Clients must send this.")
@click.option("--wyoming-port", type=PORT, metavar="P", help="Serve Home Assistant too, with no key. Usually 10300.")
@click.option("--allow-origin", multiple=True, metavar="URL", help="Let this site's pages call the server.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Answer to this name too, as behind a proxy.")
@click.option(
    "--max-upload", type=AMOUNT, default=Limits.upload_bytes // MEGABYTE, metavar="MB", help="The largest upload."
)
@click.option("--max-audio", type=AMOUNT, default=Limits.audio_seconds, metavar="SECONDS", help="The longest audio.")
@click.option("--max-files", type=COUNT, default=Limits.files, metavar="N", help="Files at once.")
@click.option("--max-streams", type=COUNT, default=Limits.streams, metavar="N", help="Live streams at once.")
@click.option(
    "--stop-timeout",
    type=AMOUNT,
    default=Limits.stop_seconds,
    metavar="SECONDS",
    help="The time to finish in, after SIGTERM.",
)
@click.option("--voices", is_flag=True, help="Give clients the names of remembered voices.")
@model_options
@decoding_options
def command(
    host: str,
    port: int,
    api_key: str | None,
    wyoming_port: int | None,
    allow_origin: tuple[str, ...],
    allow_host: tuple[str, ...],
    max_upload: int,
    max_audio: int,
    max_files: int,
    max_streams: int,
    stop_timeout: int,
    voices: bool,
    model: ModelOptions,
    decoding: DecodingOptions,
) -> None:
    """Serve OpenAI's transcription API, and Wyoming for Home Assistant."""
    if port and port == wyoming_port:
        raise click.UsageError("--port and --wyoming-port must differ")

    from speechapp.server.run import serve

    limits = Limits(
        upload_bytes=max_upload * MEGABYTE,
        audio_seconds=max_audio,
        files=max_files,
        streams=max_streams,
        connections=max(Limits.connections, 2 * (max_files + max_streams)),
        stop_seconds=stop_timeout,
    )
    origins = tuple(origin.lower().rstrip("/") for origin in allow_origin)
    key = (api_key or "").strip() or None
    serve(
        ServerOptions(host, port, wyoming_port, key, origins, allow_host, limits),
        lambda: _warm_service(model, replace(decoding, voices=voices), limits),
        say=complain,
    )
    exit_now(0)  # a request that was cut off may have left a thread inside the engine


def _warm_service(model: ModelOptions, decoding: DecodingOptions, limits: Limits) -> "Service":
    from speechapp.cli.terminal.loading_bar import loading_progress
    from speechapp.server.service import Service

    with loading_progress() as progress:
        service = Service(model.load(progress), decoding, limits)
        service.warm_up()
    return service
