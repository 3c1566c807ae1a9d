"""OpenAI's transcription API over HTTP."""

import asyncio
import json
import math
import statistics
import string
import zlib
from collections.abc import Iterable, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from typing import Any

from starlette.datastructures import ImmutableMultiDict
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from speechapp.server.file_job import FileJob
from speechapp.server.refusals import Refusal, as_refusal, shutting_down
from speechapp.server.service import Service, race
from speechapp.server.uploads import Upload, receive_upload
from speechapp.transcript import Segment, Transcript, Word

Json = dict[str, Any]

TEXT_FORMATS = {"text": "txt", "srt": "srt", "vtt": "vtt"}  # OpenAI's names, and ours
FORMATS = ("json", *TEXT_FORMATS, "verbose_json", "diarized_json")
LEAST_PROBABILITY = 1e-9  # JSON cannot hold the logarithm of 0


def routes(service: Service) -> list[Route]:
    model = {"id": service.model, "object": "model", "created": 0, "owned_by": "speechapp"}

    async def health(request: Request) -> Response:
        counts = {kind: service.under_way[kind] for kind in ("files", "streams")}
        return JSONResponse({"status": "ok", "model": service.model, **counts})

    async def list_models(request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [model]})

    async def get_model(request: Request) -> Response:
        service.check_model(request.path_params["name"])
        return JSONResponse(model)

    async def translate(request: Request) -> Response:
        message = "speechapp does not translate; /v1/audio/transcriptions gives the words in the language spoken"
        raise Refusal(message, "translation_not_supported")

    return [
        Route("/health", health),
        Route("/v1/models", list_models),
        Route("/v1/models/{name:path}", get_model),
        Route("/v1/audio/transcriptions", Transcriptions(service), methods=["POST"]),
        Route("/v1/audio/translations", translate, methods=["POST"]),
    ]


