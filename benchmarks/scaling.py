"""How `speechapp transcribe` scales: a long file against a short one, many clips, and a resume.

    python -m benchmarks.scaling [--minutes 60] [--clips 200] [--model large] [--threads N]

The audio is `recordings/meeting.flac`, repeated. Each run is the real command in a process of its own, start-up
included. Needs the `bench` extra.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil
import soundfile

from benchmarks.machine import cpu_name

RECORDINGS = Path(__file__).parents[1] / "recordings"
KILLED_AT = 0.75  # of a whole run's time


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float


def transcribe(source: Path, out: Path, flags: list[str], kill_after: float | None = None) -> Run:
    command = [sys.executable, "-m", "speechapp", "transcribe", str(source), "-o", str(out), "-f", "all", *flags]
    began, peak = time.perf_counter(), 0
    job = psutil.Popen(command, stderr=subprocess.PIPE, text=True)
    while job.poll() is None:
        if kill_after and time.perf_counter() - began > kill_after:
            job.kill()
        with suppress(psutil.Error):
            peak = max(peak, job.memory_info().rss)
        time.sleep(0.02)
    if job.returncode and not kill_after:
        sys.exit(job.stderr.read())
    return Run(time.perf_counter() - began, peak / 1e6)


def write_repeated(path: Path, seconds: float) -> Path:
    samples, rate = soundfile.read(RECORDINGS / "meeting.flac", dtype="int16")
    with soundfile.SoundFile(path, "w", rate, 1) as file:
        for left in range(round(seconds * rate), 0, -len(samples)):
            file.write(samples[:left])
    return path


def write_clips(folder: Path, count: int) -> float:
    """Return their total length."""
    folder.mkdir()
    for index in range(count):
        shutil.copyfile(RECORDINGS / "clip.flac", folder / f"{index}.flac")
    return count * soundfile.info(RECORDINGS / "clip.flac").duration


def measure(folder: Path, seconds: float, count: int, flags: list[str]) -> None:
    transcribe(RECORDINGS / "hello.flac", folder / "warm", flags)
    short_file = write_repeated(folder / "short.flac", seconds / 10)
    short = transcribe(short_file, folder / "whole", flags)
    transcribe(short_file, folder / "resumed", flags, kill_after=KILLED_AT * short.seconds)
    resumed = transcribe(short_file, folder / "resumed", flags)
    same = (folder / "whole/short.json").read_bytes() == (folder / "resumed/short.json").read_bytes()
    long = transcribe(write_repeated(folder / "long.flac", seconds), folder / "whole", flags)
    clip_seconds = write_clips(folder / "clips", count)
    clips = transcribe(folder / "clips", folder / "whole/clips", flags)

    print(f"{cpu_name()}; speechapp transcribe {' '.join(flags)}\n")
    print("| Run | Audio, s | Time, s | Peak, MB |\n| --- | --- | --- | --- |")
    for name, audio, run in (("short", seconds / 10, short), ("long", seconds, long), ("clips", clip_seconds, clips)):
        print(f"| {name} | {audio:.0f} | {run.seconds:.1f} | {run.peak_mb:.0f} |")
    print(
        f"\nTen times the audio: {long.seconds / short.seconds:.1f}x the time, {long.peak_mb - short.peak_mb:+.0f} MB"
    )
    print(f"{count} clips: {clip_seconds / clips.seconds / (seconds / long.seconds):.0%} of the long file's speed")
    print(f"Resuming after a kill at {KILLED_AT:.0%}: {resumed.seconds / short.seconds:.0%} of a whole run's time")
    print(f"The resumed transcript is {'identical' if same else 'DIFFERENT'}")


def main() -> None:
    parser = argparse.ArgumentParser(description="Other flags go to `speechapp transcribe`.")
    parser.add_argument("--minutes", type=float, default=60, help="of the long file; the short one has a tenth")
    parser.add_argument("--clips", type=int, default=200)
    arguments, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), arguments.minutes * 60, arguments.clips, flags)


if __name__ == "__main__":
    main()
