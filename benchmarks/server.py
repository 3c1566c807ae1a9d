"""What `speechapp serve` costs beside the library, how many live streams it holds, and what it leaves behind.

    python -m benchmarks.server request MANIFEST
    python -m benchmarks.server streams MANIFEST [--counts 6 8 10] [--seconds 30]
    python -m benchmarks.server mixed [--requests 1000]

Each part starts a server of its own on loopback. MANIFEST lists single utterances.
"""

import argparse
import asyncio
import base64
import http.client
import io
import json
import os
import random
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import openai
import psutil
import soundfile
import soxr
from wyoming.audio import AudioChunk, AudioStop
from wyoming.event import read_event, write_event

from benchmarks.latency import load, room_noise
from benchmarks.machine import cpu_name
from speechapp import Recognizer
from speechapp.audio import SAMPLE_RATE
from speechapp.jobs.manifest import read_manifest

LOOPBACK = "127.0.0.1"
PATIENCE = 120  # seconds, for any one reply
REALTIME_RATE = 24_000
COMPLETED = "conversation.item.input_audio_transcription.completed"

UTTERANCES = 16
PAUSE_SECONDS = 2.0  # after each utterance
MESSAGE_SECONDS = 0.1
BAR_SECONDS = 3.0  # from a pause to its final, at the 90th percentile
LATE_SECONDS = 10.0  # a final that has not come this long after a round's audio counts as never
CLIENTS = 4  # at once, in the mixed part
WARM_UP_REQUESTS = 50


@dataclass(frozen=True)
class Server:
    process: psutil.Process
    port: int
    wyoming_port: int
    temporary: Path

    @property
    def settings(self) -> dict:
        return {"base_url": f"http://{LOOPBACK}:{self.port}/v1", "api_key": "-", "max_retries": 0, "timeout": PATIENCE}

    def post(self, audio: bytes, part: float = 1.0, **fields: str) -> closing[http.client.HTTPConnection]:
        """Send that part of a request, and leave its reply to the caller."""
        head = '--edge\r\nContent-Disposition: form-data; name="{}"{}\r\n\r\n'
        text = "".join(f"{head.format(name, '')}{value}\r\n" for name, value in fields.items())
        body = (text + head.format("file", '; filename="audio"')).encode() + audio + b"\r\n--edge--\r\n"
        headers = {"Content-Type": "multipart/form-data; boundary=edge", "Content-Length": str(len(body))}
        connection = http.client.HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE)
        connection.request("POST", "/v1/audio/transcriptions", body[: round(part * len(body))], headers)
        return closing(connection)

    def wait_for(self, files: int) -> None:
        """Until that many files are under way, and no streams."""
        for _ in range(PATIENCE * 10):
            with closing(http.client.HTTPConnection(LOOPBACK, self.port, timeout=PATIENCE)) as connection:
                connection.request("GET", "/health")
                health = json.load(connection.getresponse())
            if (health["files"], health["streams"]) == (files, 0):
                return
            time.sleep(0.1)
        sys.exit(f"expected {files} files and no streams under way: {health}")


@contextmanager
def serving(options: argparse.Namespace) -> Iterator[Server]:
    command = [sys.executable, "-m", "speechapp", "serve", "--port", "0", "--wyoming-port", "0"]
    command += ["--model", options.model, "--threads", str(options.threads)]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=os.environ | {"TMPDIR": folder}) as process,
        ThreadPoolExecutor() as reader,
    ):
        try:
            said = ""
            while "serving" not in said:
                said += process.stderr.readline() or sys.exit(said)
            logged = reader.submit(process.stderr.read)
            ports = dict(re.findall(r"(tcp|http)://[\d.]+:(\d+)", said))
            yield Server(psutil.Process(process.pid), int(ports["http"]), int(ports["tcp"]), Path(folder))
        finally:
            process.terminate()
    print(logged.result(), end="", file=sys.stderr)


def as_wav(samples: np.ndarray) -> bytes:
    soundfile.write(file := io.BytesIO(), samples, SAMPLE_RATE, "PCM_16", format="WAV")
    return file.getvalue()


def as_pcm(samples: np.ndarray, rate: int) -> bytes:
    return (soxr.resample(samples, SAMPLE_RATE, rate).clip(-1, 1) * 32767).astype("<i2").tobytes()