def error_response(error: Exception) -> Response:
    headers = {}
    if isinstance(error, HTTPException):  # Starlette's: no such route or method, or a malformed form
        headers = dict(error.headers or {})
        error = Refusal(error.detail, "invalid_request", status=error.status_code)
    refusal = as_refusal(error)
    headers |= {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(refusal.status, {})
    return JSONResponse({"error": refusal.for_openai()}, refusal.status, headers)


class Transcriptions:
    """An ASGI application, not a handler, since it must watch for the client's leaving and outlive a streamed reply."""

    def __init__(self, service: Service) -> None:
        self._service = service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        events = EventStream(send, self._service.limits.stall_seconds)

        async def fail(error: Exception) -> None:
            if events.started:
                await events.end({"error": as_refusal(error).for_openai()})
            else:
                await error_response(error)(scope, receive, send)

        with suppress(ClientDisconnect):
            try:
                await self._answer(Request(scope, receive), send, events)
            except ClientDisconnect:
                pass
            except asyncio.CancelledError:  # the time to stop has run out
                await fail(shutting_down())
            except Exception as error:
                await fail(error)

    async def _answer(self, request: Request, send: Send, events: "EventStream") -> None:
        with self._service.admit("files"):
            async with receive_upload(request, self._service) as upload:
                form = upload.fields
                response_format = _one_of(form, "response_format", FORMATS)
                streamed = _one_of(form, "stream", ("false", "true", "0", "1")) in ("true", "1")
                with_logprobs = "logprobs" in form.getlist("include")
                job = self._job(upload, speakers=response_format == "diarized_json")
                await race(_transcribe(job, events if streamed else None, with_logprobs), _raise_on_disconnect(request))

        summary: Json = {"text": job.transcript.text, "languages": languages(job.transcript)}
        summary |= {"logprobs": logprobs(job.transcript.words)} if with_logprobs else {}
        if streamed:
            for segment in _diarized_segments(job) if response_format == "diarized_json" else ():
                await events.send(segment)
            await events.end({"type": "transcript.text.done", **summary})
        else:
            response = await self._service.run(_response, job, response_format, summary)
            await response(request.scope, request.receive, send)

    def _job(self, upload: Upload, speakers: bool) -> FileJob:
        form = upload.fields
        self._service.check_model(form.get("model"))
        if "known_speaker_references" in form:
            message = "known speakers are not supported; without them, speakers are labelled A, B and so on"
            raise Refusal(message, "unsupported_parameter", param="known_speaker_references")
        tags = [*form.getlist("language"), *form.getlist("languages")]
        options = self._service.decoding(tags, form.getlist("keywords"), form.get("prompt", ""))
        return FileJob(self._service, upload.path, replace(options, speakers="auto" if speakers else None))


class EventStream:
    """Server-sent events. The status goes out with the first, so a failure before that is an ordinary error reply."""

    def __init__(self, send: Send, stall_seconds: float) -> None:
        self.started = False
        self._send, self._stall_seconds = send, stall_seconds

    async def send(self, event: Json) -> None:
        await self._write(json.dumps(event), more=True)

    async def end(self, event: Json) -> None:
        await self.send(event)
        await self._write("[DONE]", more=False)

    async def _write(self, data: str, more: bool) -> None:
        if not self.started:
            self.started = True
            headers = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
            await self._send({"type": "http.response.start", "status": 200, "headers": headers})
        try:
            async with asyncio.timeout(self._stall_seconds):
                await self._send(
                    {"type": "http.response.body", "body": f"data: {data}\n\n".encode(), "more_body": more}
                )
        except TimeoutError:
            raise ClientDisconnect from None


def logprobs(words: Iterable[Word]) -> list[Json]:
    """A whole word stands for a token."""
    return [{"token": word.word, "logprob": _logprob(word), "bytes": list(word.word.encode())} for word in words]


def languages(transcript: Transcript) -> list[Json]:
    return [{"code": transcript.language}] if transcript.segments else []


def usage(seconds: float) -> Json:
    return {"type": "duration", "seconds": round(seconds, 3)}


def _one_of(form: ImmutableMultiDict[str, str], name: str, choices: Sequence[str]) -> str:
    """The first choice is the default."""
    value = form.get(name, "").strip().lower() or choices[0]
    if value not in choices:
        raise Refusal(f"{name} must be one of {', '.join(choices)}", param=name)
    return value


async def _transcribe(job: FileJob, events: EventStream | None, with_logprobs: bool) -> None:
    async with aclosing(job.segments()) as segments:
        async for segment in segments:
            if events:
                delta = {"type": "transcript.text.delta", "delta": (" " if events.started else "") + segment.text}
                await events.send(delta | ({"logprobs": logprobs(segment.words)} if with_logprobs else {}))


async def _raise_on_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect


def _response(job: FileJob, response_format: str, summary: Json) -> Response:
    transcript = job.transcript
    headers = {"Speechapp-Warning": "; ".join(job.transcript.warnings)} if job.transcript.warnings else {}
    if response_format in TEXT_FORMATS:
        return PlainTextResponse(transcript.format(TEXT_FORMATS[response_format]), headers=headers)
    body = summary
    if response_format != "json":
        body = {"task": "transcribe", "duration": round(job.seconds, 3), "text": transcript.text}
    if response_format == "diarized_json":
        body["segments"] = _diarized_segments(job)
    elif response_format == "verbose_json":
        body["language"] = transcript.language
        body["segments"] = [_verbose_segment(number, segment) for number, segment in enumerate(transcript.segments)]
        body["words"] = [{"word": word.word.strip(), **_times(word)} for word in transcript.words]
    return JSONResponse(body | {"usage": usage(job.seconds)}, headers=headers)


def _verbose_segment(number: int, segment: Segment) -> Json:
    text = segment.text.encode()
    return {
        "id": number,
        **_times(segment),
        "text": f" {segment.text}",  # as Whisper's, so that segments join by concatenation
        "avg_logprob": statistics.fmean(map(_logprob, segment.words)),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        # These describe Whisper's own decoding. The values are ones that no client's filter would drop a segment for.
        "no_speech_prob": 0.0,
        "temperature": 0.0,
        "seek": 0,
        "tokens": [],
    }


def _diarized_segments(job: FileJob) -> list[Json]:
    """OpenAI calls the speakers A, B, and so on."""
    segments = job.transcript.segments
    letters = dict(zip(dict.fromkeys(segment.speaker for segment in segments), string.ascii_uppercase, strict=False))
    return [
        {
            "type": "transcript.text.segment",
            "id": f"seg_{number}",
            **_times(segment),
            "text": segment.text,
            "speaker": letters.get(segment.speaker, segment.speaker),
        }
        for number, segment in enumerate(segments)
    ]


def _times(part: Segment | Word) -> Json:
    return {"start": round(part.start, 3), "end": round(part.end, 3)}


def _logprob(word: Word) -> float:
    return math.log(max(word.probability, LEAST_PROBABILITY))
