"""A live run: each source → its capture thread → its backlog → the one inference thread → autosave → events.

The backlogs and the queue of events have no limit that anyone waits on, so a slow engine holds up no capture, and a
slow screen no engine. What the samples mean is `Conversation`'s business; this file has the threads and the saving.
"""

import math
import queue
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from typing import TYPE_CHECKING

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.audio.sources import READ_TIMEOUT, AudioSource
from speechapp.errors import SpeechappError
from speechapp.formats.runs import Entry, Gap, Header, Record, Rename, Title
from speechapp.jobs.live.autosave import Autosave
from speechapp.jobs.live.backlog import Backlog, Break
from speechapp.jobs.live.capture import Capture
from speechapp.jobs.live.conversation import CONTEXT_SECONDS, ECHO_SECONDS, Conversation
from speechapp.jobs.live.events import Event, Finished, Notice, Partial, Ready, Status
from speechapp.jobs.live.language import LanguageWatch
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.live.parties import name_parties
from speechapp.jobs.live.recovery import finish_killed_runs
from speechapp.jobs.live.run_text import RunText
from speechapp.jobs.live.shared_clock import ClockFollower
from speechapp.models.catalogue import find_source
from speechapp.progress import Progress, Step, no_progress
from speechapp.recognition.options import ModelOptions
from speechapp.transcript import Segment

if TYPE_CHECKING:
    from speechapp import Recognizer

FEED_SAMPLES = SAMPLE_RATE // 2  # so that one step closes at most a window or two, and its finals are shown at once
CAUGHT_UP_SAMPLES = SAMPLE_RATE // 10
UNREAD_EVENTS = 100  # with this many in the queue, no one is watching for partials
SLOW_LAG_SECONDS = 3.0

Loader = Callable[[ModelOptions, Progress], "Recognizer"]


