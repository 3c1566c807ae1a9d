"""Breaking text into rows. It takes a few microseconds a row, so a resize can redo hours of speech at once."""

from collections.abc import Iterator

from rich.cells import chop_cells


def wrap(text: str, width: int) -> Iterator[tuple[int, int]]:
    """The start and end of each row in `text`. A line break at its very end makes no row."""
    start = 0
    for line in text.removesuffix("\n").split("\n"):
        end = start + len(line)
        while start + (fitting := _fitting(text[start:end], width)) < end:
            space = text.rfind(" ", start + 1, start + fitting + 1)
            yield start, start + fitting if space < 0 else space
            start = start + fitting if space < 0 else space + 1
        yield start, end
        start = end + 1


def _fitting(text: str, width: int) -> int:
    return width if text.isascii() else max(1, len(chop_cells(text, width)[0]))
