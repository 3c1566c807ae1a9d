"""Times and names as a terminal shows them."""


def clock(seconds: float) -> str:
    """A time within a run: 07:05, or 1:07:05."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute:02}:{second:02}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def printable(text: str) -> str:
    """On one line, with a space for anything that a terminal would obey."""
    return text if text.isprintable() else "".join(each if each.isprintable() else " " for each in text)
