"""How soon `speechapp replay` shows what is said, and what it costs while nothing is.

    python -m benchmarks.latency chapter.flac
    python -m benchmarks.latency chapter.flac --minutes 30 --stops 0 --idle 0
    python -m benchmarks.latency --background music.ogg

The speech is replayed in real time, and each line of `--jsonl` is stamped as it arrives. A word is "right" when it
reads as it finally does, capitals and marks aside. Idle CPU is that of the whole process, drawing its screen on a
pseudo-terminal.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import termios
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import soundfile

from benchmarks.machine import cpu_name
from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.audio.files import read_blocks
from speechapp.jobs.doctor import window_seconds

SAME_WORD_SECONDS = 0.3  # how far a word's start may move between a partial and its final
SILENCE_SECONDS = 3.0  # after the speaker stops
TAIL_SECONDS = 0.2  # a word's sound outlasts its last letter
ROOM_LEVEL = 0.001  # -60 dB, a quiet room
SETTLING_SECONDS = 10  # for the models to load, and the partials in noise to back off


@dataclass(frozen=True)
class Shown:
    at: float  # seconds since the replay began
    is_final: bool
    words: list[tuple[str, float, float]]  # letters, start, end


def room_noise(seconds: float) -> np.ndarray:
    return np.random.default_rng(0).normal(0, ROOM_LEVEL, round(seconds * SAMPLE_RATE)).astype(np.float32)


def load(path: Path, seconds: float | None) -> np.ndarray:
    """Repeated or cut to `seconds`."""
    samples = np.concatenate(list(read_blocks(path)))
    return samples if seconds is None else np.resize(samples, round(seconds * SAMPLE_RATE))


def replay_command(samples: np.ndarray, folder: Path, flags: list[str]) -> list[str]:
    soundfile.write(path := folder / "audio.wav", samples, SAMPLE_RATE, "FLOAT")
    return [sys.executable, "-m", "speechapp", "replay", str(path), *flags]


def watch(command: list[str]) -> list[Shown]:
    shown, began = [], 0.0
    with subprocess.Popen([*command, "--jsonl"], stdout=subprocess.PIPE) as replay:
        assert replay.stdout
        for line in replay.stdout:
            now, record = time.monotonic(), json.loads(line)
            if record["type"] == "ready":
                began = now  # a replay's clock starts here
            elif record["type"] in ("partial", "final"):
                words = [(re.sub(r"\W", "", w["word"].lower()), w["start"], w["end"]) for w in record["words"]]
                shown.append(Shown(now - began, record["type"] == "final", words))
    if replay.returncode:
        sys.exit(replay.returncode)
    return shown


def word_delays(shown: list[Shown]) -> np.ndarray:
    """A row for each final word: when it ended, and how much later it was first shown right."""
    sightings: dict[str, list[tuple[float, float]]] = {}
    delays = []
    for event in shown:
        for letters, start, end in event.words:
            sightings.setdefault(letters, []).append((event.at, start))
            if event.is_final:
                first = next(at for at, seen in sightings[letters] if abs(seen - start) <= SAME_WORD_SECONDS)
                delays.append((end, first - end))
    return np.array(delays)


def final_delays(shown: list[Shown]) -> np.ndarray:
    """A row for each final: the silence after it, and how long after its last word it came."""
    finals = [event for event in shown if event.is_final]
    next_starts = [final.words[0][1] for final in finals[1:]] + [np.inf]
    ends = np.array([final.words[-1][2] for final in finals])
    return np.stack([next_starts - ends, [final.at for final in finals] - ends], axis=1)


def report_latency(shown: list[Shown]) -> None:
    ends, delays = word_delays(shown).T
    print(f"end of a word to first shown right: {spread(delays)}")
    print(f"end of a sentence to its final:     {spread(final_delays(shown)[:, 1])}, while the speaker goes on")
    first, last = np.median(delays[ends <= 60]), np.median(delays[ends >= ends[-1] - 60])
    print(f"lag, as the median word's delay:    {first:.2f} s in the first minute, {last:.2f} s in the last")


def with_stops(speech: np.ndarray, shown: list[Shown], count: int) -> np.ndarray:
    """A reader seldom stops, so this puts a silence after each of the first `count` finals."""
    ends = [event.words[-1][2] + TAIL_SECONDS for event in shown if event.is_final][:count]
    sentences = np.split(speech, [round(end * SAMPLE_RATE) for end in ends])[:-1]
    return np.concatenate([part for sentence in sentences for part in (sentence, room_noise(SILENCE_SECONDS))])


def spread(seconds: np.ndarray) -> str:
    median, ninetieth, worst = np.percentile(seconds, [50, 90, 100])
    return f"median {median:.2f} s, 90th percentile {ninetieth:.2f} s, worst {worst:.2f} s (n = {len(seconds)})"


def idle_share(command: list[str], seconds: float) -> float:
    outside, inside = os.openpty()
    termios.tcsetwinsize(inside, (24, 80))

    def drain() -> None:
        with suppress(OSError):
            while os.read(outside, 65_536):
                pass

    threading.Thread(target=drain, daemon=True).start()
    environment = os.environ | {"TERM": "xterm-256color"}
    with psutil.Popen(command, stdin=inside, stdout=inside, stderr=inside, env=environment) as replay:
        time.sleep(SETTLING_SECONDS)
        before = sum(replay.cpu_times()[:2])
        time.sleep(seconds)
        used = sum(replay.cpu_times()[:2]) - before
        if replay.poll() is not None:
            sys.exit("the replay ended early")
        replay.terminate()
    os.close(inside)
    return float(used / seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("audio", type=Path, nargs="?", help="speech; without it, only idle CPU is measured")
    parser.add_argument("--minutes", type=float, help="repeat or cut the speech to this length")
    parser.add_argument("--stops", type=int, default=10, help="how many ends of speech to time, in a second replay")
    parser.add_argument("--idle", type=float, default=30, metavar="SECONDS", help="how long to measure idle CPU")
    parser.add_argument("--background", type=Path, help="noise or music to idle in; default: a quiet room")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    flags = [f"--model={arguments.model}", f"--threads={arguments.threads}"]

    print(cpu_name())
    full_window = window_seconds(Recognizer(arguments.model, arguments.threads), tries=5)
    print(f"a full window of {arguments.model} on {arguments.threads} threads: {full_window:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SPEECHAPP_DATA"] = folder  # saving is part of the cost, but these runs are no one's history
        if arguments.audio:
            speech = load(arguments.audio, arguments.minutes and arguments.minutes * 60)
            shown = watch(replay_command(np.concatenate([speech, room_noise(SILENCE_SECONDS)]), Path(folder), flags))
            report_latency(shown)
        if arguments.audio and arguments.stops:
            stopping = with_stops(speech, shown, arguments.stops)
            silences, waits = final_delays(watch(replay_command(stopping, Path(folder), flags))).T
            print(f"end of speech to its final:         {spread(waits[silences >= SILENCE_SECONDS])}")
        if arguments.idle:
            seconds = SETTLING_SECONDS + arguments.idle
            sound = load(arguments.background, seconds) if arguments.background else room_noise(seconds)
            share = idle_share(replay_command(sound, Path(folder), flags), arguments.idle)
            print(f"CPU while no one speaks:            {share:.1%} of one core")


if __name__ == "__main__":
    main()
