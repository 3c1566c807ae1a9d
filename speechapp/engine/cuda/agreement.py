"""What the first-use checks share: their sound, and how near to the CPU's results the GPU's must be."""

import numpy as np

from speechapp.engine.checkpoint import SAMPLING_RATE
from speechapp.engine.cuda import GpuError

SECONDS = (1.5, 0.9)  # two windows of one batch, so that padding is checked too
MOST_ERROR = 0.02  # relative. Rounding to float16 stays far below this, and a wrong kernel far above
MOST_NATS = 0.05  # by which a log-probability may differ


def probe_windows() -> list[np.ndarray]:
    """Syllables of a buzz whose pitch wanders, in faint noise."""
    times = np.arange(round(max(SECONDS) * SAMPLING_RATE)) / SAMPLING_RATE
    buzz = (130 * times + 4 * np.sin(7 * times)) % 1 - 0.5
    sound = 0.5 * buzz * np.sin(9 * times) ** 4 + np.random.default_rng(0).normal(0, 0.003, len(times))
    return [sound[-round(seconds * SAMPLING_RATE) :].astype(np.float32) for seconds in SECONDS]


def relative_error(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def require_close(part: str, found: np.ndarray, expected: np.ndarray) -> None:
    if not (error := relative_error(found, expected) if found.shape == expected.shape else 1) <= MOST_ERROR:
        raise GpuError(f"its {part} differs from the CPU's by {error:.0%}")


def require_best(scores: np.ndarray, choice: int, log_probability: float | None = None) -> None:
    """That the GPU's choice is the best of the CPU's `scores`, or all but tied with it, and about as likely."""
    expected = scores - np.logaddexp.reduce(scores)
    claimed = expected[choice] if log_probability is None else log_probability
    if not all(abs(each - expected[choice]) <= MOST_NATS for each in (expected.max(), claimed)):
        raise GpuError("its decoder chooses other tokens than the CPU's")
