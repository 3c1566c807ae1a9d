"""The Wyoming protocol, which Home Assistant speaks: JSON events over TCP, each with optional bytes after it.

A request is `transcribe`, `audio-start`, any number of `audio-chunk`, and `audio-stop`. The reply is
`transcript-start`, a `transcript-chunk` with all the text so far at each final, `transcript`, and `transcript-stop`.
"""

import asyncio
from contextlib import ExitStack, suppress

from wyoming.asr import Transcript, TranscriptChunk, TranscriptStart, TranscriptStop
from wyoming.error import Error
from wyoming.event import Event, Eventable, async_read_event, async_write_event
from wyoming.info import AsrModel, AsrProgram, Attribution, Info
from wyoming.ping import Pong

from speechapp import __version__
from speechapp.audio import SAMPLE_RATE
from speechapp.audio.raw import RawFormat
from speechapp.server.live_job import LiveJob
from speechapp.server.messages import MOST_KEYWORDS, Transcription, WyomingAudio, WyomingPing, WyomingRequest, checked
from speechapp.server.options import MEGABYTE
from speechapp.server.refusals import Refusal, as_refusal, too_long
from speechapp.server.service import Service
from speechapp.spacing import joined
from speechapp.text.hints import LONGEST_HINT
from speechapp.transcript import Segment

LARGEST_PART = 16 * MEGABYTE  # of one event: its data, or its audio
LINGER = 2.0  # seconds for a refused client to stop sending; closing sooner would reset the connection, error and all


class WyomingServer:
    def __init__(self, service: Service) -> None:
        self._connections: set[asyncio.Task[None]] = set()
        self._service = service

    def protocol(self) -> asyncio.Protocol:
        """For `loop.create_server`."""
        return asyncio.StreamReaderProtocol(BoundedReader(), self._connected)

    def _connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._connections) >= self._service.limits.connections:
            writer.close()
            return
        task = asyncio.create_task(Connection(self._service, reader, writer).run())
        self._connections.add(task)
        task.add_done_callback(self._connections.discard)


class BoundedReader(asyncio.StreamReader):
    """The `wyoming` package reads as many bytes as an event's header says, however many that is."""

    async def readexactly(self, n: int) -> bytes:
        if n > LARGEST_PART:
            raise Refusal(f"an event is larger than the limit of {LARGEST_PART // MEGABYTE} MB", "event_too_large")
        return await super().readexactly(n)


class Connection:
    def __init__(self, service: Service, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._service, self._reader, self._writer = service, reader, writer
        self._job = LiveJob(service, service.defaults, RawFormat("PCM_16", SAMPLE_RATE))
        self._next_options = service.defaults
        self._admission = ExitStack()
        self._started: float | None = None  # the job's clock at the start of the request under way
        self._finals: list[Segment] = []
        writer.transport.set_write_buffer_limits(MEGABYTE)  # one long chunk must not stop us reading the audio

    async def run(self) -> None:
        try:
            with self._admission:
                while event := await self._service.next_message(self._read, in_turn=self._started is not None):
                    await self._handle(event)
                    await asyncio.sleep(0)  # a run of events that need no thread would otherwise hold the event loop
                if self._started is not None:  # a client that has closed only its own side still gets its last words
                    await self._finish()
        except (ConnectionError, TimeoutError):
            self._writer.transport.abort()
        except Exception as error:
            await self._refuse(as_refusal(error))
        finally:
            self._writer.close()

    async def _read(self) -> Event | None:
        try:
            return await async_read_event(self._reader)
        except asyncio.IncompleteReadError:
            return None
        except (AttributeError, KeyError, TypeError, RecursionError):  # JSON, but not an event
            raise Refusal("that is not a Wyoming event", "invalid_event") from None

    async def _handle(self, event: Event) -> None:
        """The protocol says to pass over any other event."""
        match event.type:
            case "describe":
                await self._send(self._info())
            case "ping":
                await self._send(Pong(checked(event.data, WyomingPing).text))
            case "transcribe":
                self._choose_options(checked(event.data, WyomingRequest))
            case "audio-start":
                await self._start(checked(event.data, WyomingAudio).raw)
            case "audio-chunk":
                await self._hear(checked(event.data, WyomingAudio).raw, event.payload or b"")
            case "audio-stop":
                if self._started is None:
                    await self._start(self._job.audio)
                await self._finish()

    def _choose_options(self, request: WyomingRequest) -> None:
        """Home Assistant lists the names in a home itself, so too many are cut down, names first, and not refused."""
        phrases = [*(request.transcript_names or ()), *(request.transcript_terms or ())]
        keywords = [phrase for phrase in phrases if len(phrase) <= LONGEST_HINT][:MOST_KEYWORDS]
        self._next_options = self._service.decoding(Transcription(language=request.language, keywords=keywords))

    async def _start(self, audio: RawFormat) -> None:
        if self._started is None:
            self._admission.enter_context(self._service.admit("streams"))
        self._job.restart(self._next_options, audio)
        self._started, self._finals = self._job.seconds, []
        await self._send(TranscriptStart())

    async def _hear(self, audio: RawFormat, data: bytes) -> None:
        if self._started is None:
            await self._start(audio)
        elif audio != self._job.audio:
            await self._add(await self._job.flush())
            self._job.restart(self._job.options, audio)
        async for step in self._job.feed(data):
            if self._writer.is_closing():
                raise ConnectionResetError
            if step.seconds - (self._started or 0) > self._service.limits.audio_seconds:
                raise too_long(self._service.limits.audio_seconds)
            await self._add(step.finals)

    async def _add(self, finals: list[Segment]) -> None:
        """Each chunk replaces the one before, so a client that is not reading yet need not be sent them all."""
        self._finals += finals
        if finals and not self._writer.transport.get_write_buffer_size():
            await self._send(TranscriptChunk(joined(final.text for final in self._finals)))

    async def _finish(self) -> None:
        await self._add(await self._job.flush())
        if refusal := self._job.left_out():  # the protocol has no warnings, and half a command may do harm
            raise refusal
        transcript = await self._service.run(self._service.recognizer.transcript_of, self._finals, self._job.options)
        self._job.restart(self._service.defaults, self._job.audio)
        self._started, self._next_options = None, self._service.defaults
        await self._send(Transcript(transcript.text, language=transcript.language))
        await self._send(TranscriptStop())
        self._admission.close()

    async def _refuse(self, refusal: Refusal) -> None:
        """The connection then closes, since Home Assistant would go on waiting for a transcript."""
        with suppress(OSError):  # which includes the time running out
            await self._send(Error(refusal.message, refusal.code))
            self._writer.write_eof()
            async with asyncio.timeout(LINGER):
                while await self._reader.read(MEGABYTE):
                    pass

    async def _send(self, event: Eventable) -> None:
        async with asyncio.timeout(self._service.limits.stall_seconds):
            await async_write_event(event.event(), self._writer)

    def _info(self) -> Info:
        service, hub_id = self._service, self._service.source.hub_id
        maker = Attribution(hub_id.split("/")[0], f"https://huggingface.co/{hub_id}") if hub_id else Attribution("", "")
        model = AsrModel(service.model, maker, True, service.model, None, list(service.recognizer.languages))
        about = "Private, offline speech-to-text"
        program = AsrProgram("speechapp", Attribution("speechapp", ""), True, about, __version__, [model])
        program.supports_transcript_streaming = True
        return Info(asr=[program])
