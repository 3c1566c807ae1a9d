"""Where a run's records go, in this order: to the disk, into its text, and out as events."""

import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from speechapp.formats.runs import Record
from speechapp.jobs.live.autosave import Autosave
from speechapp.jobs.live.events import Event
from speechapp.jobs.live.run_text import RunText


class Journal:
    """Any thread may add to it, during the run or after it."""

    def __init__(self, autosave: Autosave | None) -> None:
        self.text = RunText()
        self.events: queue.SimpleQueue[Event] = queue.SimpleQueue()
        self.saved = autosave.run if autosave else None
        self._autosave = autosave
        self._is_closed = False
        self._lock = threading.Lock()

    @property
    def problem(self) -> str:
        """Why the latest text is not on disk, if it should be."""
        return self._autosave.problem if self._autosave else ""

    def add(self, record: Record) -> None:
        with self._lock:
            if self._autosave and not self._is_closed:
                self._autosave.append(record)
            elif self.saved and self.saved.path.exists():
                with self.saved.amending() as append:
                    append(record)
            self.text.apply(record)
            self.events.put(record)

    @contextmanager
    def saving(self) -> Iterator[Autosave | None]:
        """The autosave, if there is one, for this thread alone."""
        with self._lock:
            yield self._autosave

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            if self._autosave:
                self._autosave.close()
