"""Times as people read them."""


def clock(seconds: float, *, hours: bool = False, tenths: bool = False) -> str:
    """07:05 or 1:07:05. `hours` shows them even when there are none: 0:07:05. `tenths` gives 7:05.3."""
    whole, tenth = divmod(round(seconds * 10), 10) if tenths else (int(seconds), 0)
    hour, minute, second = whole // 3600, whole // 60 % 60, whole % 60
    head = f"{hour}:{minute:02}" if hour or hours else str(minute) if tenths else f"{minute:02}"
    return f"{head}:{second:02}.{tenth}" if tenths else f"{head}:{second:02}"


def duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


def timestamp(milliseconds: int, decimal_mark: str = ".") -> str:
    """01:07:05.300, as subtitles have it."""
    seconds, rest = divmod(milliseconds, 1000)
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{decimal_mark}{rest:03}"
