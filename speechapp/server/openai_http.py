"""OpenAI's transcription API over HTTP."""

import asyncio
import json
import math
import statistics
import string
import zlib
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, aclosing, suppress
from dataclasses import replace
from typing import Any, NoReturn

from anyascii import anyascii
from sse_starlette import EventSourceResponse
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from speechapp.formats.display import printable
from speechapp.formats.writers import render_text
from speechapp.recognition.options import MOST_SPEAKERS
from speechapp.recognition.speakers.labels import speaker_name
from speechapp.server.file_job import FileJob
from speechapp.server.messages import Form
from speechapp.server.refusals import Refusal, as_refusal, shutting_down
from speechapp.server.service import Service, race
from speechapp.server.uploads import receive_upload
from speechapp.spacing import space_between
from speechapp.transcript import Segment, Transcript, Word

Json = dict[str, Any]

TEXT_FORMATS = {"text": "txt", "srt": "srt", "vtt": "vtt"}  # OpenAI's names, and ours
LEAST_PROBABILITY = 1e-9  # JSON cannot hold the logarithm of 0


def routes(service: Service) -> list[Route]:
    model = {"id": service.model, "object": "model", "created": 0, "owned_by": "speechapp"}

    async def health(request: Request) -> Response:
        counts = {kind: service.under_way[kind] for kind in ("files", "streams")}
        return JSONResponse({"status": "ok", "model": service.model, **counts})

    async def list_models(request: Request) -> Response:
        return JSONResponse({"object": "list", "data": [model]})

    async def get_model(request: Request) -> Response:
        return JSONResponse(model)

    return [
        Route("/health", health),
        Route("/v1/models", list_models),
        Route("/v1/models/{name:path}", get_model),
        Route("/v1/audio/transcriptions", Transcriptions(service), methods=["POST"]),
        Route("/v1/audio/translations", Transcriptions(service, translate=True), methods=["POST"]),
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
    """An ASGI application, not a handler, since the upload must last as long as a streamed reply."""

    def __init__(self, service: Service, translate: bool = False) -> None:
        self._service, self._translate = service, translate or service.defaults.translate

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect, TimeoutError, asyncio.CancelledError):  # the last: the server is exiting
            async with AsyncExitStack() as held:
                try:
                    response = await self._respond(Request(scope, receive), held)
                except ClientDisconnect:
                    raise
                except asyncio.CancelledError:
                    response = error_response(shutting_down())
                except Exception as error:
                    response = error_response(error)
                if not isinstance(response, EventSourceResponse):
                    await held.aclose()
                await response(scope, receive, send)

    async def _respond(self, request: Request, held: AsyncExitStack) -> Response:
        service = self._service
        held.enter_context(service.admit("files"))
        path, form = await held.enter_async_context(receive_upload(request, service))
        if form.known_speaker_references:
            message = "known speakers are not supported; without them, speakers are labelled A, B and so on"
            raise Refusal(message, "unsupported_parameter", param="known_speaker_references")
        speakers = "auto" if form.response_format == "diarized_json" else None
        job = FileJob(service, path, replace(service.decoding(form), speakers=speakers, translate=self._translate))
        segments = await held.enter_async_context(aclosing(job.segments()))
        if form.stream:  # the status waits for the first segment, so that a bad file gets an ordinary error reply
            first = await race(anext(segments, None), _disconnection(request))
            events = _events(job, form, first, segments)
            return EventSourceResponse(events, sep="\n", send_timeout=service.limits.stall_seconds)
        await race(_exhaust(segments), _disconnection(request))
        return await service.run(_response, job, form)


def logprobs(words: Iterable[Word]) -> list[Json]:
    """A whole word stands for a token."""
    return [{"token": word.word, "logprob": _logprob(word), "bytes": list(word.word.encode())} for word in words]


def languages(transcript: Transcript) -> list[Json]:
    """The main one first."""
    spoken = (segment.language for segment in transcript.segments if segment.language)
    return [{"code": code} for code in dict.fromkeys([transcript.language, *spoken])] if transcript.segments else []


def delta_of(segment: Segment, before: Segment | None) -> str:
    """Deltas add up to the transcript's text."""
    return (space_between(before.text, segment.text) if before else "") + segment.text


