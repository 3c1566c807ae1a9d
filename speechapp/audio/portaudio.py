"""PortAudio, kept from hanging the program: with a device that has gone away, any of its calls may never return."""

import ctypes
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from speechapp.audio.sources import DeviceError

Result = TypeVar("Result")

PATIENCE = 4.0  # seconds; a Bluetooth headset can take three to wake
COINIT_MULTITHREADED = 0
# ALSA hands over audio a period at a time. With the usual 4 in a microphone's buffer, each is 0.1 s and not one block.
INPUT_PERIODS, OUTPUT_PERIODS = 7, 4

_streams: set[Any] = set()  # those that are open
_calls: set[threading.Thread] = set()  # those that have not returned
_restarting = threading.Lock()
_exiting = threading.Event()


def library() -> Any:
    """The `sounddevice` module, whose import fails without PortAudio."""
    try:
        import sounddevice
    except Exception as error:  # OSError if it is missing, and its own error if it cannot start
        cure = (
            "Install libportaudio2 (Debian, Ubuntu) or portaudio (Fedora, Arch)"
            if sys.platform == "linux"
            else "Run `pip install --force-reinstall sounddevice`"
        )
        raise DeviceError(
            f"cannot use sound devices: {error}", f"{cure}. Files and --stdin work without it."
        ) from error
    return sounddevice


def list_devices(rescan: bool) -> list[dict[str, Any]]:
    """PortAudio sees new hardware only when it restarts, so `rescan` has no effect while a stream is open."""
    sounddevice = library()

    def query() -> list[dict[str, Any]]:
        with _restarting:
            if rescan and not _streams:
                sounddevice._terminate()  # no public call rescans, so pyproject.toml has a ceiling
                sounddevice._initialize()
            return list(sounddevice.query_devices())

    return _call(query, PATIENCE)


def default_output() -> str | None:
    """Its name, as it was when PortAudio last started."""
    number = library().default.device[1]
    return list_devices(rescan=False)[number]["name"] if number >= 0 else None


def current_default_output() -> str | None:
    """Only a PortAudio that starts afresh knows it, and ours cannot restart while it captures."""
    program = "import sounddevice; print(sounddevice.query_devices(kind='output')['name'], end='')"
    with suppress(OSError, subprocess.SubprocessError):
        command = [sys.executable, "-P", "-X", "utf8", "-c", program]
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=10).stdout.decode()
    return None


def start_stream(output: bool = False, **settings: Any) -> Any:
    sounddevice = library()

    def start() -> Any:
        with _restarting:
            if sys.platform == "linux":
                with suppress(OSError, AttributeError):  # `sounddevice` has loaded it, but does not offer this call
                    ctypes.CDLL("libportaudio.so.2").PaAlsa_SetNumPeriods(OUTPUT_PERIODS if output else INPUT_PERIODS)
            stream = (sounddevice.OutputStream if output else sounddevice.InputStream)(**settings)
            _streams.add(stream)
        try:
            stream.start()
        except sounddevice.PortAudioError:
            close_stream(stream)
            raise
        return stream

    def close_unclaimed(outcome: Future[Any]) -> None:
        if not outcome.exception():
            with suppress(DeviceError):
                close_stream(outcome.result())

    return _call(start, PATIENCE, if_late=close_unclaimed)


def close_stream(stream: Any) -> None:
    def close() -> None:
        try:
            stream.close()
        finally:
            _streams.discard(stream)

    _call(close, 1.0)


def is_in_use() -> bool:
    return bool(_calls or _streams)


def prepare_exit() -> bool:
    """Refuses every later call, and returns whether a normal exit is safe.

    At a normal exit `sounddevice` closes the open streams, with no time limit. That never returns if a device has
    jammed, or if another thread is closing the same stream.
    """
    _exiting.set()
    return not is_in_use()


def _call(
    function: Callable[[], Result], timeout: float, if_late: Callable[[Future[Result]], None] | None = None
) -> Result:
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            if _exiting.is_set():  # this call is in `_calls` already, so either it or `prepare_exit` sees the other
                raise DeviceError("the program is ending")
            if sys.platform == "win32":  # WASAPI needs COM on the calling thread. It stays, as the stream outlives that
                ctypes.windll.ole32.CoInitializeEx(None, COINIT_MULTITHREADED)
            outcome.set_result(function())
        except Exception as error:
            outcome.set_exception(error)
        finally:
            _calls.discard(thread)

    thread = threading.Thread(target=run, name="portaudio", daemon=True)
    _calls.add(thread)
    thread.start()
    thread.join(timeout)
    try:
        return outcome.result(0)
    except TimeoutError:
        if if_late:
            outcome.add_done_callback(if_late)
        raise DeviceError("the sound system does not answer") from None
    except library().PortAudioError as error:
        raise DeviceError(error.args[0]) from error
