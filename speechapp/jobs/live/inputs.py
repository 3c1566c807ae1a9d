"""A run's sources, each with its capture thread and its backlog, read as one queue."""

import math
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.audio.sources import AudioSource
from speechapp.formats.runs import Party
from speechapp.jobs.live.backlog import Backlog, Break
from speechapp.jobs.live.capture import Capture
from speechapp.jobs.live.conversation import CONTEXT_SECONDS, ECHO_SECONDS, Input
from speechapp.jobs.live.shared_clock import ClockFollower

FEED_SAMPLES = SAMPLE_RATE // 2  # so that one step closes at most a window or two, and its finals are shown at once


class Inputs:
    """Live sources must be open already, and are captured from now on. One thread takes; any may steer and look."""

    def __init__(
        self, sources: Sequence[AudioSource], parties: Sequence[Party], folders: Sequence[Path | None], began: float
    ) -> None:
        """`began` is the start of the clock that several sources share, by `time.time`, which runs during sleep."""
        self._parties = parties
        self._arrived = threading.Condition()
        self.backlogs = [Backlog(folder, self._arrived) for folder in folders]
        self.captures = [
            Capture(source, backlog, party, ClockFollower(lambda: time.time() - began) if party.label else None)
            for source, backlog, party in zip(sources, self.backlogs, parties, strict=True)
        ]
        self.unfinished = set(range(len(sources)))  # the parties that have more to be taken
        self._heard = [0] * len(sources)  # samples that the engine has had from each backlog
        for capture in self.captures:
            capture.reports_pauses = capture is self.captures[0]
            if not capture.wanted.recorded:
                capture.start()

    @property
    def stopping(self) -> bool:
        return self.captures[0].stopping

    @property
    def ended(self) -> bool:
        """No more will be captured."""
        return all(backlog.ended for backlog in self.backlogs)

    @property
    def error(self) -> Exception | None:
        return next(filter(None, (capture.error for capture in self.captures)), None)

    @property
    def seconds(self) -> float:
        return max(backlog.written for backlog in self.backlogs) / SAMPLE_RATE

    @property
    def lag(self) -> float:
        """The seconds that the engine has yet to hear."""
        waiting = (backlog.count - heard for backlog, heard in zip(self.backlogs, self._heard, strict=True))
        return max(0, *waiting) / SAMPLE_RATE

    def stop(self) -> None:
        for capture in self.captures:
            capture.stopping = True

    def take(self, timeout: float) -> Input | None:
        """The earliest that any party has, so that all move along the clock together. A party ends with a break."""
        with self._arrived:
            ready = self._arrived.wait_for(lambda: [n for n in self.unfinished if self.backlogs[n].is_ready], timeout)
        if not ready:
            return None
        party = min(ready, key=lambda party: (self.backlogs[party].next_position, party))
        position, item = self.backlogs[party].next_position, self.backlogs[party].take(FEED_SAMPLES)
        if item is None:
            self.unfinished.remove(party)
            if self.captures[party].error:
                self.stop()
        return Input(position, party, Break() if item is None else item)

    def count_as_heard(self, party: int, samples: Samples) -> None:
        self._heard[party] += len(samples)

    def release(self, settled: float) -> list[Path]:
        """Let go of the audio that is not needed to finish the run from that time, and return its files.

        Playback is kept for as long as a microphone's audio is, since a recovery needs it to know an echo.
        """
        needed, overheard, chunks = (settled - CONTEXT_SECONDS) * SAMPLE_RATE, math.inf, []
        pairs = list(zip(self._parties, self.backlogs, strict=True))
        for microphone in (backlog for party, backlog in pairs if not party.is_playback):
            chunks += microphone.release(needed)
            overheard = min(overheard, microphone.oldest)
        for playback in (backlog for party, backlog in pairs if party.is_playback):
            chunks += playback.release(min(needed, overheard) - ECHO_SECONDS * SAMPLE_RATE)
        return chunks

    def close(self) -> None:
        for backlog in self.backlogs:
            backlog.close()
