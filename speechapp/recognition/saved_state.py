"""A stream's state as bytes. Checkpoints may lie in a shared folder, so reading one runs no code."""

import io
import pickle
from typing import Any

from speechapp import __version__
from speechapp.errors import InvalidInputError
from speechapp.recognition.endpointing import AudioStep
from speechapp.recognition.gaps import Gap
from speechapp.recognition.seams import Seam
from speechapp.recognition.segments import SegmenterState
from speechapp.recognition.windows import WindowCutter, WindowSizes
from speechapp.text.words import HeardWord, StyledWord

PLAIN_VALUES = {
    (kind.__module__, kind.__name__): kind
    for kind in (Gap, HeardWord, Seam, AudioStep, WindowCutter, WindowSizes, SegmenterState, StyledWord)
}


class PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if (module, name) not in PLAIN_VALUES:
            raise pickle.UnpicklingError(f"{module}.{name} has no place in it")
        return PLAIN_VALUES[module, name]


def dump_state(*parts: object) -> bytes:
    return pickle.dumps((__version__, *parts))


def load_state(state: bytes) -> list[Any]:
    try:
        version, *parts = PlainUnpickler(io.BytesIO(state)).load()
    except (pickle.UnpicklingError, EOFError, TypeError, ValueError) as error:
        raise InvalidInputError(f"this is not a stream's saved state: {error}") from error
    if version != __version__:
        raise InvalidInputError(f"this state was saved by version {version}")
    return parts
