"""The real server on free loopback ports, on a thread or as a process, and the real clients for it."""

import asyncio
import base64
import io
import json
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import openai
import soundfile
import soxr
from openai.types.realtime import RealtimeServerEvent
from pydantic import TypeAdapter
from wyoming.asr import Transcribe
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient

from speechapp.recognition.options import DecodingOptions
from speechapp.server.options import Limits, ServerOptions
from speechapp.server.run import Server, bind
from speechapp.server.service import Service
from tests.live.scripted import RATE, as_bytes

LOOPBACK = "127.0.0.1"
PATIENCE = 120  # seconds; only a failure waits this long
REALTIME_EVENT = TypeAdapter(RealtimeServerEvent)
COMPLETED = "conversation.item.input_audio_transcription.completed"
DELTA = "conversation.item.input_audio_transcription.delta"


@dataclass
class Running:
    port: int
    wyoming_port: int
    service: Any = None
    process: Any = None

    @property
    def url(self):
        return f"http://{LOOPBACK}:{self.port}"

    def client(self, api_key="unused", **options):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key=api_key, max_retries=0, timeout=PATIENCE, **options)

    def transcribe(self, file, model="whisper-1", **fields):
        with self.client() as client:
            return client.audio.transcriptions.create(file=file, model=model, **fields)

    @contextmanager
    def realtime(self, api_key="unused", **audio_input):
        with self.client(api_key) as client, client.realtime.connect(extra_query={"intent": "transcription"}) as socket:
            session = Realtime(socket)
            session.until("session.created")
            if audio_input:
                session.update(**audio_input)
                session.until("session.updated")
            yield session

    def wyoming(self):
        return AsyncTcpClient(LOOPBACK, self.wyoming_port)


class Realtime:
    """OpenAI's client builds events without checking them, so each is validated here."""

    def __init__(self, socket):
        self.socket = socket

    def update(self, **audio_input):
        self.socket.session.update(session={"type": "transcription", "audio": {"input": audio_input}})

    def append(self, data, size=4800):
        for first in range(0, len(data), size):
            audio = base64.b64encode(data[first : first + size]).decode()
            if first:  # the same message, which the client takes a hundred times as long to make
                self.socket.send_raw(json.dumps({"type": "input_audio_buffer.append", "audio": audio}))
            else:
                self.socket.input_audio_buffer.append(audio=audio)

    def commit(self):
        self.socket.input_audio_buffer.commit()

    def next_json(self):
        return json.loads(self.socket._connection.recv(PATIENCE))  # the client's own `recv` has no timeout

    def until(self, kind):
        events = [REALTIME_EVENT.validate_python(self.next_json())]
        while events[-1].type != kind:
            assert events[-1].type != "error", events[-1]
            events.append(REALTIME_EVENT.validate_python(self.next_json()))
        return events

    def drain(self):
        """The events for all that has been sent."""
        self.update()
        return self.until("session.updated")[:-1]


@contextmanager
def serving(recognizer, limits=Limits(), defaults=DecodingOptions(), **settings):  # noqa: B008
    options = ServerOptions(LOOPBACK, 0, 0, limits=limits, **settings)
    service = Service(recognizer, defaults, limits)
    with bind(LOOPBACK, 0, options) as http, bind(LOOPBACK, 0, options) as wyoming:
        server = Server(service, options, http, wyoming, say=print)
        running = Running(http.getsockname()[1], wyoming.getsockname()[1], service)
        thread = threading.Thread(target=lambda: asyncio.run(server.serve([http])))
        thread.start()
        try:
            wait_until(lambda: server.started)
            yield running
        finally:
            server.force_exit = server.should_exit = True
            thread.join(PATIENCE)


@contextmanager
def serving_process(*flags, module="tests.server.fake", env=None):
    """`speechapp serve`, by default with the fake recogniser."""
    command = [sys.executable, "-m", module, "serve", "--model", "base", "--port", "0", "--wyoming-port", "0", *flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            said = ""
            while "serving" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            ports = dict(re.findall(r"(tcp|http)://127\.0\.0\.1:(\d+)", said))
            yield Running(int(ports["http"]), int(ports["tcp"]), process=process)
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def wav(samples, name="speech.wav"):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, "PCM_16", format=name.rpartition(".")[2])
    return name, file.getvalue()


def pcm24k(samples):
    return as_bytes(soxr.resample(samples, RATE, 24_000).clip(-1, 0.999))


async def wyoming_send(client, data, rate=RATE, width=2, channels=1, size=2048, stop=True, **transcribe):
    """The events that Home Assistant sends, in its order."""
    await client.write_event(Transcribe(**{"language": "en"} | transcribe).event())
    await client.write_event(AudioStart(rate, width, channels).event())
    for first in range(0, len(data), size):
        await client.write_event(AudioChunk(rate, width, channels, data[first : first + size]).event())
    if stop:
        await client.write_event(AudioStop().event())


async def wyoming_read(client, last="transcript-stop"):
    """Up to that event, or to the end of the connection."""
    events = []
    while (not events or events[-1].type != last) and (event := await asyncio.wait_for(client.read_event(), PATIENCE)):
        events.append(event)
    return events


def wyoming_request(server, data, **details):
    async def request():
        async with server.wyoming() as client:
            await wyoming_send(client, data, **details)
            return await wyoming_read(client)

    return asyncio.run(request())


def wyoming_text(events):
    (text,) = [event.data["text"] for event in events if event.type == "transcript"]
    return text
