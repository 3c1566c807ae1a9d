"""OpenAI's Realtime transcription, over a WebSocket.

Each turn becomes an item. Its deltas are finals, so none is ever taken back, and they add up to its transcript.
"""

import asyncio
import base64
import json
import uuid
from contextlib import closing, suppress
from dataclasses import dataclass, field

import msgspec
from starlette.routing import WebSocketRoute
from starlette.websockets import WebSocket, WebSocketDisconnect

from speechapp.errors import SpeechappError
from speechapp.server.inbox import Inbox
from speechapp.server.live_job import LiveJob, Step
from speechapp.server.messages import (
    Append,
    Clear,
    Commit,
    RealtimeEvent,
    RealtimeSettings,
    SessionUpdate,
    Transcription,
    checked,
)
from speechapp.server.openai_http import Json, delta_of, error_response, languages, logprobs, usage
from speechapp.server.refusals import Refusal, as_refusal, too_long
from speechapp.server.service import Service, race
from speechapp.transcript import Segment

LARGEST_MESSAGE = 21 * 2**20  # OpenAI takes 15 MiB of audio at once, and base64 adds a third
TRANSCRIPTION = "conversation.item.input_audio_transcription"
NORMAL_CLOSURE, INTERNAL_ERROR, SERVICE_RESTART = 1000, 1011, 1012

# In seconds of audio.
LEAD_IN = 0.3  # a turn starts this long before its first sound
HANGOVER = 0.5  # a stream says that it hears speech for this long after the last sound
LONGEST_PAUSE = 1.5  # ends a turn even in the middle of a sentence
LONG_TURN = 30.0  # over music or chatter no pause comes, so a turn of this length ends at its next final


def route(service: Service) -> WebSocketRoute:
    async def connect(socket: WebSocket) -> None:
        try:
            with service.admit("streams"):
                await socket.accept("realtime" if "realtime" in socket.scope["subprotocols"] else None)
                with suppress(WebSocketDisconnect, asyncio.CancelledError):  # cancelled: the time to stop has run out
                    await Session(service, socket).run()
        except Refusal as refusal:
            await socket.send_denial_response(error_response(refusal))

    return WebSocketRoute("/v1/realtime", connect)


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


@dataclass
class Item:
    """The turn under way: OpenAI's input audio buffer, and the item that committing it will make."""

    start: float
    id: str = field(default_factory=lambda: _new_id("item"))
    finals: list[Segment] = field(default_factory=list)
    speech_started: bool = False


