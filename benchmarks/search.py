"""How long `speechapp search` takes over a folder of synthetic transcripts, the first time and after that.

python -m benchmarks.search [--hours 1000] [--folder KEEP_THEM_HERE]

Each is an hour of made-up words with Zipf's frequencies. A time is that of the whole command. The peer, taken in turns,
is `grep -r` for the same phrase in the same files, which knows nothing of accents, marks, times or speakers.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.machine import cpu_name

WORDS_AN_HOUR, SEGMENT_WORDS, VOCABULARY, ROUNDS = 9000, 12, 30_000, 3
PLANTED = "quarterly budget review"  # in one transcript of ten


def write_transcripts(folder: Path, hours: int, vocabulary: list[str]) -> None:
    weights, pace = 1 / np.arange(1, VOCABULARY + 1), 3600 / WORDS_AN_HOUR
    tails = [f'","start":{n * pace:.2f},"end":{(n + 0.8) * pace:.2f},"probability":0.9}}' for n in range(WORDS_AN_HOUR)]
    for hour in range(hours):
        if (path := folder / f"talk-{hour:04}.json").exists():
            continue
        chosen = np.random.default_rng(hour).choice(VOCABULARY, WORDS_AN_HOUR, p=weights / weights.sum())
        words = [vocabulary[rank] for rank in chosen.tolist()]
        if hour % 10 == 0:
            words[1200:1203] = PLANTED.split()
        segments = []
        for at in range(0, WORDS_AN_HOUR, SEGMENT_WORDS):
            own = slice(at, at + SEGMENT_WORDS)
            timed = ",".join(f'{{"word":" {word}{tail}' for word, tail in zip(words[own], tails[own], strict=True))
            text = json.dumps(" ".join(words[own]))
            segments.append(f'{{"text":{text},"speaker":"Speaker {at // 60 % 2 + 1}","words":[{timed}]}}')
        path.write_text('{"version":1,"language":"en","segments":[\n' + ",\n".join(segments) + "\n]}\n")


def timed(*command: str) -> tuple[float, int]:
    """Seconds, and lines printed."""
    began = time.perf_counter()
    output = subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout
    return time.perf_counter() - began, output.count(b"\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=1000)
    parser.add_argument("--folder", type=Path, help="keeps the transcripts and the index, for another run")
    arguments = parser.parse_args()
    random = np.random.default_rng(0)
    vocabulary = ["".join(random.choice(list("abcdefghiklmnoprstu"), random.integers(3, 9))) for _ in range(VOCABULARY)]
    phrases = {
        "a planted phrase": PLANTED,
        "a rare word": vocabulary[-1],
        "three common words, which every file has": " ".join(vocabulary[rank] for rank in (2, 5, 9)),
        "a word that is not there": "zyzzyva",
    }
    with tempfile.TemporaryDirectory() as scratch:
        root = arguments.folder or Path(scratch)
        (folder := root / "talks").mkdir(parents=True, exist_ok=True)
        os.environ["SPEECHAPP_CACHE"] = str(root / "cache")
        write_transcripts(folder, arguments.hours, vocabulary)
        ours = (sys.executable, "-m", "speechapp", "search")
        print(f"{cpu_name()}, {arguments.hours} hours. First search: {timed(*ours, PLANTED, str(folder))[0]:.1f} s")
        print(f"The index: {sum(path.stat().st_size for path in root.glob('cache/search/*')) / 1e6:.0f} MB")
        for name, phrase in phrases.items():
            rounds = [
                (timed(*ours, phrase, str(folder)), timed("grep", "-rciF", phrase, str(folder))) for _ in range(ROUNDS)
            ]
            seconds, peer = (statistics.median(each[side][0] for each in rounds) for side in (0, 1))
            print(f"{name}: {seconds:.2f} s for {rounds[0][0][1]} places; grep takes {peer / seconds:.1f} times that")


if __name__ == "__main__":
    main()
