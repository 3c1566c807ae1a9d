"""Who may use the HTTP port: no web page unless it is allowed, and no one without the key if there is one.

Any page that a user opens can send requests to loopback, which its `Origin` gives away. It can also point its own
name at loopback (DNS rebinding), which `Host` gives away.
"""

import hmac
import ipaddress
import socket
from urllib.parse import urlsplit

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Receive, Scope, Send

from speechapp.server.openai_http import error_response
from speechapp.server.options import ServerOptions
from speechapp.server.refusals import Refusal

# What Docker and Podman call the machine that a container runs on. No public DNS server answers for `.internal`.
CONTAINER_HOSTS = ("host.docker.internal", "gateway.docker.internal", "host.containers.internal")
BROWSER_KEY = "openai-insecure-api-key."  # a browser cannot set a WebSocket's headers, so its key is a subprotocol


class AccessCheck:
    """ASGI middleware, for requests and WebSockets alike."""

    def __init__(self, app: ASGIApp, options: ServerOptions, on_loopback: bool) -> None:
        self._app, self._key, self._origins = app, options.api_key, options.allowed_origins
        self._on_loopback = on_loopback
        machine = socket.gethostname()
        own_names = ["localhost", options.host, *(() if on_loopback else (machine, f"{machine}.local"))]
        self._hosts = {_host_name(host) for host in (*own_names, *CONTAINER_HOSTS, *options.allowed_hosts)} - {""}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(HTTPConnection(scope))
        await (error_response(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, request: HTTPConnection) -> Refusal | None:
        host, origin = request.headers.get("host", "localhost"), request.headers.get("origin")
        if not self._is_our_host(_host_name(host)):
            return Refusal(f"the host {host!r} is not allowed; see --allow-host", "host_not_allowed", status=403)
        # We serve no page, but some WebSocket libraries give the server itself as their origin.
        if origin is not None and "*" not in self._origins and origin not in (*self._origins, f"http://{host}"):
            return Refusal(
                f"the origin {origin!r} is not allowed; see --allow-origin", "origin_not_allowed", status=403
            )
        if self._key and request.scope["path"] != "/health" and not self._has_key(request, self._key):
            message = "the API key is wrong or missing; send it as `Authorization: Bearer KEY`"
            return Refusal(message, "invalid_api_key", status=401)
        return None

    def _is_our_host(self, name: str) -> bool:
        if name in self._hosts or "*" in self._hosts:
            return True
        try:  # an address cannot be rebound, and behind NAT or in a container ours is not known
            return ipaddress.ip_address(name).is_loopback or not self._on_loopback
        except ValueError:
            return False

    def _has_key(self, request: HTTPConnection, key: str) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        offered = [token.strip()] if scheme.lower() == "bearer" else []
        offered += [name.removeprefix(BROWSER_KEY) for name in request.scope.get("subprotocols", ())]
        return any(hmac.compare_digest(candidate.encode("latin-1"), key.encode()) for candidate in offered)


def _host_name(host: str) -> str:
    """Without its port, in lower case, or empty if it is malformed."""
    try:
        return (urlsplit(f"//{host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""
