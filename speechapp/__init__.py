"""Private, offline speech-to-text. The names exported here, and the command line, are the public surface."""

from typing import TYPE_CHECKING, Any

from speechapp.errors import SpeechappError
from speechapp.transcript import Segment, Transcript, Word

if TYPE_CHECKING:
    from speechapp.recognition.recognizer import Recognizer
    from speechapp.recognition.stream import Stream

__all__ = ["Recognizer", "Segment", "SpeechappError", "Stream", "Transcript", "Word"]
__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    # Importing Numba takes longer than `speechapp --help` may, so the engine loads on first use.
    if name in ("Recognizer", "Stream"):
        from speechapp.recognition import recognizer

        return getattr(recognizer, name)
    raise AttributeError(f"module 'speechapp' has no attribute {name!r}")
