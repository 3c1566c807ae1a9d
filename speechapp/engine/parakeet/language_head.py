"""A linear head on some of the encoder's layers, which scores each frame for being in a language Parakeet lacks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from speechapp.engine.checkpoint import read_asset
from speechapp.engine.kernels.packing import Linear

VERSION = "1"


@dataclass(frozen=True)
class LanguageHead:
    fingerprint: str  # of the encoder that it was trained on
    taps: dict[int, Linear]  # by how many layers come before each. Their outputs add up
    confidence_weight: float  # of the words' own probabilities, which count beside the frames' scores

    @classmethod
    def load(cls, path: Path) -> Self:
        source = read_asset(path, "language head", VERSION)
        taps = {int(depth): source.linear(depth) for depth in source.metadata["depths"].split()}
        return cls(source.metadata["fingerprint"], taps, float(source.tensor("confidence")[0]))
