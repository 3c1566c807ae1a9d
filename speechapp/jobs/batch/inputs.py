"""From the paths that a user names to the files in them."""

import os
import shutil
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from speechapp.jobs.batch.tasks import Failed

STANDARD_INPUT = "-"


@dataclass(frozen=True)
class Input:
    name: str  # for messages
    path: Path
    relative: Path  # its place in the folder that was named, which the outputs mirror
    in_folder: bool = False
    piped: bool = False


def find_inputs(arguments: Sequence[str], scratch: Path) -> Iterator[Input | Failed]:
    """Yield each file once. What comes through a pipe is first copied to `scratch`, as many formats need to seek."""
    seen = set()
    for index, argument in enumerate(dict.fromkeys(arguments)):
        mode = _mode(argument)
        if argument == STANDARD_INPUT or stat.S_ISFIFO(mode):
            yield _spooled(argument, scratch / str(index))
            continue
        for found in _walk(Path(argument)) if stat.S_ISDIR(mode) else [_file(argument)]:
            identity = Path(found.name).absolute()
            if identity not in seen:
                seen.add(identity)
                yield found


def _mode(argument: str) -> int:
    try:
        return Path(argument).stat().st_mode if argument else 0
    except OSError:
        return 0  # opening it will give the cause


def _file(argument: str) -> Input:
    return Input(argument, Path(argument), Path(Path(argument).name))


def _walk(folder: Path) -> Iterator[Input | Failed]:
    errors: list[OSError] = []
    for parent, folders, files in os.walk(folder, onerror=errors.append):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(files) if not name.startswith(".")):
            yield Input(str(path), path, path.relative_to(folder), in_folder=True)
    yield from (Failed(error.filename, str(error.strerror).lower()) for error in errors)


def _spooled(argument: str, copy: Path) -> Input | Failed:
    standard = argument == STANDARD_INPUT
    name = "standard input" if standard else argument
    if standard and (sys.stdin is None or sys.stdin.isatty()):
        return Failed(name, "nothing is piped in")
    with nullcontext(sys.stdin.buffer) if standard else Path(argument).open("rb") as pipe, copy.open("wb") as file:
        shutil.copyfileobj(pipe, file)
    return Input(name, copy, Path("stdin" if standard else Path(argument).name), piped=True)
