"""The capture thread: it moves audio from a source to the backlog, and notes whatever is missing."""

import threading
import time

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.level import LevelMeter
from speechapp.audio.loopback import is_silent
from speechapp.audio.pcm import Samples
from speechapp.audio.sources import READ_TIMEOUT, AudioSource, DeviceError, Dropout
from speechapp.formats.runs import Gap, Party
from speechapp.jobs.live.backlog import Backlog, Break
from speechapp.jobs.live.shared_clock import ClockFollower

RETRY_SECONDS = 1.0
FIRST_ZEROS_SECONDS = 2.0  # before the hint; the device may have taken as long again to start
LATER_ZEROS_SECONDS = 4.0  # once there has been sound: a microphone with a noise gate gives zeros in every pause
RECORDING_LEAD = 20 * SAMPLE_RATE  # how far a recording may get ahead of the engine


class Capture:
    """Other threads steer it by setting `paused`, `stopping` and `wanted`, so nothing waits for a device."""

    def __init__(self, source: AudioSource, backlog: Backlog, party: Party, clock: ClockFollower | None) -> None:
        """`source` is open already, unless it is a recording. With no `clock`, its samples are the clock."""
        self.wanted = source
        self.paused = False
        self.stopping = False
        self.reports_pauses = True  # a pause stops every device, and one gap is enough to say so
        self.meter = LevelMeter()
        self.device_problem = ""
        self.error: Exception | None = None  # what ended it early
        self._source = source
        self._backlog = backlog
        self._party = party
        self._clock = clock
        self._has_had_sound = False
        self._silence_warning = ""  # why the source has no sound, where it knows
        self._refused = 0  # samples that the backlog has had no room for
        self._missing = ""  # why no audio has come since `_last_heard`
        self._last_heard = time.time()  # unlike the monotonic clock, it runs during sleep
        self._thread = threading.Thread(target=self._run, name="capture", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wait(self) -> None:
        if self._thread.is_alive():
            self._thread.join()

    @property
    def warning(self) -> str:
        if self.paused or self._backlog.ended:
            return ""
        if self._refused:
            return "The disk is full, so audio is being lost."
        patience = LATER_ZEROS_SECONDS if self.meter.has_had_sound else FIRST_ZEROS_SECONDS
        is_listening = self._party.is_playback and self._has_had_sound  # the other end of a call is often silent
        is_muted = self.meter.zero_seconds >= patience and not is_listening
        warning = self.device_problem or self._silence_warning or (self._source.silence_hint if is_muted else "")
        return f"{self._party.label}: {warning}" if warning and self._party.label else warning

    def _run(self) -> None:
        try:
            self._listen(is_open=not self._source.recorded)
            while self._wait_to_reopen():
                self._listen(is_open=False)
        except EOFError:
            pass
        except Exception as error:
            self.error = error
        finally:
            self._mark_refused()
            if self.device_problem:
                self._mark_missing()
            self._backlog.end()

    def _listen(self, is_open: bool) -> None:
        """Capture until something stops it: the user, or the device."""
        source = self._source
        try:
            if not is_open:
                source.open()
            while not (self.stopping or self.paused or self.wanted is not source):
                if source.recorded and self._backlog.written - self._backlog.taken > RECORDING_LEAD:
                    time.sleep(READ_TIMEOUT / 10)
                elif isinstance(block := source.read(), Dropout):
                    self._restart_clock()
                    self._mark_gap(block.cause, block.seconds)
                    self._silence_warning = block.warning or self._silence_warning
                elif len(block):
                    self._mark_missing()
                    self.device_problem, self._last_heard = "", time.time()
                    self._store(block)
        except DeviceError as error:
            self.device_problem = self.device_problem or f"No audio: {error.problem}. Trying to reopen it."
        finally:
            if len(rest := source.close()):
                self._store(rest)
            self._restart_clock()

    def _wait_to_reopen(self) -> bool:
        """False if the run is to stop instead."""
        self._backlog.mark(Break())
        self.meter = LevelMeter()
        for_device = self.device_problem or self.wanted is not self._source
        self._missing = self._missing or ("device" if for_device else "paused")
        retry = time.monotonic() + (RETRY_SECONDS if self.device_problem else 0)
        while not self.stopping and (self.paused or (self.wanted is self._source and time.monotonic() < retry)):
            time.sleep(READ_TIMEOUT / 2)
        if self.wanted is not self._source:
            self._source, self.device_problem, self._silence_warning = self.wanted, "", ""
        return not self.stopping

    def _store(self, samples: Samples) -> None:
        self.meter.add(samples)
        self._has_had_sound |= self.meter.has_had_sound
        if self._silence_warning and not is_silent(samples):
            self._silence_warning = ""
        self._append(*(self._clock.place(samples) if self._clock else (None, samples)))

    def _restart_clock(self) -> None:
        if self._clock:
            self._append(*self._clock.restart())

    def _append(self, position: int | None, samples: Samples) -> None:
        if not len(samples):
            return
        if self._refused and self._backlog.written - self._backlog.taken > SAMPLE_RATE:
            self._refused += len(samples)  # one long gap harms fewer words than many short ones
            return
        self._mark_refused()
        if not self._backlog.append(samples, position):
            self._refused = len(samples)

    def _mark_refused(self) -> None:
        if self._refused:
            self._mark_gap("full disk", self._refused / SAMPLE_RATE)
            self._refused = 0

    def _mark_missing(self) -> None:
        if self._missing:
            self._mark_gap(self._missing, time.time() - self._last_heard)
            self._missing = ""

    def _mark_gap(self, cause: str, seconds: float | None) -> None:
        if cause != "paused" or self.reports_pauses:
            speaker = None if cause == "paused" else self._party.label
            self._backlog.mark(Gap(self._backlog.written / SAMPLE_RATE, cause, seconds, speaker))
