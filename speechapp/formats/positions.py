"""Where a cue stands, between ASS's nine places and VTT's settings. ASS numbers them as a keypad does: 8 is the top."""

import re

BOTTOM_CENTRE = 2


def alignment_in(markup: str) -> int | None:
    tag = re.search(r"\{[^}]*?\\an([1-9])", markup)
    return int(tag[1]) if tag else None


def vtt_settings(alignment: int | None) -> list[str]:
    row, column = divmod((alignment or BOTTOM_CENTRE) - 1, 3)
    return [
        setting for setting in (("", "line:50%", "line:0")[row], ("align:left", "", "align:right")[column]) if setting
    ]


def alignment_of(settings: str) -> int:
    """The nearest of the nine."""
    row = 0
    if line := re.search(r"\bline:(-?\d{1,9}(?:\.\d+)?)(%?)", settings):
        percent = float(line[1]) if line[2] else 100 if line[1].startswith("-") else 6 * float(line[1])  # 16 lines
        row = (percent < 67) + (percent < 33)
    column = (
        0 if re.search(r"\balign:(left|start)", settings) else 2 if re.search(r"\balign:(right|end)", settings) else 1
    )
    return 3 * row + column + 1
