"""The client's side of the control channel. A key is bound to it, so it imports next to nothing.

A request is one line, an action. The answer is an exit status, a space and a message. The socket lies in a folder that
only the user can enter. Windows has a port on the loopback interface instead, and a secret in that folder.
"""

import os
import socket
import sys
from contextlib import chdir
from pathlib import Path

ACTIONS = ("start", "stop", "toggle", "cancel", "status")
SOCKET, PORT_FILE = "socket", "port"
PATIENCE = 15.0  # seconds; `start` waits for the microphone
HAS_UNIX_SOCKETS = hasattr(socket, "AF_UNIX")


def control_folder() -> Path:
    if runtime := os.environ.get("XDG_RUNTIME_DIR"):
        return Path(runtime, "speechapp")
    from speechapp.storage import data_folder

    return data_folder() / "control"


def run_action(action: str) -> int:
    """Print the running one's answer, and return the exit status."""
    try:
        status, message = ask(action)
    except TimeoutError:
        status, message = 1, "`speechapp dictate` does not answer"
    except (OSError, ValueError):
        status, message = 1, "dictation is not running; start it with `speechapp dictate`"
    if message:
        print(f"speechapp: {message}" if status else message, file=sys.stderr if status else sys.stdout)
    return status


def ask(action: str) -> tuple[int, str]:
    with socket.socket(socket.AF_UNIX if HAS_UNIX_SOCKETS else socket.AF_INET) as channel:
        channel.settimeout(PATIENCE)
        if HAS_UNIX_SOCKETS:
            with chdir(control_folder()):  # a socket's path may have only about 100 bytes
                channel.connect(SOCKET)
        else:
            port, secret = (control_folder() / PORT_FILE).read_text().split()
            channel.connect(("127.0.0.1", int(port)))
            action = f"{action} {secret}"
        channel.sendall(f"{action}\n".encode())
        with channel.makefile("rb") as answer:
            status, _, message = answer.read().decode().partition(" ")
    return int(status), message
