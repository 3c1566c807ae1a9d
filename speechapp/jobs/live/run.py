"""A live run: each source → its capture thread → its backlog → the one inference thread → autosave → events.

The backlogs and the queue of events have no limit that anyone waits on, so a slow engine holds up no capture, and a
slow screen no engine. What the samples mean is `Conversation`'s business; this file has the inference thread.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from typing import TYPE_CHECKING

from speechapp.audio.sources import READ_TIMEOUT, AudioSource
from speechapp.errors import SpeechappError
from speechapp.formats.runs import Entry, Gap, Record, Title
from speechapp.jobs.live.autosave import Autosave
from speechapp.jobs.live.backlog import Break
from speechapp.jobs.live.conversation import Conversation, Output
from speechapp.jobs.live.events import Finished, Hearing, Notice, Partial, Ready, Status
from speechapp.jobs.live.inputs import Inputs
from speechapp.jobs.live.journal import Journal
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.live.parties import name_parties
from speechapp.jobs.live.recovery import finish_killed_runs
from speechapp.jobs.model_options import ModelOptions
from speechapp.models.catalogue import BASE, find_source
from speechapp.progress import Progress, Step, no_progress

if TYPE_CHECKING:
    from speechapp import Recognizer

CAUGHT_UP_SECONDS = 0.1
UNREAD_EVENTS = 100  # with this many in the queue, no one is watching for partials
SLOW_LAG_SECONDS = 3.0
# Each knows the same languages as the slower one.
FASTER_MODELS = {"large": "base", "whisper": "whisper-small", "whisper-small": "whisper-base"}

Loader = Callable[[ModelOptions, Progress], "Recognizer"]


class LiveRun:
    """Capture begins when it is made, and the models load at `start`. Only `amend` ever waits."""

    def __init__(
        self, sources: AudioSource | Sequence[AudioSource], options: LiveOptions, load: Loader = ModelOptions.load
    ) -> None:
        sources = sources if isinstance(sources, Sequence) else [sources]
        self.options = options
        self.parties = name_parties(sources)
        self.finished = threading.Event()
        self.error: Exception | None = None
        self.is_fetching = False  # a model is being downloaded or packed, which no one who quits should wait for
        self._load = load
        self._hearing: Hearing | None = None  # None while a model loads
        self._hearing_speech = False
        self._cure = ""  # for an engine that is too slow, while it is
        self._inference = threading.Thread(target=self._run, name="inference", daemon=True)

        header, began = options.header(sources, self.parties), time.time()
        with ExitStack() as on_failure:
            for source in sources:
                if not source.recorded:
                    source.open()
                    on_failure.callback(source.close)
            self._journal = Journal(Autosave.begin(header, options.decoding.replacements) if options.save else None)
            on_failure.pop_all()
        self.events, self.text, self.saved = self._journal.events, self._journal.text, self._journal.saved
        folders = self.saved.backlog_folders(self.parties) if self.saved else [None] * len(sources)
        self._inputs = Inputs(sources, self.parties, folders, began)
        if options.title:
            self.amend(Title(options.title))

    @property
    def sources(self) -> list[AudioSource]:
        return [capture.wanted for capture in self._inputs.captures]

    @property
    def is_replay(self) -> bool:
        return self.sources[0].recorded

    @property
    def entries(self) -> list[Entry]:
        return self.text.entries

    @property
    def is_saved(self) -> bool:
        """Whether all the text so far is on disk."""
        return self.saved is not None and not self._journal.problem

    @property
    def is_recoverable(self) -> bool:
        """Whether all the audio that waits is on disk, where the next start would find it."""
        return self.saved is not None and not any(backlog.in_memory for backlog in self._inputs.backlogs)

    def start(self) -> None:
        if self._inference.ident is None:
            self._inference.start()

    def pause(self, paused: bool) -> None:
        """While it is paused the devices are closed, and all that was said before is made final."""
        for capture in self._inputs.captures:
            capture.paused = paused

    def switch(self, source: AudioSource, party: int = 0) -> None:
        self._inputs.captures[party].wanted = source

    def stop(self) -> None:
        """Capture no more. `Finished` comes when the backlogs have been transcribed."""
        self._inputs.stop()

    def amend(self, record: Record) -> None:
        """From any thread, during the run or after it. It comes back as an event."""
        self._journal.add(record)

    def status(self) -> Status:
        captures, lag = self._inputs.captures, self._inputs.lag
        warnings = [capture.warning for capture in captures]
        if self._cure and lag > SLOW_LAG_SECONDS:
            warnings.append(f"This machine is not keeping up; the audio waits its turn. {self._cure}.")
        if self._journal.problem:
            warnings.append(f"The text is not being saved: {self._journal.problem}. Make room, or copy it.")
        return Status(
            source=" + ".join(source.name for source in self.sources),
            paused=captures[0].paused,
            stopping=self._inputs.stopping or self._inputs.ended,
            device_lost=all(capture.device_problem for capture in captures),
            hearing_speech=self._hearing_speech,
            decibels=max(capture.meter.decibels for capture in captures),
            clipping=any(capture.meter.clipping for capture in captures),
            seconds=self._inputs.seconds,
            lag=lag,
            warnings=tuple(dict.fromkeys(filter(None, warnings))),
        )

    def _run(self) -> None:
        try:
            self._load_and_transcribe()
            self.error = self._inputs.error
        except Exception as error:  # the audio that waits stays on disk, for the next start
            self.error, self.is_fetching = error, False
            self.stop()
            for capture in self._inputs.captures:
                capture.wait()
            if not self._inputs.seconds:
                with suppress(SpeechappError, OSError):
                    self._finish_saving(keep_audio=False)
        finally:
            self._inputs.close()
            self._journal.close()
            self.finished.set()
            self.events.put(Finished(self.error))

    def _load_and_transcribe(self) -> None:
        self._report_loading(Step(f"Loading {find_source(self.options.model.model).name}"))
        recognizer = self._load(self.options.model, self._report_loading)
        conversation = Conversation(recognizer, self.options, self.parties)
        self._report_hearing(conversation)
        self.events.put(Ready())
        if self.is_replay:
            self._inputs.captures[0].start()
        others = finish_killed_runs(recognizer, self.options.model, lambda model: self._load(model, no_progress))
        with closing(others) as recovery:
            self._transcribe(conversation, recovery)
            self._finish_saving(self.options.keep_audio)
            while self._recover_a_step(recovery):
                pass

    def _report_loading(self, step: Step) -> None:
        self.is_fetching, self._hearing = step.fetches, None
        self.events.put(step)

    def _report_hearing(self, conversation: Conversation) -> None:
        if self._hearing is None:
            conversation.forget_speed()  # the time that loading took says nothing of it
        if (hearing := conversation.hearing) != self._hearing:
            self.is_fetching, self._hearing = False, hearing
            self.events.put(hearing)
        self._cure = _less_work(hearing, self.options.decoding.context) if conversation.too_slow else ""

    def _transcribe(self, conversation: Conversation, recovery: Iterator[str]) -> None:
        """Older runs are finished, and partials made, only while no audio is waiting."""
        inputs, recovering = self._inputs, True
        while inputs.unfinished:
            taken, done_with = inputs.take(0 if recovering else READ_TIMEOUT), []
            if taken:
                self._publish(conversation.take(taken))
                self._hearing_speech = conversation.hearing_speech
            if taken and not isinstance(taken.item, Gap | Break):
                inputs.count_as_heard(taken.party, taken.item)
                done_with = inputs.release(conversation.settled)
            with self._journal.saving() as autosave:
                if autosave:
                    autosave.discard(() if self.options.keep_audio else done_with)
                    autosave.retry()
            caught_up = inputs.lag <= CAUGHT_UP_SECONDS and not inputs.ended and not conversation.too_slow
            if recovering and not taken:
                recovering = self._recover_a_step(recovery)
            elif caught_up and self.events.qsize() <= UNREAD_EVENTS:
                self._publish(conversation.guess(starved=not taken))
            self._report_hearing(conversation)
        self._publish(conversation.finish())

    def _recover_a_step(self, recovery: Iterator[str]) -> bool:
        """False if no more is to be done. No one who quits waits for an older run: the next start goes on with it."""
        news = None if self._inputs.stopping else next(recovery, None)
        if news:
            self.events.put(Notice(news))
        return news is not None

    def _publish(self, outputs: Iterable[Output]) -> None:
        for output in outputs:
            if isinstance(output, Partial | Notice):
                self.events.put(output)
            else:
                self._journal.add(output)

    def _finish_saving(self, keep_audio: bool) -> None:
        self._inputs.close()
        with self._journal.saving() as autosave:
            if autosave:
                whole_audio = all(backlog.is_whole for backlog in self._inputs.backlogs)
                autosave.finish(self.parties, self._inputs.seconds, keep_audio, whole_audio)


def _less_work(hearing: Hearing, context: str | None) -> str:
    if hearing.model in FASTER_MODELS:
        return f"--model {FASTER_MODELS[hearing.model]} is faster, with more errors"
    can_lengthen = context != "long" and hearing.model != BASE.name
    return "--context long is less work, with later finals" if can_lengthen else "Close other programs"
