"""The command line against an earlier release's, in turns: a long file, with speakers, on one core, and 100 clips.

    python -m benchmarks.release SPEECH CHECKOUT [--rounds 2] [--only clips]

CHECKOUT holds the earlier release, whose dependencies must be installed too. Each run is the real command in a process
of its own, start-up included. The earlier release is told to use Parakeet.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from benchmarks.machine import cpu_name
from benchmarks.sets import print_row
from speechapp.jobs.manifest import read_manifest
from speechapp.storage import cache_folder

HERE = Path(__file__).parents[1]
CLIPS = 100


def seconds_for(checkout: Path, *arguments: str) -> float:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    if checkout != HERE:  # each would pack the models again in a cache that they shared
        environment |= {"SPEECHAPP_CACHE": f"{cache_folder()}-earlier", "SPEECHAPP_MODEL": "parakeet"}
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "speechapp", "transcribe", *arguments, "-o", out]
        began = time.perf_counter()
        subprocess.run(command, env=environment, cwd=out, check=True, capture_output=True)
        return time.perf_counter() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("speech", type=Path)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", choices=["file", "clips"], default="")
    options = parser.parse_args()
    earlier, speech = options.checkout.resolve(), options.speech.resolve()
    talk = min(read_manifest(speech / "eval/talk.tsv"), key=lambda row: float(row["seconds"]))
    clips = read_manifest(speech / "eval/crowd.tsv")[:CLIPS]
    long, short = [talk["audio"]], [row["audio"] for row in clips]
    long_seconds, short_seconds = float(talk["seconds"]), sum(float(row["seconds"]) for row in clips)
    runs = {  # each has the run that it is set against
        "a long file": (HERE, long, long_seconds, "a long file"),
        "the same, earlier release": (earlier, long, long_seconds, "a long file"),
        "the same, `--speakers auto`": (HERE, [*long, "--speakers", "auto"], long_seconds, "a long file"),
        "the same, `--threads 1`": (HERE, [*long, "--threads", "1"], long_seconds, "a long file"),
        f"{CLIPS} clips": (HERE, short, short_seconds, f"{CLIPS} clips"),
        "the clips, `--model parakeet`": (HERE, [*short, "--model", "parakeet"], short_seconds, f"{CLIPS} clips"),
        "the clips, earlier release": (earlier, short, short_seconds, f"{CLIPS} clips"),
    }
    runs = {name: run for name, run in runs.items() if run[-1].endswith(options.only)}
    for checkout in (HERE, earlier):
        seconds_for(checkout, short[0], "--speakers", "auto")
    taken = defaultdict(list)
    for _ in range(options.rounds):
        for name, (checkout, arguments, _, _) in runs.items():
            taken[name].append(seconds_for(checkout, *arguments))

    print(f"{cpu_name()}, {long_seconds:.0f} s in the long file and {short_seconds:.0f} s in the clips\n")
    print_row("", "Seconds", "Times real time", "Time against today's", heading=True)
    for name, (_, _, audio, against) in runs.items():
        seconds = statistics.median(taken[name])
        ratio = statistics.median(own / other for own, other in zip(taken[name], taken[against], strict=True))
        print_row(name, f"{seconds:.1f}", f"{audio / seconds:.1f}", ratio)


if __name__ == "__main__":
    main()
