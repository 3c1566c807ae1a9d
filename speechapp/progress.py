"""How slow work tells whoever is presenting it how far it has come."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Step:
    name: str  # for people, such as "Downloading parakeet"
    done: float = 0
    total: float | None = None  # None where it is unknown
    fetches: bool = False  # it downloads or packs a model, which takes too long for anyone who quits to wait


Progress = Callable[[Step], None]


def no_progress(step: Step) -> None:
    """Report to no one."""
