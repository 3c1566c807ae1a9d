import asyncio
import io

import numpy as np
import pytest
import soundfile
from wyoming.asr import Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStop
from wyoming.error import Error
from wyoming.event import Event
from wyoming.info import Describe, Info
from wyoming.ping import Ping, Pong

from speechapp.server.options import Limits
from tests.live.scripted import RATE, as_bytes, speak
from tests.server.serving import serving, wyoming_read, wyoming_request, wyoming_send, wyoming_text

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


async def test_it_describes_itself_as_home_assistant_needs(server):
    async with server.wyoming() as client:
        for event in (Event("not-yet-invented"), Describe().event(), Ping("hello").event()):
            await client.write_event(event)
        info, pong = await wyoming_read(client, "pong")
    (program,) = Info.from_event(info).asr
    assert (program.name, program.installed, program.supports_transcript_streaming) == ("speechapp", True, True)
    assert [(model.name, model.installed, model.languages) for model in program.models] == [
        ("base", True, ["en", "de"])
    ]
    assert Pong.from_event(pong).text == "hello"


async def test_text_streams_before_the_audio_stops_and_each_chunk_replaces_the_last(server):
    async with server.wyoming() as client:
        await wyoming_send(client, as_bytes(speak("good morning | the river", pause=0)), stop=False)
        start, first = await wyoming_read(client, "transcript-chunk")
        await client.write_event(AudioStop().event())
        second, transcript, stop = await wyoming_read(client)
    assert (start.type, stop.type) == ("transcript-start", "transcript-stop")
    assert [TranscriptChunk.from_event(chunk).text for chunk in (first, second)] == [
        "good morning",
        "good morning the river",
    ]
    assert Transcript.from_event(transcript) == Transcript("good morning the river", language="en")


async def test_a_connection_takes_several_requests_each_with_its_own_names(server, fake):
    async with server.wyoming() as client:
        await wyoming_send(
            client, as_bytes(speak("good")), transcript_names=["Dinah"], transcript_terms=["x" * 200, "lamp"]
        )
        assert wyoming_text(await wyoming_read(client)) == "good"
        await client.write_event(AudioChunk(RATE, 2, 1, as_bytes(speak("morning"))).event())  # with no `audio-start`
        await client.write_event(AudioStop().event())
        assert wyoming_text(await wyoming_read(client)) == "morning"
    assert [stream.options.hints for stream in fake.streams] == [("Dinah", "lamp"), ()]


async def test_audio_stop_with_no_audio_gives_an_empty_transcript(server):
    async with server.wyoming() as client:
        await client.write_event(AudioStop().event())
        assert wyoming_text(await wyoming_read(client)) == ""
        await wyoming_send(client, b"")
        assert wyoming_text(await wyoming_read(client)) == ""


@pytest.mark.parametrize("cut_event", [b"", b'{"type": "audio-chunk", "payload_length": 100}\nabc'])
async def test_a_client_that_closes_its_side_in_mid_word_gets_the_last_words(server, cut_event):
    async with server.wyoming() as client:
        await wyoming_send(client, as_bytes(speak("good morning")[: int(0.65 * RATE)]), stop=False)
        client._writer.write(cut_event)
        client._writer.write_eof()
        assert wyoming_text(await wyoming_read(client)) == "good morning"


@pytest.mark.parametrize(("rate", "width", "channels"), [(48_000, 2, 2), (RATE, 1, 1), (32_000, 3, 1), (RATE, 4, 6)])
def test_any_rate_width_and_channels(server, rate, width, channels):
    samples, file = np.repeat(speak("the boats go"), rate // RATE), io.BytesIO()
    encoding = "PCM_U8" if width == 1 else f"PCM_{8 * width}"
    soundfile.write(file, np.tile(samples[:, None], channels), rate, encoding, "LITTLE", "RAW")
    events = wyoming_request(server, file.getvalue(), rate=rate, width=width, channels=channels, size=4001)
    assert wyoming_text(events) == "the boats go"


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        ({"language": "tlh"}, "does not know the language"),
        ({"rate": 0}, "sample rate"),
        ({"width": 5}, "width"),
        ({"channels": None}, "channels"),
        ({"transcript_names": "Dinah"}, "transcript_names: Expected `array"),
        ({}, "longer than the limit"),
    ],
)
def test_a_bad_request_gets_an_error_and_the_connection_ends(fake, details, cause):
    with serving(fake, Limits(audio_seconds=2)) as server:
        assert cause in Error.from_event(wyoming_request(server, bytes(10 * RATE), **details)[-1]).text


@pytest.mark.parametrize(
    "data",
    [
        b"GET / HTTP/1.1\r\n\r\n",
        b"[1]\n",
        b"{}\n",
        b'{"type": "ping", "data": 5}\n',
        b'{"type": "audio-chunk", "payload_length": 1000000000}\n',
        b"x" * 100_000,
    ],
    ids=range(6),
)
async def test_what_is_not_an_event_ends_only_that_connection(server, data, caplog):
    async with server.wyoming() as client:
        client._writer.write(data)
        assert [event.type for event in await wyoming_read(client)] in ([], ["error"])
    assert wyoming_text(await asyncio.to_thread(wyoming_request, server, as_bytes(speak("all")))) == "all"
    assert not caplog.text