class Session:
    def __init__(self, service: Service, socket: WebSocket) -> None:
        self._service, self._socket = service, socket
        self._id = _new_id("sess")
        self._settings = RealtimeSettings(transcription=Transcription(socket.query_params.get("model")))
        self._job = LiveJob(service, service.defaults, self._settings.format.raw)
        self._item = Item(start=0.0)
        self._previous_id: str | None = None
        self._last_sound = 0.0

    async def run(self) -> None:
        with closing(Inbox(self._service.limits.upload_bytes)) as inbox:
            try:
                await race(self._receive(inbox), self._answer(inbox))
                code = SERVICE_RESTART if self._service.stopping else NORMAL_CLOSURE
            except WebSocketDisconnect:
                raise
            except Exception as error:
                await self._send("error", error=as_refusal(error).for_openai())
                code = INTERNAL_ERROR
        await self._deliver({"type": "websocket.close", "code": code})

    async def _receive(self, inbox: Inbox) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            await inbox.put(message.get("bytes") or (message.get("text") or "").encode())
        raise WebSocketDisconnect

    async def _answer(self, inbox: Inbox) -> None:
        await self._send("session.created", session=self._described())
        while (message := await self._service.next_message(inbox.get, self._in_turn)) is not None:
            event: Json = {}
            try:
                event = _parsed(message)
                await self._handle(event)
            except (Refusal, SpeechappError) as error:
                cause = event.get("event_id") if isinstance(event.get("event_id"), str) else None
                await self._send("error", error=as_refusal(error).for_openai() | {"event_id": cause})
            await asyncio.sleep(0)  # a run of messages that need no thread would otherwise hold the event loop
        if self._in_turn:
            await self._commit()

    @property
    def _in_turn(self) -> bool:
        return self._item.speech_started if self._settings.turn_detection else self._job.seconds > self._item.start

    async def _handle(self, event: Json) -> None:
        match checked(event, RealtimeEvent):  # type: ignore[arg-type]
            case Append(audio):
                await self._append(_decoded(audio))
            case Commit():
                if self._job.seconds <= self._item.start:
                    raise Refusal("the input audio buffer is empty", "input_audio_buffer_commit_empty")
                await self._commit()
            case Clear():
                self._job.restart(self._job.options, self._job.audio)
                self._item = Item(self._job.seconds)
                await self._send("input_audio_buffer.cleared")
            case SessionUpdate() as update:
                await self._update(self._settings.updated(update))
                await self._send("session.updated", session=self._described())

    async def _update(self, settings: RealtimeSettings) -> None:
        """A bad update changes nothing. What was heard before a good one is transcribed with the old settings."""
        options, audio = self._service.decoding(settings.transcription), settings.format.raw
        if (options, audio) != (self._job.options, self._job.audio):
            await self._send_deltas(await self._job.flush())
            self._job.restart(options, audio)
        self._settings = settings

    async def _append(self, audio: bytes) -> None:
        limit = self._service.limits.audio_seconds
        if not self._settings.turn_detection and self._job.seconds - self._item.start > limit:
            raise too_long(limit)
        async for step in self._job.feed(audio):
            if step.hearing_speech:
                self._last_sound = step.seconds - HANGOVER
                await self._start_speech(step.seconds)
            await self._send_deltas(step.finals)
            if self._settings.turn_detection and self._item.speech_started:
                await self._end_turn_if_over(step, self._settings.turn_detection.silence_duration_ms)

    async def _start_speech(self, seconds: float) -> None:
        item = self._item
        if self._settings.turn_detection and not item.speech_started:
            item.speech_started, item.start = True, max(item.start, seconds - LEAD_IN)
            start = round(item.start * 1000)
            await self._send("input_audio_buffer.speech_started", item_id=item.id, audio_start_ms=start)

    async def _end_turn_if_over(self, step: Step, silence_ms: int | None) -> None:
        pause = 0.0 if step.hearing_speech else step.seconds - self._last_sound
        all_final = step.unsettled <= pause
        is_over = (all_final or pause >= LONGEST_PAUSE) if silence_ms is None else round(pause * 1000) >= silence_ms
        if pause and is_over:
            await self._send_deltas([] if all_final else await self._job.flush())
            await self._complete(step.seconds)
        elif step.finals and step.seconds - self._item.start >= LONG_TURN:
            await self._complete(step.seconds)

    async def _commit(self) -> None:
        await self._send_deltas(await self._job.flush())
        await self._complete(self._job.seconds)

    async def _send_deltas(self, finals: list[Segment]) -> None:
        item = self._item
        for final in finals:
            await self._start_speech(item.start)  # words too soft to stand out still make a turn
            extra = {"logprobs": logprobs(final.words)} if self._settings.logprobs else {}
            delta = delta_of(final, item.finals[-1] if item.finals else None)
            item.finals.append(final)
            await self._send(f"{TRANSCRIPTION}.delta", item_id=item.id, content_index=0, delta=delta, **extra)

    async def _complete(self, end: float) -> None:
        item, self._item = self._item, Item(start=end)
        previous, self._previous_id = self._previous_id, item.id
        transcript = await self._service.run(self._service.recognizer.transcript_of, item.finals, self._job.options)
        if item.speech_started:
            await self._send("input_audio_buffer.speech_stopped", item_id=item.id, audio_end_ms=round(end * 1000))
        await self._send("input_audio_buffer.committed", item_id=item.id, previous_item_id=previous)
        message: Json = {"id": item.id, "object": "realtime.item", "type": "message", "role": "user"}
        message |= {"status": "completed", "content": [{"type": "input_audio", "transcript": None}]}
        await self._send("conversation.item.added", item=message, previous_item_id=previous)
        await self._send("conversation.item.done", item=message, previous_item_id=previous)
        if refusal := self._job.left_out():
            await self._send("error", error=refusal.for_openai())
        await self._send(
            f"{TRANSCRIPTION}.completed",
            item_id=item.id,
            content_index=0,
            transcript=transcript.text,
            languages=languages(transcript),
            logprobs=logprobs(transcript.words) if self._settings.logprobs else None,
            usage=usage(end - item.start),
        )

    def _described(self) -> Json:
        settings = self._settings.described(self._service.model)
        return {"id": self._id, "object": "realtime.transcription_session", **settings}

    async def _send(self, kind: str, **fields: object) -> None:
        event = {"type": kind, "event_id": _new_id("event"), **fields}
        await self._deliver({"type": "websocket.send", "text": json.dumps(msgspec.to_builtins(event))})

    async def _deliver(self, message: Json) -> None:
        try:
            async with asyncio.timeout(self._service.limits.stall_seconds):
                await self._socket.send(message)
        except (TimeoutError, RuntimeError):  # the client does not read, or the socket has already closed
            raise WebSocketDisconnect from None


def _parsed(message: bytes) -> Json:
    with suppress(ValueError, RecursionError):
        if isinstance(event := json.loads(message), dict):
            return event
    raise Refusal("a message must be a JSON object", "invalid_json")


def _decoded(audio: str) -> bytes:
    with suppress(ValueError):
        return base64.b64decode("".join(audio.split()), validate=True)
    raise Refusal("audio must be given in base64", param="audio")
