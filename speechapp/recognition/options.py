"""The user's choices, as plain values that can be compared, saved and sent to another process."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ModelOptions:
    """The arguments of `Recognizer`."""

    model: str = "large"
    threads: int | None = None  # None: chosen from the number of cores
    precision: str = "int8"


@dataclass(frozen=True)
class DecodingOptions:
    """The keyword arguments of `Recognizer.stream` and `Recognizer.transcribe`."""

    hints: tuple[str, ...] = ()
    verbatim: bool = False
    greedy: bool = False
    gate: bool = True
