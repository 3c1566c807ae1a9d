"""Opens the ports, serves until a signal comes, and lets what is under way finish."""

import asyncio
import ipaddress
import logging
import math
import os
import signal
import socket
from collections.abc import Callable
from contextlib import ExitStack
from types import FrameType

from speechapp.errors import SpeechappError

try:
    import python_multipart  # noqa: F401 (Starlette and uvicorn would miss these two only at the first request)
    import uvicorn
    import websockets  # noqa: F401
    import wyoming  # noqa: F401
    from sse_starlette.sse import AppStatus
    from starlette.applications import Starlette
    from starlette.exceptions import HTTPException
    from starlette.middleware.cors import CORSMiddleware
    from starlette.types import ASGIApp
    from uvicorn.protocols.http.h11_impl import H11Protocol
except ImportError as error:
    raise SpeechappError('serve needs the server extra: pip install "speechapp[server]"') from error

from speechapp.server import openai_http, openai_realtime
from speechapp.server.access import AccessCheck
from speechapp.server.heap import share_one_heap
from speechapp.server.options import ServerOptions
from speechapp.server.refusals import Refusal
from speechapp.server.service import Service
from speechapp.server.uploads import delete_orphaned_uploads
from speechapp.server.wyoming import WyomingServer

KEEP_ALIVE = 75  # seconds that a connection may wait for a request: longer than proxies keep theirs
CLEANUP_SECONDS = 2.0  # for requests that were cut off to say so and delete their uploads
POLL_SECONDS = 0.05


def serve(options: ServerOptions, start_service: Callable[[], Service], say: Callable[[str], None]) -> None:
    """The ports are taken before the model loads, so that a mistake shows at once. They open when it is warm."""
    with ExitStack() as sockets:
        http = sockets.enter_context(bind(options.host, options.port, options))
        wyoming_port = options.wyoming_port
        wyoming = None if wyoming_port is None else sockets.enter_context(bind(options.host, wyoming_port, options))
        delete_orphaned_uploads()
        share_one_heap()
        service = start_service()
        asyncio.run(Server(service, options, http, wyoming, say).serve([http]))


def make_app(service: Service, options: ServerOptions, on_loopback: bool) -> ASGIApp:
    app: ASGIApp = Starlette(
        routes=[*openai_http.routes(service), openai_realtime.route(service)],
        exception_handlers=dict.fromkeys((Refusal, HTTPException), lambda _, error: openai_http.error_response(error)),
    )
    app = AccessCheck(app, options, on_loopback)
    if options.allowed_origins:
        app = CORSMiddleware(
            app, options.allowed_origins, ("GET", "POST"), ("*",), allow_private_network=True, expose_headers=("*",)
        )
    return app


class Server(uvicorn.Server):
    def __init__(
        self,
        service: Service,
        options: ServerOptions,
        http: socket.socket,
        wyoming: socket.socket | None,
        say: Callable[[str], None],
    ) -> None:
        self._service, self._http, self._wyoming_socket = service, http, wyoming
        self._say = say
        self._wyoming = WyomingServer(service)
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # it quotes the bytes of a malformed form
        AppStatus.disable_automatic_graceful_drain()  # it would cut off streamed replies at the signal
        config = uvicorn.Config(
            make_app(service, options, _is_loopback(http.getsockname()[0])),
            http=HttpProtocol,
            ws="websockets-sansio",
            ws_max_size=openai_realtime.LARGEST_MESSAGE,
            ws_per_message_deflate=False,  # audio does not compress, and the cores have better to do
            ws_ping_timeout=None,  # a client that is busy sending may not answer. A dead one fails TCP's own retries
            limit_concurrency=options.limits.connections + 1,  # it counts the connection that it is judging
            timeout_keep_alive=KEEP_ALIVE,
            lifespan="off",
            proxy_headers=False,
            server_header=False,
            log_config=None,
            log_level=logging.ERROR,
            access_log=False,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        if wyoming := self._wyoming_socket:
            listener = await asyncio.get_running_loop().create_server(self._wyoming.protocol, sock=wyoming)
        await super().startup(sockets)
        if wyoming:
            self.servers.append(listener)
            open_to_all = (
                "" if _is_loopback(wyoming.getsockname()[0]) else ", with no key: anyone who can reach it may use it"
            )
            self._say(f"Wyoming at tcp://{_address(wyoming)}{open_to_all}")
        self._say(f"serving {self._service.model} at http://{_address(self._http)}/v1")

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """As uvicorn's, which would also raise the signal again after a clean stop."""
        self.force_exit = self.should_exit and sig == signal.SIGINT
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn's closes every WebSocket at once, whoever is talking, so it comes last."""
        service = self._service
        for listener in self.servers:
            listener.close()
        service.stop()
        if service.under_way.total():
            self._say(f"finishing what is under way, for up to {service.limits.stop_seconds:g} s")
        while service.under_way.total() and service.seconds_left > 0 and not self.force_exit:
            await asyncio.sleep(POLL_SECONDS)
        if late := service.under_way.total():
            self._say(f"requests cut off: {late}")
            service.give_up()
        # A slow client may still be reading its reply.
        self.config.timeout_graceful_shutdown = math.ceil(max(service.seconds_left, CLEANUP_SECONDS))
        self.force_exit = False
        await super().shutdown()


class HttpProtocol(H11Protocol):
    """Closes a connection that never sends a request. uvicorn would keep it, and count it, for ever."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._first_request = self.loop.call_later(KEEP_ALIVE, self._close_if_unused)

    def connection_lost(self, exc: Exception | None) -> None:
        self._first_request.cancel()
        super().connection_lost(exc)

    def _close_if_unused(self) -> None:
        if self.scope is None:
            self.transport.close()


def bind(host: str, port: int, options: ServerOptions) -> socket.socket:
    try:
        found = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)  # `localhost` has both kinds
        if not options.api_key and not _is_loopback(str(address[0])):
            raise SpeechappError(f"--host {host} is open to other machines, so it needs --api-key or SPEECHAPP_API_KEY")
        listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)  # named, or asyncio leaves Nagle on
        if os.name == "posix":  # a restart need not wait for old connections to expire. Windows would share the port
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", "not a host's name")).lower()
        raise SpeechappError(f"cannot listen on {host}:{port}: {cause}") from error
    return listener


def _is_loopback(address: str) -> bool:
    return ipaddress.ip_address(address).is_loopback


def _address(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
