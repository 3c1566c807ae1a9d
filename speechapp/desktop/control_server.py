"""The running dictation's side of the control channel, which `control.py` describes."""

import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress

from filelock import FileLock, Timeout

from speechapp.desktop import control
from speechapp.errors import SpeechappError

REQUEST_SECONDS = 1.0
Answer = Callable[[str], tuple[int, str]]


@contextmanager
def only_instance() -> Iterator[None]:
    """The system gives up the lock of one that crashed."""
    folder = control.control_folder()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    folder.chmod(0o700)
    try:
        lock = FileLock(folder / "lock", mode=0o600, blocking=False).acquire()
    except Timeout:
        raise SpeechappError("dictation is running already; `speechapp dictate toggle` talks to it") from None
    with lock:
        yield


@contextmanager
def answering(answer: Answer) -> Iterator[None]:
    """Only for the `only_instance`, since it replaces whatever socket is there."""
    path = control.control_folder() / (control.SOCKET if control.HAS_UNIX_SOCKETS else control.PORT_FILE)
    path.unlink(missing_ok=True)
    with socket.socket(socket.AF_UNIX if control.HAS_UNIX_SOCKETS else socket.AF_INET) as server:
        secret = "" if control.HAS_UNIX_SOCKETS else secrets.token_hex()
        if secret:
            server.bind(("127.0.0.1", 0))
            path.write_text(f"{server.getsockname()[1]} {secret}")
        else:
            with chdir(path.parent):
                server.bind(path.name)
        path.chmod(0o600)
        server.listen()
        threading.Thread(target=_accept, args=(server, secret, answer), name="control", daemon=True).start()
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def _accept(server: socket.socket, secret: str, answer: Answer) -> None:
    with suppress(OSError):  # it has been closed
        while True:
            threading.Thread(target=_reply, args=(server.accept()[0], secret, answer), daemon=True).start()


def _reply(client: socket.socket, secret: str, answer: Answer) -> None:
    client.settimeout(REQUEST_SECONDS)
    with suppress(OSError), client, client.makefile("rb") as request:
        action, _, given = request.readline(200).strip().partition(b" ")
        if secrets.compare_digest(given, secret.encode()) and action.decode("latin-1") in control.ACTIONS:
            status, message = answer(action.decode())
            client.sendall(f"{status} {message}".encode())
