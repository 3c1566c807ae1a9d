"""One window on every kernel path that this CPU can run, in turns. A process has one path, so each gets its own.

python -m benchmarks.paths [--model large] [--threads 2] [--windows 4]
"""

import argparse
import functools
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from benchmarks.machine import cpu_name
from benchmarks.turns import Engine, print_table, take_turns
from speechapp import Recognizer
from speechapp.audio.files import read_blocks
from speechapp.engine.kernels.targets import TARGET, cpu_features, runnable_targets
from speechapp.recognition.ctc.model import WINDOW

RECORDING = Path(__file__).parents[1] / "recordings/no_pause.flac"
REFERENCE = f"{TARGET.name}, float32"

recognizer = functools.cache(Recognizer)


def logits(model: tuple[str, int, str], window: np.ndarray) -> np.ndarray:
    return recognizer(*model).logits(window)


def start_engine(path: str, model: tuple[str, int, str], stack: ExitStack) -> Engine:
    os.environ["SPEECHAPP_KERNELS"] = path
    process = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
    process.submit(os.getpid).result()  # it starts now, with this environment
    return lambda window: process.submit(logits, model, window).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="large")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--windows", type=int, default=4)
    options = parser.parse_args()
    windows = list(np.resize(np.concatenate(list(read_blocks(RECORDING))), (options.windows, WINDOW)))
    model = (options.model, options.threads)
    with ExitStack() as stack:
        paths = [target.name for target in runnable_targets(cpu_features())]
        engines = {path: start_engine(path, (*model, "int8"), stack) for path in paths}
        engines[REFERENCE] = start_engine(TARGET.name, (*model, "float32"), stack)
        results = take_turns(engines, windows)
    print(f"{cpu_name()}, {options.threads} threads, {len(windows)} windows of {options.model}\n")
    print_table(results, TARGET.name, REFERENCE)


if __name__ == "__main__":
    main()