class LiveRun:
    """Capture begins when it is made, and the models load at `start`. Only `amend` ever waits, or takes a lock."""

    def __init__(
        self, sources: AudioSource | Sequence[AudioSource], options: LiveOptions, load: Loader = ModelOptions.load
    ) -> None:
        sources = sources if isinstance(sources, Sequence) else [sources]
        self.options = options
        self.parties = name_parties(sources)
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.text = RunText()
        self.finished = threading.Event()
        self.error: Exception | None = None
        self.is_fetching = False  # a model is being downloaded or packed, which no one who quits should wait for
        self._load = load
        self._heard = [0] * len(sources)  # samples that the engine has had from each backlog
        self._hearing_speech = self._too_slow = False
        self._saving = threading.Lock()
        self._arrived = threading.Condition()
        self._inference = threading.Thread(target=self._run, name="inference", daemon=True)

        model = find_source(options.model.model)  # a misspelt name fails now, before anyone starts talking
        header = Header(
            datetime.now().astimezone(),
            " + ".join(source.name for source in sources),
            model.name if model.folder else options.model.model,  # a recovery may start in another folder
            options.to_saved(),
            self.parties,
        )
        began = time.time()  # unlike the monotonic clock, it runs during sleep
        with ExitStack() as on_failure:
            for source in sources:
                if not source.recorded:
                    source.open()
                    on_failure.callback(source.close)
            self._autosave = Autosave.begin(header) if options.save else None
            on_failure.pop_all()
        self.saved = self._autosave.run if self._autosave else None
        folders = self.saved.backlog_folders(self.parties) if self.saved else [None] * len(sources)
        self._backlogs = [Backlog(folder, self._arrived) for folder in folders]
        self._captures = [
            Capture(source, backlog, party, ClockFollower(lambda: time.time() - began) if party.label else None)
            for source, backlog, party in zip(sources, self._backlogs, self.parties, strict=True)
        ]
        for capture in self._captures:
            capture.reports_pauses = capture is self._captures[0]
            if not capture.wanted.recorded:
                capture.start()
        if options.title:
            self.amend(Title(options.title))

    @property
    def sources(self) -> list[AudioSource]:
        return [capture.wanted for capture in self._captures]

    @property
    def is_replay(self) -> bool:
        return self.sources[0].recorded

    @property
    def entries(self) -> list[Entry]:
        return self.text.entries

    @property
    def is_saved(self) -> bool:
        """Whether all the text so far is on disk."""
        return self._autosave is not None and not self._autosave.problem

    @property
    def is_recoverable(self) -> bool:
        """Whether all the audio that waits is on disk, where the next start would find it."""
        return self.saved is not None and not any(backlog.in_memory for backlog in self._backlogs)

    def start(self) -> None:
        if self._inference.ident is None:
            self._inference.start()

    def pause(self, paused: bool) -> None:
        """While it is paused the devices are closed, and all that was said before is made final."""
        for capture in self._captures:
            capture.paused = paused

    def switch(self, source: AudioSource, party: int = 0) -> None:
        self._captures[party].wanted = source

    def stop(self) -> None:
        """Capture no more. `Finished` comes when the backlogs have been transcribed."""
        for capture in self._captures:
            capture.stopping = True

    def amend(self, record: Rename | Title) -> None:
        """From any thread, during the run or after it. It comes back as an event."""
        with self._saving:
            if not self.finished.is_set():
                self._record(record)
                return
            if self.saved and self.saved.path.exists():
                with self.saved.amending() as append:
                    append(record)
            self.text.apply(record)
            self.events.put(record)

    def status(self) -> Status:
        captures, lag = self._captures, self._behind() / SAMPLE_RATE
        warnings = [capture.warning for capture in captures]
        if self._too_slow and lag > SLOW_LAG_SECONDS:
            model = self.options.model.model
            warnings.append(f"This machine is not keeping up with {model}; the audio waits its turn. {self._cure()}.")
        if self._autosave and self._autosave.problem:
            warnings.append(f"The text is not being saved: {self._autosave.problem}. Make room, or copy it.")
        return Status(
            source=" + ".join(source.name for source in self.sources),
            paused=captures[0].paused,
            stopping=self._is_stopping() or all(backlog.ended for backlog in self._backlogs),
            device_lost=all(capture.device_problem for capture in captures),
            hearing_speech=self._hearing_speech,
            decibels=max(capture.meter.decibels for capture in captures),
            clipping=any(capture.meter.clipping for capture in captures),
            seconds=self._seconds(),
            lag=lag,
            warnings=tuple(dict.fromkeys(filter(None, warnings))),
        )

    def _cure(self) -> str:
        """For an engine that is too slow. `base` is no cure for someone who needs more than English."""
        if self._language.is_multilingual and self.options.decoding.context != "long":
            return "--context long is less work, with later finals"
        is_lightest = self._language.is_multilingual or self.options.model.model == "base"
        return "Close other programs" if is_lightest else "--model base is faster"

    def _is_stopping(self) -> bool:
        return self._captures[0].stopping

    def _seconds(self) -> float:
        return max(backlog.written for backlog in self._backlogs) / SAMPLE_RATE

    def _behind(self) -> int:
        return max(0, *(backlog.count - heard for backlog, heard in zip(self._backlogs, self._heard, strict=True)))

    def _run(self) -> None:
        try:
            self._load_and_transcribe()
            self.error = next(filter(None, (capture.error for capture in self._captures)), None)
        except Exception as error:  # the audio that waits stays on disk, for the next start
            self.error, self.is_fetching = error, False
            self.stop()
            for capture in self._captures:
                capture.wait()
            if not self._seconds():
                with suppress(SpeechappError, OSError):
                    self._finish_saving(keep_audio=False)
        finally:
            with self._saving:
                for backlog in self._backlogs:
                    backlog.close()
                if self._autosave:
                    self._autosave.close()
                self.finished.set()
            self.events.put(Finished(self.error))

    def _load_and_transcribe(self) -> None:
        self._report_loading(Step(f"Loading {self.options.model.model}"))
        recognizer = self._load(self.options.model, self._report_loading)
        self._conversation = Conversation(recognizer, self.options, self.parties)
        self._language = LanguageWatch(recognizer.languages, self.options.decoding.language)
        self.is_fetching = False
        self.events.put(Ready())
        if self.is_replay:
            self._captures[0].start()
        others = finish_killed_runs(recognizer, self.options.model, lambda model: self._load(model, no_progress))
        with closing(others) as recovery:
            self._transcribe(recovery)
            self._watch_language(at_end=True)
            self._finish_saving(self.options.keep_audio)
            while self._recover_a_step(recovery):
                pass

    def _report_loading(self, step: Step) -> None:
        self.is_fetching = step.fetches
        self.events.put(step)

    def _finish_saving(self, keep_audio: bool) -> None:
        with self._saving:
            for backlog in self._backlogs:
                backlog.close()
            if self._autosave:
                whole_audio = all(backlog.is_whole for backlog in self._backlogs)
                self._autosave.finish(self.parties, self._seconds(), keep_audio, whole_audio)

    def _recover_a_step(self, recovery: Iterator[str]) -> bool:
        """False if no more is to be done. No one who quits waits for an older run: the next start goes on with it."""
        news = None if self._is_stopping() else next(recovery, None)
        if news:
            self.events.put(Notice(news))
        return news is not None

    def _transcribe(self, recovery: Iterator[str]) -> None:
        """Take the earliest audio of any device first, so that they all move along the clock together."""
        backlogs, recovering = dict(enumerate(self._backlogs)), True
        while backlogs:
            with self._arrived:
                ready = self._arrived.wait_for(
                    lambda: [party for party, backlog in backlogs.items() if backlog.is_ready],
                    0 if recovering else READ_TIMEOUT,
                )
            if ready:
                party = min(ready, key=lambda party: backlogs[party].next_position)
                item = backlogs[party].take(FEED_SAMPLES)
                if item is None or isinstance(item, Gap | Break):
                    self._publish(self._conversation.interrupt(party, item if isinstance(item, Gap) else None))
                else:
                    self._feed(party, item)
                if item is None:
                    del backlogs[party]
                    if self._captures[party].error:
                        self.stop()
                self._hearing_speech, self._too_slow = self._conversation.hearing_speech, self._conversation.too_slow
            elif recovering:
                recovering = self._recover_a_step(recovery)
            else:
                self._guess(starved=True)
            if self._autosave:
                with self._saving:
                    self._autosave.retry()

    def _feed(self, party: int, samples: Samples) -> None:
        self._publish(self._conversation.feed(party, self._backlogs[party].taken - len(samples), samples))
        self._hearing_speech = self._conversation.hearing_speech
        self._heard[party] += len(samples)
        self._language.sound_seconds += self._hearing_speech * len(samples) / SAMPLE_RATE / len(self.parties)
        self._watch_language()
        self._release_audio()
        self._guess()

    def _guess(self, starved: bool = False) -> None:
        behind = self._behind() > CAUGHT_UP_SAMPLES or all(backlog.ended for backlog in self._backlogs)
        if not behind and self.events.qsize() <= UNREAD_EVENTS:
            self._publish(self._conversation.guess(starved))

    def _watch_language(self, at_end: bool = False) -> None:
        self._publish(self._language.identify(at_end))
        if warning := self._language.warning(at_end):
            self.events.put(Notice(warning))

    def _release_audio(self) -> None:
        """Playback is kept for as long as a microphone's audio is, since a recovery needs it to know an echo."""
        needed = (self._conversation.settled - CONTEXT_SECONDS) * SAMPLE_RATE
        overheard = math.inf
        for party, backlog in sorted(
            zip(self.parties, self._backlogs, strict=True), key=lambda each: each[0].is_playback
        ):
            chunks = backlog.release(
                min(needed, overheard) - ECHO_SECONDS * SAMPLE_RATE if party.is_playback else needed
            )
            overheard = overheard if party.is_playback else min(overheard, backlog.oldest)
            if self._autosave and not self.options.keep_audio:
                with self._saving:
                    self._autosave.discard(chunks)

    def _publish(self, outputs: Iterable[Record | Partial]) -> None:
        for output in outputs:
            if isinstance(output, Partial):
                self.events.put(output)
                continue
            if isinstance(output, Segment):
                self._language.add(output)
            with self._saving:
                self._record(output)

    def _record(self, record: Record) -> None:
        if self._autosave:
            self._autosave.append(record)
        self.text.apply(record)
        self.events.put(record)
