"""How slow work tells whoever is presenting it how far it has come."""

from collections.abc import Callable

# Called with a step's name ("Downloading large"), the amount done, and the total, or None where that is unknown.
Progress = Callable[[str, float, float | None], None]


def no_progress(step: str, done: float, total: float | None) -> None:
    """Report to no one."""
