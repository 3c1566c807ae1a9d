"""A Whisper that is loaded, and if need be downloaded, only when some speech needs it."""

import threading
import time
from collections.abc import Callable
from typing import cast

from speechapp.errors import SpeechappError
from speechapp.recognition.speech_model import SpeechModel
from speechapp.recognition.whisper.model import WhisperModel

RETRY_SECONDS = 60.0  # after a failed download. A batch with no network would otherwise wait for one at every file


class LazyModel:
    """Threads may share one."""

    def __init__(self, load: Callable[[bool], SpeechModel]) -> None:
        """`load` is told whether it may download."""
        self.loaded: WhisperModel | None = None
        self._load, self._lock = load, threading.Lock()
        self._failure, self._retry_at = "", 0.0

    def get(self, download: bool = True) -> WhisperModel:
        with self._lock:
            if self.loaded is None:
                resting = download and time.monotonic() < self._retry_at
                try:
                    self.loaded = cast(WhisperModel, self._load(download and not resting))
                except SpeechappError as error:
                    if resting:
                        raise SpeechappError(self._failure) from None
                    if download:
                        self._failure, self._retry_at = str(error), time.monotonic() + RETRY_SECONDS
                    raise
            return self.loaded
