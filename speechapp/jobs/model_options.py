"""Which model a job runs, as plain values that can be compared, saved and sent to another process."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from speechapp.models.catalogue import AUTO
from speechapp.progress import Progress, no_progress

if TYPE_CHECKING:
    from speechapp.recognition.recognizer import Recognizer


@dataclass(frozen=True)
class ModelOptions:
    """The arguments of `Recognizer`."""

    model: str = AUTO
    threads: int | None = None  # None: chosen from the number of cores
    precision: str = "int8"
    backend: str = "auto"

    def load(self, progress: Progress = no_progress) -> "Recognizer":
        from speechapp import Recognizer  # not before it is needed: it imports Numba

        return Recognizer(**asdict(self), progress=progress)
