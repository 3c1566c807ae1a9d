"""Dictation that stays running: presses → the recording thread → the inference thread → the delivery thread.

Each thread takes the presses in order, and none waits for the next, so the user can talk again while the last text is
still being made or typed.
"""

import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from speechapp.audio.sources import AudioSource
from speechapp.errors import SpeechappError
from speechapp.formats.runs import Party
from speechapp.jobs.dictation.recording import Press
from speechapp.jobs.dictation.transcription import save, text_to_type, transcribe
from speechapp.jobs.live.language import LanguageWatch
from speechapp.jobs.live.options import LiveOptions

if TYPE_CHECKING:
    from speechapp import Recognizer

STALE_SECONDS = 60.0  # so long after the release, as when a model was downloaded, the user is busy with something else


class Listener(Protocol):
    """Called from the session's threads. Only `deliver` may take long."""

    def listening(self, is_listening: bool) -> None:
        """True once audio flows."""

    def deliver(self, text: str, withheld: str) -> None:
        """`withheld` is a reason not to type it, if there is one."""

    def tell(self, message: str) -> None: ...


class Session:
    """It records from the start. The texts come once it has been given a recognizer."""

    def __init__(self, source: AudioSource, options: LiveOptions, limit: float, listener: Listener) -> None:
        """`limit` is the most seconds that one press may last."""
        self.error: Exception | None = None  # a fault of our own, which has ended it
        self.failed = threading.Event()
        self._source, self._options, self._limit, self._listener = source, options, limit, listener
        self._recognizer: Recognizer | None = None
        self._lock = threading.RLock()
        self._held: Press | None = None
        self._last = Press()
        self._is_quitting = False
        self._to_record, self._to_transcribe, self._to_deliver = (queue.Queue[Callable[[], None]]() for _ in range(3))
        self._work_through(self._to_record, "recording")
        self._work_through(self._to_deliver, "delivery")

    def begin(self, recognizer: "Recognizer") -> None:
        self._recognizer, self._language = recognizer, LanguageWatch(self._options.decoding, recognizer.languages)
        self._work_through(self._to_transcribe, "inference")

    @property
    def state(self) -> str:
        if self._recognizer is None:
            return "loading"
        if held := self._held:
            return "listening" if held.begun.is_set() else "opening"
        return "transcribing" if self._to_transcribe.unfinished_tasks or self._to_deliver.unfinished_tasks else "ready"

    def start(self) -> Press:
        with self._lock:
            if self._held is None and not self._is_quitting:
                self._last.tail = 0  # or its tail would hold up this one's first word
                self._held = self._last = press = Press()
                self._to_record.put(lambda: self._record(press))
                self._to_transcribe.put(lambda: self._transcribe(press))
            return self._last

    def stop(self) -> None:
        with self._lock:
            if self._held:
                self._held.released, self._held = time.monotonic(), None

    def toggle(self) -> None:
        with self._lock:
            self.stop() if self._held else self.start()

    def cancel(self) -> None:
        """Nothing of the last press is typed or saved, unless its text has been made already."""
        with self._lock:
            self._last.cancelled = True
            self.stop()

    def quit(self) -> None:
        """End the press that is under way, and take no more."""
        with self._lock:
            self._is_quitting = True
            if self._held:
                self._held.problem, self._held.cut_short = "dictation was interrupted", True
            self.stop()

    def _record(self, press: Press) -> None:
        def announce() -> None:
            press.begun.set()
            self._listener.listening(True)

        press.record(self._source, self._limit, announce)
        with self._lock:
            if self._held is press:
                self._held = None
        if press.begun.is_set():
            self._listener.listening(False)
        press.begun.set()

    def _transcribe(self, press: Press) -> None:
        assert self._recognizer
        try:
            segments, seconds, warnings = transcribe(self._recognizer, self._options, press.blocks())
        except CancelledError:
            return
        except SpeechappError as error:
            self._listener.tell(str(error))
            return
        if press.cancelled:
            return
        text = text_to_type(segments)
        if text and not press.cut_short and time.monotonic() > press.released + STALE_SECONDS:
            press.problem, press.cut_short = "dictation was held up for over a minute", True
        withheld = press.problem if text and press.cut_short else ""
        if text:
            self._to_deliver.put(lambda: self._listener.deliver(text, withheld))
        if text and self._options.save:
            try:
                header = self._options.header([self._source], (Party(),))
                save(segments, seconds, replace(header, started=press.started))
            except (SpeechappError, OSError) as error:
                self._listener.tell(f"this text is not in the history: {error}")
        if press.problem and not withheld:
            self._listener.tell(press.problem)
        for segment in segments:
            self._language.add(segment)
        for warning in warnings or [notice.text for notice in self._language.warning()]:
            self._listener.tell(warning)

    def _work_through(self, tasks: "queue.Queue[Callable[[], None]]", name: str) -> None:
        def work() -> None:
            try:
                while True:
                    tasks.get()()
                    tasks.task_done()
            except Exception as error:
                self.error = error
                self.failed.set()

        threading.Thread(target=work, name=name, daemon=True).start()