def utterances_of(manifest: Path) -> list[np.ndarray]:
    rows = read_manifest(manifest)
    return [load(Path(row["audio"]), None) for row in rows[:: max(1, len(rows) // UTTERANCES)][:UTTERANCES]]


def time_requests(server: Server, options: argparse.Namespace) -> None:
    """The library and the server take turns on the same files. The ratio is taken file by file."""
    recognizer, client = Recognizer(options.model, options.threads), openai.OpenAI(**server.settings)
    speech = np.concatenate(utterances_of(options.manifest))
    ways = (
        lambda path: recognizer.transcribe(path).text,
        lambda path: client.audio.transcriptions.create(file=path, model="whisper-1").text,
    )
    seconds = np.zeros((options.rounds + 2, len(ways)))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "five_seconds.wav")
        for number, row in enumerate(seconds):
            path.write_bytes(as_wav(np.roll(speech, -number * 5 * SAMPLE_RATE)[: 5 * SAMPLE_RATE]))
            texts = set()
            for column, way in enumerate(ways):
                time.sleep(0.1)  # for the other's threads to stop spinning
                began = time.perf_counter()
                texts.add(way(path))
                row[column] = time.perf_counter() - began
            assert len(texts) == 1, texts
    library, served = seconds[2:].T  # the first two warm up
    print(f"a 5 s file, median of {options.rounds}: library {np.median(library) * 1000:.0f} ms,", end=" ")
    print(f"server {np.median(served) * 1000:.0f} ms, ratio {np.median(served / library):.2f}")


def hold_streams(server: Server, options: argparse.Namespace) -> None:
    """More and more people talk, in real time, while an hour's file is under way, until the finals come too late."""
    utterances, client = utterances_of(options.manifest), openai.OpenAI(**server.settings)
    create = partial(client.audio.transcriptions.create, model="whisper-1", response_format="verbose_json")
    spoken = [(samples, create(file=("a.wav", as_wav(samples))).words[-1].end) for samples in utterances]
    hour = as_wav(np.resize(np.concatenate(utterances), 3600 * SAMPLE_RATE))
    print("| Streams | Pauses | Median, s | 90th percentile, s | Longest, s |\n| --- | --- | --- | --- | --- |")
    most = 0
    for count in options.counts:
        with server.post(hour):
            server.wait_for(files=1)
            delays = asyncio.run(talk_at_once(server, spoken, count, options.seconds))
            server.wait_for(files=1)  # so the file was under way throughout
        server.wait_for(files=0)
        median, high, longest = np.percentile(delays, [50, 90, 100], method="higher")
        print(f"| {count} | {len(delays)} | {median:.2f} | {high:.2f} | {longest:.2f} |", flush=True)
        if high > BAR_SECONDS:
            break
        most = count
    print(f"\nthe most streams tried whose finals came within {BAR_SECONDS:g} s: {most}")


async def talk_at_once(server: Server, spoken: list[tuple[np.ndarray, float]], count: int, seconds: float) -> list:
    scripts = [script(random.Random(number), spoken, seconds) for number in range(count)]
    async with openai.AsyncOpenAI(**server.settings) as client:
        talks = await asyncio.gather(*(talk(client, audio, pauses) for audio, pauses in scripts))
    return [delay for delays in talks for delay in delays]


def script(chance: random.Random, spoken: list[tuple[np.ndarray, float]], seconds: float) -> tuple[bytes, list[float]]:
    """Utterances with pauses, for that long, and when the last word of each ends. The last is cut off unmeasured."""
    audio, pauses = room_noise(chance.uniform(0.1, PAUSE_SECONDS)), []
    while len(audio) < seconds * SAMPLE_RATE:
        samples, last_word_end = chance.choice(spoken)
        pauses.append(len(audio) / SAMPLE_RATE + last_word_end)
        audio = np.concatenate([audio, samples, room_noise(PAUSE_SECONDS)])
    whole = [pause for pause in pauses if pause + PAUSE_SECONDS <= seconds]
    return as_pcm(audio[: round(seconds * SAMPLE_RATE)], REALTIME_RATE), whole


async def talk(client: openai.AsyncOpenAI, audio: bytes, pauses: list[float]) -> list[float]:
    """The time from the end of each utterance's last word to the transcript of the turn that it ends."""
    delays: list[float] = []
    async with client.realtime.connect(extra_query={"intent": "transcription"}) as connection:
        began = time.monotonic()

        async def listen() -> None:
            turn_end = 0.0
            while len(delays) < len(pauses):
                event = await connection.recv()
                if event.type == "input_audio_buffer.speech_stopped":
                    turn_end = event.audio_end_ms / 1000
                elif event.type == COMPLETED:
                    delays.extend([time.monotonic() - began - end for end in pauses[len(delays) :] if end <= turn_end])

        listener, size = asyncio.create_task(listen()), round(2 * REALTIME_RATE * MESSAGE_SECONDS)
        for number, first in enumerate(range(0, len(audio), size), 1):
            await asyncio.sleep(began + number * MESSAGE_SECONDS - time.monotonic())
            await connection.input_audio_buffer.append(audio=base64.b64encode(audio[first : first + size]).decode())
        await asyncio.wait([listener], timeout=LATE_SECONDS)
        listener.cancel()
    return delays + [np.inf] * (len(pauses) - len(delays))


def mix_requests(server: Server, options: argparse.Namespace) -> None:
    """Each request's outcome is checked, and the server is measured while idle, before and after them."""
    hello = load(Path(__file__).parent.parent / "recordings" / "hello.flac", None)
    short, long = as_wav(hello), as_wav(np.concatenate([hello, np.zeros(60 * SAMPLE_RATE)]))
    client = openai.OpenAI(**server.settings)

    def ask(status: int, audio: bytes, **fields: str) -> None:
        with server.post(audio, **fields) as connection:
            reply = connection.getresponse()
            assert (reply.status, b"morning" in reply.read()) == (status, status == 200)

    def abandon(audio: bytes, part: float) -> None:
        with server.post(audio, part):
            time.sleep(0.05)

    def realtime(audio: str, until: str | None) -> None:
        with client.realtime.connect(extra_query={"intent": "transcription"}) as connection:
            connection.input_audio_buffer.append(audio=audio)
            if until:
                connection.input_audio_buffer.commit()
                assert next(event.type for event in connection if event.type in (COMPLETED, "error")) == until

    def wyoming(width: int, until: str | None) -> None:
        with socket.create_connection((LOOPBACK, server.wyoming_port), PATIENCE) as tcp, tcp.makefile("rwb") as file:
            write_event(AudioChunk(SAMPLE_RATE, width, 1, as_pcm(hello, SAMPLE_RATE)).event(), file)
            if until:
                write_event(AudioStop().event(), file)
                assert until in (event.type for event in iter(lambda: read_event(file), None))

    live = base64.b64encode(as_pcm(hello, REALTIME_RATE)).decode()
    kinds: dict[str, list[Callable[[], None]]] = {
        "good": [
            lambda: ask(200, short, response_format="verbose_json", keywords=f"Name {random.random()}"),
            partial(ask, 200, short, stream="true"),
            partial(realtime, live, COMPLETED),
            partial(wyoming, 2, "transcript"),
        ],
        "bad": [
            partial(ask, 400, b"not audio\n" * 200_000),
            partial(ask, 400, short, language="tlh"),
            partial(realtime, "not base64!", "error"),
            partial(wyoming, 7, "error"),
        ],
        "abandoned": [
            partial(abandon, long, 0.8),
            partial(abandon, long, 1.0),
            partial(realtime, live, None),
            partial(wyoming, 2, None),
        ],
    }
    cycle, measured = [(kind, request) for kind, requests in kinds.items() for request in requests], []
    for count in (WARM_UP_REQUESTS, options.requests):
        plan = [cycle[number % len(cycle)] for number in range(count)]
        random.Random(0).shuffle(plan)
        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(lambda entry: entry[1](), plan))
        server.wait_for(files=0)
        measured.append((server.process.memory_info().rss / 1e6, server.process.num_fds()))
    (memory_before, open_before), (memory_after, open_after) = measured
    print(f"{options.requests} requests, {CLIENTS} at a time: {dict(Counter(kind for kind, _ in plan))}")
    print(f"memory: {memory_before:.0f} MB after {WARM_UP_REQUESTS} to warm up, and then {memory_after:.0f} MB")
    print(f"open files: {open_before}, and then {open_after}. Files left: {len(list(server.temporary.iterdir()))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parts = {"request": time_requests, "streams": hold_streams, "mixed": mix_requests}
    parser.add_argument("part", choices=parts)
    parser.add_argument("manifest", type=Path, nargs="?")
    parser.add_argument("--model", default="parakeet")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--counts", type=int, nargs="+", default=[6, 8, 10, 12, 16, 20])
    parser.add_argument("--seconds", type=float, default=30, help="of talking, for each count")
    parser.add_argument("--requests", type=int, default=1000)
    options = parser.parse_args()
    if options.part != "mixed" and not options.manifest:
        parser.error(f"{options.part} needs a manifest")
    print(f"{cpu_name()}, {options.model}, {options.threads} threads\n")
    with serving(options) as server:
        parts[options.part](server, options)


if __name__ == "__main__":
    main()
