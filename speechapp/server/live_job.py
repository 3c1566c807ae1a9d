"""One connection's audio, as it arrives, on its way to finals. Both streaming protocols drive it.

No partials are made: a client cannot take text back, and under load they would only wait.
"""

import time
from collections.abc import AsyncIterator
from dataclasses import dataclass

from speechapp.audio.raw import RawFormat
from speechapp.engine.scheduler import Priority
from speechapp.recognition.gaps import Gap
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.stream import Stream
from speechapp.server.refusals import Refusal
from speechapp.server.service import Service
from speechapp.transcript import Segment

STEPS_A_SECOND = 10  # audio is fed in equal steps, so that turns do not depend on the size of a client's messages

# Seconds of audio that a client may send ahead of the clock and still count as someone talking.
FIRST_ALLOWANCE = 10.0  # a whole voice command in one burst
MOST_ALLOWANCE = 60.0  # what a stalled network or a busy server may have held back
LEAST_ALLOWANCE = -10.0  # a client that slows to real time or pauses is soon live again


class Pace:
    """Tells a microphone from a recording that is being poured in, which must not delay those who are talking."""

    def __init__(self) -> None:
        self._allowance = FIRST_ALLOWANCE
        self._last = time.monotonic()

    def priority_for(self, audio_seconds: float) -> Priority:
        now = time.monotonic()
        earned = min(self._allowance + now - self._last, MOST_ALLOWANCE)
        self._allowance, self._last = max(earned - audio_seconds, LEAST_ALLOWANCE), now
        return Priority.LIVE if self._allowance >= 0 else Priority.FILE


@dataclass(frozen=True)
class Step:
    finals: list[Segment]
    seconds: float  # the connection's audio so far
    hearing_speech: bool  # in the last half second
    unsettled: float  # how many of the latest seconds may hold words that are not yet final


class LiveJob:
    def __init__(self, service: Service, options: DecodingOptions, audio: RawFormat) -> None:
        self.options, self.audio = options, audio
        self._service = service
        self._pace = Pace()
        self._stream: Stream | None = None  # made by the first audio, so an idle client costs nothing
        self._waiting = b""  # less than a step
        self._fed = 0.0
        self._reported: Gap | None = None

    @property
    def seconds(self) -> float:
        return self._fed + self._duration(self._waiting)

    async def feed(self, data: bytes) -> AsyncIterator[Step]:
        """The bytes may be split anywhere. The caller may flush between two steps."""
        size = self.audio.rate // STEPS_A_SECOND * self.audio.frame_bytes
        data, self._waiting = self._waiting + data, b""
        whole = len(data) - len(data) % size
        for first in range(0, whole, size):
            yield await self._service.run(self._step, data[first : first + size])
        self._waiting = data[whole:]

    async def flush(self) -> list[Segment]:
        """Make all that has arrived final."""
        return await self._service.run(self._flush) if self._stream or self._waiting else []

    def left_out(self) -> Refusal | None:
        """Why speech has been left out since this was last asked, if any has."""
        gaps = self._stream.gaps if self._stream else ()
        if not gaps or gaps[-1] is self._reported:
            return None
        self._reported = gaps[-1]
        return Refusal(f"speech was left out: it is {gaps[-1].cause}", "unsupported_language")

    def restart(self, options: DecodingOptions, audio: RawFormat) -> None:
        """Forget all that is not final. The clock goes on."""
        self._fed, self._waiting, self._stream = self.seconds, b"", None
        self.options, self.audio = options, audio

    def _step(self, data: bytes) -> Step:
        stream = self._stream = self._stream or self._service.recognizer.open_stream(self.options, self.audio.rate)
        stream.priority = self._pace.priority_for(self._duration(data))
        finals = stream.feed(self.audio.decode(data))
        self._fed += self._duration(data)
        return Step(finals, self._fed, stream.hearing_speech, stream.seconds - stream.settled_seconds)

    def _flush(self) -> list[Segment]:
        rest, self._waiting = self._waiting, b""
        finals = self._step(rest).finals if rest else []
        return finals + (self._stream.flush() if self._stream else [])

    def _duration(self, data: bytes) -> float:
        return len(data) / self.audio.frame_bytes / self.audio.rate