def usage(seconds: float) -> Json:
    return {"type": "duration", "seconds": round(seconds, 3)}


async def _exhaust(segments: AsyncIterator[Segment]) -> None:
    async for _ in segments:
        pass


async def _disconnection(request: Request) -> NoReturn:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    raise ClientDisconnect


async def _events(
    job: FileJob, form: Form, segment: Segment | None, rest: AsyncIterator[Segment]
) -> AsyncIterator[str]:
    try:
        before = None
        while segment:
            delta = {"type": "transcript.text.delta", "delta": delta_of(segment, before)}
            yield json.dumps(delta | _asked_logprobs(form, segment.words))
            before, segment = segment, await anext(rest, None)
        for event in _diarized_segments(job) if form.response_format == "diarized_json" else ():
            yield json.dumps(event)
        yield json.dumps({"type": "transcript.text.done", **_summary(job, form)})
    except Exception as error:
        yield json.dumps({"error": as_refusal(error).for_openai()})
    yield "[DONE]"


def _response(job: FileJob, form: Form) -> Response:
    transcript = job.transcript
    warning = anyascii(printable("; ".join(transcript.warnings)))
    headers = {"Speechapp-Model": anyascii(job.model)} | ({"Speechapp-Warning": warning} if warning else {})
    if form.response_format in TEXT_FORMATS:
        return PlainTextResponse(render_text(transcript, TEXT_FORMATS[form.response_format]), headers=headers)
    body = _summary(job, form) | {"usage": usage(job.seconds)}
    if form.response_format != "json":
        body |= {"task": job.task, "duration": round(job.seconds, 3)}
    if form.response_format == "diarized_json":
        body["segments"] = _diarized_segments(job)
    elif form.response_format == "verbose_json":
        body["language"] = transcript.language
        body["segments"] = [_verbose_segment(number, segment) for number, segment in enumerate(transcript.segments)]
        body["words"] = [{"word": word.word.strip(), **_times(word)} for word in transcript.words]
    return JSONResponse(body, headers=headers)


def _summary(job: FileJob, form: Form) -> Json:
    transcript = job.transcript
    summary = {"text": transcript.text, "model": job.model, "languages": languages(transcript)}
    warnings = {"warnings": transcript.warnings} if transcript.warnings else {}
    return summary | warnings | _asked_logprobs(form, transcript.words)


def _asked_logprobs(form: Form, words: Iterable[Word]) -> Json:
    return {"logprobs": logprobs(words)} if "logprobs" in form.include else {}


def _verbose_segment(number: int, segment: Segment) -> Json:
    text = segment.text.encode()
    return {
        "id": number,
        **_times(segment),
        "text": space_between(segment.text, segment.text) + segment.text,  # as Whisper's, which join as they are
        "language": segment.language,
        "avg_logprob": statistics.fmean(map(_logprob, segment.words)),
        "compression_ratio": len(text) / len(zlib.compress(text)),
        # These describe Whisper's own decoding. The values are ones that no client's filter would drop a segment for.
        "no_speech_prob": 0.0,
        "temperature": 0.0,
        "seek": 0,
        "tokens": [],
    }


def _diarized_segments(job: FileJob) -> list[Json]:
    """OpenAI calls the speakers A, B, and so on. A remembered person keeps their name."""
    segments = job.transcript.segments
    speakers, numbered = dict.fromkeys(each.speaker for each in segments), set(map(speaker_name, range(MOST_SPEAKERS)))
    strangers = (speaker for speaker in speakers if speaker in numbered)
    letters = dict(
        zip(strangers, (letter for letter in string.ascii_uppercase if letter not in speakers), strict=False)
    )
    return [
        {
            "type": "transcript.text.segment",
            "id": f"seg_{number}",
            **_times(segment),
            "text": segment.text,
            "speaker": letters.get(segment.speaker or "", segment.speaker),
        }
        for number, segment in enumerate(segments)
    ]


def _times(part: Segment | Word) -> Json:
    return {"start": round(part.start, 3), "end": round(part.end, 3)}


def _logprob(word: Word) -> float:
    return math.log(max(word.probability, LEAST_PROBABILITY))
