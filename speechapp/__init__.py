"""Private, offline speech-to-text. The names exported here, and the command line, are the public surface."""

# Nothing is imported until it is used, not even `typing`: the command must start at once, and catch an early Ctrl-C.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from speechapp.errors import SpeechappError
    from speechapp.formats.savable import Transcript
    from speechapp.recognition.recognizer import Recognizer
    from speechapp.recognition.stream import Stream
    from speechapp.transcript import Segment, Word

__all__ = ["Recognizer", "Segment", "SpeechappError", "Stream", "Transcript", "Word"]
__version__ = "0.1.0"

_MODULES = {
    "Recognizer": "recognition.recognizer",
    "Segment": "transcript",
    "SpeechappError": "errors",
    "Stream": "recognition.stream",
    "Transcript": "formats.savable",
    "Word": "transcript",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'speechapp' has no attribute {name!r}")
    import importlib

    return getattr(importlib.import_module(f"speechapp.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
