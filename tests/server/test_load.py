"""Clients that get in each other's way, and the server's end."""

import asyncio
import http.client
import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import httpx2 as httpx
import openai
import psutil
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from wyoming.audio import AudioStop

from speechapp.engine.scheduler import Priority
from speechapp.server.options import Limits
from tests.live.scripted import RATE, as_bytes, speak
from tests.server.serving import (
    COMPLETED,
    LOOPBACK,
    PATIENCE,
    pcm24k,
    serving,
    serving_process,
    wait_until,
    wav,
    wyoming_read,
    wyoming_request,
    wyoming_send,
    wyoming_text,
)

SHORT = wav(speak("the river"))
LONG = wav(speak("good morning", pause=300), "long.flac")


def begin_upload(server, file, part=1.0, **fields):
    """A connection that has sent that part of its request, and has the `rest`."""
    form = httpx.Request("POST", server.url, files={"file": file}, data=fields)
    body, connection = form.read(), http.client.HTTPConnection(LOOPBACK, server.port, timeout=PATIENCE)
    connection.request("POST", "/v1/audio/transcriptions", body[: int(part * len(body))], dict(form.headers))
    connection.rest = body[int(part * len(body)) :]
    return closing(connection)


def under_way(server):
    health = httpx.get(f"{server.url}/health", trust_env=False).json()
    return health["files"], health["streams"]


def assert_all_protocols_answer(server):
    assert server.transcribe(SHORT).text == "the river"
    assert wyoming_text(wyoming_request(server, as_bytes(speak("the river")))) == "the river"
    with server.realtime() as session:
        session.append(pcm24k(speak("the river")))
        assert session.until(COMPLETED)[-1].transcript == "the river"


def test_a_long_file_holds_up_no_one_and_comes_after_live_streams(server, fake):
    others_done = threading.Event()
    fake.before_feed = lambda stream: stream is fake.streams[0] and others_done.wait(PATIENCE)
    with begin_upload(server, LONG) as long:
        wait_until(lambda: fake.streams)
        assert_all_protocols_answer(server)
        assert fake.streams[0].seconds == 0
        others_done.set()
        assert json.load(long.getresponse())["text"] == "good morning"
    assert [stream.priority for stream in fake.streams] == [Priority.FILE, Priority.FILE, Priority.LIVE, Priority.LIVE]


def test_idle_clients_hold_up_no_one(server):
    with ExitStack() as idle:
        for port in (server.port, server.wyoming_port):
            idle.enter_context(connect(port))
        idle.enter_context(begin_upload(server, SHORT, part=0.5))
        idle.enter_context(server.realtime()).append(pcm24k(speak("good", pause=0)))
        assert_all_protocols_answer(server)


def test_a_client_that_never_reads_holds_up_no_one_and_is_dropped(fake):
    with (
        serving(fake, Limits(stall_seconds=2)) as server,
        server.realtime(transcription={"prompt": "a" * 20_000}) as deaf,
    ):
        for _ in range(1000):  # each reply repeats the prompt, and together they fill every buffer on the way
            deaf.update()
        assert_all_protocols_answer(server)
        wait_until(lambda: under_way(server) == (0, 0))
        deaf.socket._connection.socket.shutdown(socket.SHUT_RDWR)
        deaf.socket._connection.close_timeout = 0


def test_an_hour_sent_at_once_waits_outside_memory_and_stops_when_its_client_leaves():
    with serving_process(env=os.environ | {"SCRIPTED_SLOWNESS": "0.02"}) as server:
        assert_all_protocols_answer(server)
        memory = psutil.Process(server.process.pid).memory_info
        before = memory().rss
        with server.realtime() as flood:
            for _ in range(360):
                flood.append(bytes(480_000), 480_000)
            assert flood.socket._connection.ping().wait(PATIENCE)  # so all 230 MB have been taken in
            assert_all_protocols_answer(server)
            assert memory().rss - before < 30e6
            wait_until(lambda: under_way(server) == (0, 1))
        wait_until(lambda: under_way(server) == (0, 0))


def test_audio_sent_faster_than_it_is_spoken_gets_a_files_priority(server, fake):
    priorities = []
    fake.before_feed = lambda stream: priorities.append(stream.priority)
    assert wyoming_text(wyoming_request(server, as_bytes(speak("good", pause=60)))) == "good"
    with server.realtime() as session:
        session.append(bytes(60 * 48_000), 48_000)
        session.drain()
    assert priorities[0] == priorities[-600] == Priority.LIVE
    assert priorities[-601] == priorities[-1] == Priority.FILE


@pytest.mark.parametrize("stream", ["false", "true"])
def test_when_a_client_goes_away_its_work_stops_and_its_private_upload_is_deleted(server, fake, uploads, stream):
    fake.scripted.slowness = 0.1
    with begin_upload(server, LONG, stream=stream):
        wait_until(lambda: fake.streams and fake.streams[0].seconds > 3)
        (folder,) = uploads.iterdir()
        assert folder.stat().st_mode & 0o077 == 0
        assert (folder / "audio.flac").read_bytes() == LONG[1]
    wait_until(lambda: under_way(server) == (0, 0))
    assert fake.streams[0].seconds < 200
    assert not list(uploads.iterdir())


