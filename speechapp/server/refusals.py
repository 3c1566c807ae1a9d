"""Why a request is not served. Each protocol passes a refusal on in its own shape."""

import logging
import traceback
from typing import Any

from speechapp.errors import SpeechappError

log = logging.getLogger("speechapp.server")


class Refusal(Exception):
    def __init__(
        self, message: str, code: str = "invalid_value", *, status: int = 400, param: str | None = None
    ) -> None:
        super().__init__(message)
        self.message, self.code, self.status = message, code, status
        self.param = param  # the field at fault

    def for_openai(self) -> dict[str, Any]:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        kind = "rate_limit_error" if self.status == 429 else kind
        return {"message": self.message, "type": kind, "param": self.param, "code": self.code}


def as_refusal(error: Exception) -> Refusal:
    """A fault of our own is logged too, but without its message, which might quote what was said."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, SpeechappError):
        return Refusal(str(error))
    if isinstance(error, OSError) and error.strerror:  # a full disk, above all
        log.error("speechapp: a request failed: %s", error.strerror.lower())
        return Refusal(f"the server failed: {error.strerror.lower()}", "server_error", status=500)
    log.error(
        "speechapp: unexpected %s\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)).rstrip()
    )
    return Refusal(f"the server failed with an unexpected {type(error).__name__}", "server_error", status=500)


def too_long(limit: float) -> Refusal:
    return Refusal(f"the audio is longer than the limit of {limit:,g} seconds", "audio_too_long", status=413)


def shutting_down() -> Refusal:
    return Refusal("the server is shutting down", "server_shutting_down", status=503)
