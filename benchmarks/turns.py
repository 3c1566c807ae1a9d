"""Times several engines on the same windows. They take turns, so that a busy moment slows them all alike."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

Engine = Callable[[np.ndarray], np.ndarray]  # from a window's samples to logits[frames, letters]

WARM_UPS = 2


@dataclass(frozen=True)
class Result:
    seconds: np.ndarray  # [window]
    logits: np.ndarray  # [window, frame, letter]


def take_turns(engines: dict[str, Engine], windows: Sequence[np.ndarray], rest: float = 0.0) -> dict[str, Result]:
    """`rest` is the seconds to wait before each turn, for the last engine's threads to stop spinning."""
    for engine in engines.values():
        for _ in range(WARM_UPS):
            engine(windows[0])
    seconds: dict[str, list[float]] = {name: [] for name in engines}
    logits: dict[str, list[np.ndarray]] = {name: [] for name in engines}
    for window in windows:
        for name, engine in engines.items():
            time.sleep(rest)
            began = time.perf_counter()
            logits[name].append(engine(window))
            seconds[name].append(time.perf_counter() - began)
    return {name: Result(np.array(seconds[name]), np.array(logits[name])) for name in engines}


def print_table(results: dict[str, Result], ours: str, reference: str) -> None:
    """Each ratio is taken window by window, and then the median."""
    print("| Engine | Median, ms | Fastest, ms | Times ours | Frames that agree with float32 |")
    print("| --- | --- | --- | --- | --- |")
    best_letters = results[reference].logits.argmax(axis=-1)
    for name, result in results.items():
        median, fastest = np.median(result.seconds) * 1000, result.seconds.min() * 1000
        ratio = np.median(result.seconds / results[ours].seconds)
        agreement = np.mean(result.logits.argmax(axis=-1) == best_letters)
        print(f"| {name} | {median:.1f} | {fastest:.1f} | {ratio:.2f} | {agreement:.2%} |")