def test_an_upload_that_is_abandoned_or_stalls_leaves_nothing(fake, uploads, caplog):
    with serving(fake, Limits(stall_seconds=1)) as server:
        with begin_upload(server, SHORT, part=0.5):
            pass
        with begin_upload(server, SHORT, part=0.5) as stalled:
            assert stalled.getresponse().status == 408
        wait_until(lambda: under_way(server) == (0, 0))
    assert not list(uploads.iterdir())
    assert not caplog.text


def test_a_full_queue_gets_429_at_once_and_then_room_again(fake):
    with serving(fake, Limits(files=1, streams=1)) as server:
        with begin_upload(server, SHORT, part=0.5), server.realtime():
            wait_until(lambda: under_way(server) == (1, 1))
            with pytest.raises(openai.RateLimitError) as refused:
                server.transcribe(SHORT)
            assert (refused.value.code, refused.value.response.headers["retry-after"]) == ("rate_limit_exceeded", "1")
            with pytest.raises(InvalidStatus, match="429"), server.realtime():
                pass
            assert wyoming_request(server, bytes(RATE))[-1].data["code"] == "rate_limit_exceeded"
        wait_until(lambda: under_way(server) == (0, 0))
        assert_all_protocols_answer(server)


def connect(port):
    return socket.create_connection((LOOPBACK, port), PATIENCE)


def test_connections_past_the_limit_are_refused(fake):
    with serving(fake, Limits(connections=1)) as server, connect(server.port), connect(server.wyoming_port):
        assert httpx.get(f"{server.url}/health", trust_env=False).status_code == 503
        with connect(server.wyoming_port) as extra:
            assert extra.recv(1) == b""


def test_silent_connections_are_closed_and_make_room(fake, monkeypatch):
    with serving(fake, Limits(connections=1, idle_seconds=0.1)) as server:
        with monkeypatch.context() as patch:
            patch.setattr("speechapp.server.run.KEEP_ALIVE", 0.1)
            with connect(server.port) as http, connect(server.wyoming_port) as wyoming:
                assert http.recv(1) == wyoming.recv(1) == b""
        assert httpx.get(f"{server.url}/health", trust_env=False).status_code == 200


def test_sigterm_finishes_what_is_under_way_and_nothing_said_is_logged(uploads):
    async def wyoming_through_the_stop(server):
        async with server.wyoming() as client:
            await wyoming_send(client, as_bytes(speak("good morning", pause=0)), stop=False)
            await wyoming_read(client, "transcript-start")
            server.process.send_signal(signal.SIGTERM)
            assert "finishing" in server.process.stderr.readline()
            await client.write_event(AudioStop().event())
            return await wyoming_read(client)

    with (
        serving_process() as server,
        server.realtime() as idle,
        server.realtime() as talking,
        begin_upload(server, wav(speak("the boats")), part=0.5) as file,
    ):
        talking.append(pcm24k(speak("the river", pause=0)))
        talking.until("input_audio_buffer.speech_started")
        wait_until(lambda: under_way(server) == (1, 2))
        assert wyoming_text(asyncio.run(wyoming_through_the_stop(server))) == "good morning"
        with pytest.raises(openai.APIConnectionError):
            server.transcribe(SHORT)
        assert talking.until(COMPLETED)[-1].transcript == "the river"
        file.send(file.rest)
        assert json.load(file.getresponse())["text"] == "the boats"
        for session in (idle, talking):
            with pytest.raises(ConnectionClosed, match="1012"):
                session.next_json()
        assert server.process.wait(PATIENCE) == 0
        assert server.process.stderr.read() == server.process.stdout.read() == ""
    assert not list(uploads.iterdir())


def test_sigterm_cuts_off_what_outlasts_its_time_limit(uploads):
    environment = os.environ | {"SCRIPTED_SLOWNESS": "1", "SPEECHAPP_API_KEY": "secret"}
    with serving_process("--stop-timeout", "1", env=environment) as server, ThreadPoolExecutor() as pool:
        with pytest.raises(openai.AuthenticationError):
            server.transcribe(SHORT)
        reply = pool.submit(server.transcribe, LONG, extra_headers={"Authorization": "Bearer secret"})
        wait_until(lambda: under_way(server) == (1, 0))
        server.process.send_signal(signal.SIGTERM)
        assert (reply.exception().status_code, reply.exception().code) == (503, "server_shutting_down")
        assert server.process.wait(PATIENCE) == 0
        assert "Traceback" not in server.process.stderr.read()
    assert not list(uploads.iterdir())


def test_the_next_start_deletes_a_killed_servers_uploads_and_no_others(server, fake, uploads):
    fake.scripted.running.clear()
    with begin_upload(server, SHORT) as ours:
        with serving_process() as killed, begin_upload(killed, SHORT, part=0.5):
            wait_until(lambda: len(list(uploads.glob("*/lock"))) == 2)
            killed.process.kill()
            killed.process.wait()
        with serving_process():
            assert len(list(uploads.iterdir())) == 1
        fake.scripted.running.set()
        assert json.load(ours.getresponse())["text"] == "the river"
