"""What the three protocols share: the one recogniser, the threads that call it, the limits, and the way to stop.

All of it is used from the event loop, so it needs no locks. Which thread gets the cores is the engine's decision.
"""

import asyncio
import math
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import anyio

from speechapp.audio import SAMPLE_RATE
from speechapp.errors import InvalidInputError
from speechapp.languages.codes import is_traditional_chinese, short_code
from speechapp.languages.identification import identify
from speechapp.models.catalogue import find_source
from speechapp.recognition.options import DecodingOptions
from speechapp.server.messages import MOST_KEYWORDS, Transcription
from speechapp.server.options import Limits
from speechapp.server.prompts import names_in
from speechapp.server.refusals import Refusal, shutting_down
from speechapp.text.hints import LONGEST_HINT, clean_hints

if TYPE_CHECKING:
    from speechapp import Recognizer

T = TypeVar("T")

LAST_WORDS_SHARE = 0.6  # of the time to stop: so long may a live turn go on, and the rest is for transcribing it
SILENT_CLIENT = 2.0  # seconds; while stopping, a client that sends nothing for this long has said all that it will


class Service:
    def __init__(self, recognizer: "Recognizer", defaults: DecodingOptions, limits: Limits) -> None:
        self.recognizer, self.defaults, self.limits = recognizer, defaults, limits
        self.source = find_source(recognizer.model_name)
        self.model = _public_name(self.source.name)
        self.under_way: Counter[str] = Counter()
        self._threads = ThreadPoolExecutor(limits.files + limits.streams, "request")  # so that no request waits for one
        self._steps: set[asyncio.Future[Any]] = set()  # the work that is on those threads
        self._stopped_at = math.inf
        self._waits: dict[asyncio.Timeout, bool] = {}  # for a live client, and whether it is in the middle of a turn

    def warm_up(self) -> None:
        """Load what the server's own options need. A request that needs more never starts a download."""
        stream = self.recognizer.open_stream(replace(self.defaults, gate=False))
        stream.feed(bytes(SAMPLE_RATE))
        stream.finish()
        self.recognizer.open_stream(self.defaults, from_file=True)
        identify("Guten Morgen", self.recognizer.languages)  # plain English would not load the identifier
        self.recognizer.may_download = False

    def model_for(self, options: DecodingOptions, spoken: str | None = None) -> str:
        """The model that hears that language: `auto` has several."""
        language = options.language or (spoken if spoken in self.recognizer.languages else None)
        return _public_name(self.recognizer.model_for(replace(options, language=language)))

    def decoding(self, asked: Transcription) -> DecodingOptions:
        """The server's own options, with what one request adds to them. Any model's name means the served one."""
        names = [name for name in names_in(asked.prompt or "") if len(name) <= LONGEST_HINT][:MOST_KEYWORDS]
        try:
            hints = clean_hints([*(asked.keywords or ()), *names, *self.defaults.hints])
        except InvalidInputError as error:
            raise Refusal(str(error), param="keywords") from None
        tags = [asked.language or "", *(asked.languages or ())]
        traditional = self.defaults.traditional or any(map(is_traditional_chinese, tags))
        return replace(self.defaults, hints=hints, language=self._language(tags), traditional=traditional)

    def _language(self, tags: Sequence[str]) -> str | None:
        """The one that the model knows among tags such as `de` and `en-GB`. If it knows several, it chooses."""
        codes = set(map(short_code, tags)) - {"", "auto"}
        if not codes:
            return self.defaults.language
        if not (known := codes.intersection(self.recognizer.languages)):
            choices = ", ".join(self.recognizer.languages)
            message = f"{self.model} does not know the language {min(codes)[:20]!r}; it knows {choices}"
            raise Refusal(message, "unsupported_language", param="language")
        return known.pop() if len(known) == 1 else None

    @contextmanager
    def admit(self, kind: Literal["files", "streams"]) -> Iterator[None]:
        """Count a request against its limit for as long as it lasts."""
        limit = getattr(self.limits, kind)
        if self.stopping:
            raise shutting_down()
        if self.under_way[kind] >= limit:
            message = f"the server is at its limit of {kind} at once, {limit}; try again soon"
            raise Refusal(message, "rate_limit_exceeded", status=429)
        self.under_way[kind] += 1
        try:
            yield
        finally:
            self.under_way[kind] -= 1

    async def run(self, work: Callable[..., T], *arguments: Any) -> T:
        """Call `work` on a thread. That cannot be cancelled, so its caller waits for it, until the server gives up."""
        if self.seconds_left <= 0:
            raise shutting_down()
        step = asyncio.get_running_loop().run_in_executor(self._threads, work, *arguments)
        self._steps.add(step)
        step.add_done_callback(self._steps.discard)
        try:
            await asyncio.wait([step])
        except asyncio.CancelledError:
            with anyio.CancelScope(shield=True):  # a streamed reply is cancelled again at every wait
                await asyncio.wait([step])
            raise
        if step.cancelled():
            raise shutting_down()
        return step.result()

    @property
    def stopping(self) -> bool:
        return self._stopped_at < math.inf

    @property
    def seconds_left(self) -> float:
        return self._stopped_at + self.limits.stop_seconds - asyncio.get_running_loop().time()

    def stop(self) -> None:
        """Admit nothing more, and end each live connection when its turn ends."""
        self._stopped_at = asyncio.get_running_loop().time()
        for wait, in_turn in self._waits.items():
            if not wait.expired():
                wait.reschedule(self._deadline(in_turn))

    def give_up(self) -> None:
        """Fail the requests that are left, without waiting for their threads."""
        self._stopped_at = -math.inf
        for step in self._steps:
            step.cancel()

    async def next_message(self, receive: Callable[[], Awaitable[T]], in_turn: bool) -> T | None:
        """A live client's next message, or None if it has been silent too long or the server can wait no longer."""
        if self.seconds_left < (1 - LAST_WORDS_SHARE) * self.limits.stop_seconds:
            return None
        wait = asyncio.timeout_at(self._deadline(in_turn))
        try:
            async with wait:
                self._waits[wait] = in_turn
                return await receive()
        except TimeoutError:
            return None
        finally:
            del self._waits[wait]

    def _deadline(self, in_turn: bool) -> float:
        now = asyncio.get_running_loop().time()
        if not self.stopping:
            return now + self.limits.idle_seconds
        last_call = self._stopped_at + LAST_WORDS_SHARE * self.limits.stop_seconds
        return min(now + SILENT_CLIENT, last_call) if in_turn else now


def _public_name(model: str) -> str:
    """Never a path."""
    return Path(model).name if Path(model).is_absolute() else model


async def race(*awaitables: Awaitable[T]) -> T:
    """The outcome of the first to return or raise. The others are cancelled, and have cleaned up when this returns."""
    tasks = [asyncio.ensure_future(each) for each in awaitables]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    return next(task for task in tasks if task in done).result()
