"""What a user can choose about the look of an output."""

import math
from dataclasses import dataclass

from speechapp.errors import InvalidInputError
from speechapp.formats.reading_speed import ALPHABETIC, Limits, limits_for

SUBTITLE_FORMATS = ("srt", "vtt", "ass")


@dataclass(frozen=True)
class Layout:
    max_line_width: int | None = None  # None: as suits the script
    max_lines: int = 2
    times: bool = False  # before each paragraph of txt
    max_cps: float | None = None  # None: as suits the script
    line_numbers: bool = False  # in docx

    def __post_init__(self) -> None:
        if self.max_lines < 1 or (self.max_line_width is not None and self.max_line_width < 1):
            raise InvalidInputError("max_line_width and max_lines must be at least 1")
        if self.max_cps is not None and not 0 < self.max_cps < math.inf:
            raise InvalidInputError(f"max_cps must be a number above 0, not {self.max_cps}")

    def limits_for(self, text: str, language: str) -> Limits:
        usual = limits_for(text, language)
        return Limits(self.max_line_width or usual.line_width, self.max_cps or usual.cps)

    def settings_for(self, format_name: str) -> dict[str, float] | None:
        """The choices that change this format. Batch records hold their digest, so a new default adds nothing."""
        if format_name in SUBTITLE_FORMATS:
            sizes = {"max_line_width": self.max_line_width or ALPHABETIC.line_width, "max_lines": self.max_lines}
            return {**sizes, **({"max_cps": self.max_cps} if self.max_cps else {})}
        if format_name == "docx" and self.line_numbers:
            return {"line_numbers": True}
        return {"times": True} if format_name == "txt" and self.times else None
