"""The user's choices, as plain values that can be compared, saved and sent to another process."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from speechapp.errors import InvalidInputError
from speechapp.languages.codes import checked_language, is_traditional_chinese
from speechapp.text.dictation import COMMAND_HINTS

# Every record has these. Any other option is recorded only when it is set, so adding one changes no stored digest.
ALWAYS_RECORDED = ("hints", "verbatim", "greedy", "gate")
BACKENDS = ("auto", "cpu", "cuda")
CONTEXTS = ("short", "long")
MOST_SPEAKERS = 32


@dataclass(frozen=True)
class DecodingOptions:
    """The keyword arguments of `Recognizer.stream` and `Recognizer.transcribe`."""

    hints: tuple[str, ...] = ()
    verbatim: bool = False
    greedy: bool = False
    gate: bool = True
    language: str | None = None  # None: any that the model knows
    context: str | None = None  # None: short for a stream, and long for a file
    speakers: int | str | None = None  # "auto", or how many there are
    voices: bool = True  # with `speakers`, remembered people are called by name
    clean: bool = False
    replacements: tuple[tuple[str, str], ...] = ()  # rows of from and to
    translate: bool = False  # into English
    traditional: bool = False  # Chinese is written in traditional characters. A language such as zh-TW sets it

    def __post_init__(self) -> None:
        object.__setattr__(self, "traditional", self.traditional or is_traditional_chinese(self.language))
        object.__setattr__(self, "language", checked_language(self.language))
        if self.clean and self.verbatim:
            raise InvalidInputError("a clean read cannot be verbatim; choose one of the two")
        if self.context not in (None, *CONTEXTS):
            raise InvalidInputError(f"context must be {' or '.join(CONTEXTS)}, not {self.context!r}")
        check_speakers(self.speakers)

    def to_record(self) -> dict[str, Any]:
        """As saved runs store them, and as a batch's digest sees them."""
        return {
            option.name: getattr(self, option.name)
            for option in fields(self)
            if option.name in ALWAYS_RECORDED or getattr(self, option.name) != option.default
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Keys that are not options are passed over."""
        known = {option.name: record[option.name] for option in fields(cls) if option.name in record}
        known["hints"] = tuple(known.get("hints", ()))
        return cls(**known)


def with_command_hints(options: DecodingOptions) -> DecodingOptions:
    """Steer the model towards the commands, which it would otherwise spell as it pleases: "commer", "ful stop"."""
    return replace(options, hints=tuple(dict.fromkeys((*options.hints, *COMMAND_HINTS))))


def check_speakers(speakers: object) -> None:
    if speakers not in (None, "auto") and not (type(speakers) is int and 1 <= speakers <= MOST_SPEAKERS):
        raise InvalidInputError(f"speakers must be auto or a number from 1 to {MOST_SPEAKERS}, not {speakers!r}")
