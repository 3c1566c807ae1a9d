"""Whisper on our engine beside faster-whisper: the same checkpoint, int8, threads and greedy search.

python -m benchmarks.whisper speed SPEECH WORK [--model whisper-small] [--seconds 120]
python -m benchmarks.whisper errors SPEECH WORK [--set world] [--clips 12] [--systems ours,auto,peer]

SPEECH holds eval/*.tsv. WORK keeps the peer's converted checkpoints and all transcripts, so a stopped run goes on.
"""

import argparse
import functools
import multiprocessing
import resource
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.machine import cpu_name
from benchmarks.whisper_peer import load_faster_whisper
from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.audio.files import read_blocks
from speechapp.jobs.manifest import read_manifest
from speechapp.jobs.scoring import error_rate
from speechapp.models.catalogue import find_source

SYSTEMS = ("ours", "auto", "peer")


@functools.cache
def load(system: str, model: str, work: Path, threads: int, word_times: bool) -> Callable[[np.ndarray], str]:
    """No system is told the language."""
    if system != "peer":
        recognizer = Recognizer(model if system == "ours" else "auto", threads)
        return lambda samples: recognizer.transcribe(samples).text
    peer = load_faster_whisper(str(find_source(model).hub_id), work, threads)
    # Given a language and `multilingual`, it finds each window's language with no second pass of the encoder.
    options = {"language": "en", "multilingual": True, "beam_size": 1, "word_timestamps": word_times}
    return lambda samples: "".join(segment.text for segment in peer.transcribe(samples, **options)[0])


def samples_of(row: dict[str, str]) -> np.ndarray:
    return np.concatenate(list(read_blocks(row["audio"])))


def timed(system: str, arguments: argparse.Namespace, samples: np.ndarray) -> tuple[float, int, float]:
    """Seconds, words, and this process's peak memory in GB."""
    transcribe = load(system, arguments.model, arguments.work, arguments.threads, word_times=True)
    began = time.perf_counter()
    words = len(transcribe(samples).split())
    return time.perf_counter() - began, words, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def speed(arguments: argparse.Namespace) -> None:
    """Each system has a process of its own, and they take turns."""
    samples = samples_of(read_manifest(arguments.speech / "eval/talk.tsv")[0])[: arguments.seconds * SAMPLE_RATE]
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as ours, ProcessPoolExecutor(1, spawn) as peer:
        ours.submit(timed, "ours", arguments, samples[: 5 * SAMPLE_RATE]).result()  # maps the weights into memory
        turns = [
            [
                process.submit(timed, name, arguments, samples).result()
                for name, process in (("ours", ours), ("peer", peer))
            ]
            for _ in range(arguments.rounds)
        ]
    print(f"{cpu_name()}, {arguments.threads} threads, {arguments.model}, {len(samples) / SAMPLE_RATE:.0f} s of talk")
    for name, results in zip(("speechapp", "faster-whisper"), zip(*turns, strict=True), strict=True):
        seconds, words, memory = zip(*results, strict=True)
        print(f"{name:15} {statistics.median(seconds):6.2f} s  {words[0]} words  {max(memory):.2f} GB")
    print(f"{statistics.median(theirs[0] / own[0] for own, theirs in turns):.2f} times faster-whisper's speed")


def errors(arguments: argparse.Namespace) -> None:
    by_language = defaultdict(list)
    for row in read_manifest(arguments.speech / f"eval/{arguments.set}.tsv"):
        by_language[row.get("language", "en")].append(row)
    for system in arguments.systems.split(","):
        folder, rates = arguments.work / f"{system}-{arguments.model}" / arguments.set, {}
        folder.mkdir(parents=True, exist_ok=True)
        for language, rows in by_language.items():
            texts = []
            for row in rows[: arguments.clips]:
                if not (path := folder / f"{Path(row['audio']).stem}.txt").exists():
                    transcribe = load(system, arguments.model, arguments.work, arguments.threads, word_times=False)
                    path.write_text(transcribe(samples_of(row)), "utf-8")
                texts.append(path.read_text("utf-8"))
            references = [row["text"] for row in rows[: arguments.clips]]
            rates[language] = (
                error_rate(references, texts, language) if any(references) else len(" ".join(texts).split())
            )
        print(
            system,
            *(f"{code} {rate:.1f}" for code, rate in rates.items()),
            f"mean {statistics.mean(rates.values()):.2f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("speed", "errors"))
    parser.add_argument("speech", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--model", default="whisper")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=int, default=120, help="of talk, for speed")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--set", default="world", help="for errors; with noise, the words are counted")
    parser.add_argument("--clips", type=int, help="only so many of each language")
    parser.add_argument("--systems", default=",".join(SYSTEMS))
    arguments = parser.parse_args()
    (speed if arguments.measure == "speed" else errors)(arguments)


if __name__ == "__main__":
    main()
