"""Times whole files against faster-whisper, in turns on the same threads, with WER beside speed.

python -m benchmarks.files MANIFEST WORK_FOLDER [--models parakeet large] [--peers base small] [--speakers]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.machine import cpu_name
from benchmarks.sets import print_row, samples_of
from benchmarks.whisper_peer import load_whisper
from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.jobs.manifest import read_manifest
from speechapp.jobs.scoring import score


def ours(model: str, threads: int, speakers: str | None = None) -> Callable[[np.ndarray], str]:
    recognizer = Recognizer(model, threads)
    return lambda samples: recognizer.transcribe(samples, speakers=speakers).text


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--models", nargs="+", default=["parakeet", "large"])
    parser.add_argument("--peers", nargs="*", default=["base", "small"])
    parser.add_argument("--speakers", action="store_true", help="also time our models with speaker labels")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()

    systems = {model: ours(model, options.threads) for model in options.models}
    if options.speakers:
        systems |= {f"{model} --speakers auto": ours(model, options.threads, "auto") for model in options.models}
    systems |= {f"faster-whisper {size}": load_whisper(size, options.work, options.threads) for size in options.peers}
    rows = read_manifest(options.manifest)
    recordings = [samples_of(row) for row in rows]
    for system in systems.values():
        system(recordings[0][: 5 * SAMPLE_RATE])

    seconds = dict.fromkeys(systems, 0.0)
    texts: dict[str, list[str]] = {label: [] for label in systems}
    for samples in recordings:
        for label, system in systems.items():
            start = time.perf_counter()
            texts[label].append(system(samples))
            seconds[label] += time.perf_counter() - start

    audio = sum(map(len, recordings)) / SAMPLE_RATE
    print(f"{cpu_name()}, {options.threads} threads, {audio:.0f} s of audio\n")
    print_row("", "Seconds", "Times real time", f"Time against {options.models[0]}", "WER", heading=True)
    for label, taken in seconds.items():
        wer = score([row["text"] for row in rows], texts[label])["wer"]
        print_row(label, round(taken), f"{audio / taken:.1f}", taken / seconds[options.models[0]], wer)


if __name__ == "__main__":
    main()
