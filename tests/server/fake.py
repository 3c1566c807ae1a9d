"""A recogniser for the server that needs no model. `python -m tests.server.fake serve` serves it."""

import numpy as np

from speechapp import Transcript
from speechapp.audio.samples import Resampler
from speechapp.engine.scheduler import Priority
from tests.live.scripted import RATE, ScriptedRecognizer


class FakeRecognizer:
    """The scripted recogniser, with what else the server uses of a real one. It keeps its streams, to be looked at."""

    model_name = "base"
    languages = ("en", "de")

    def __init__(self, **model):
        self.scripted = ScriptedRecognizer()
        self.streams = []
        self.before_feed = lambda stream: None

    def model_for(self, options):
        return self.model_name

    def open_stream(self, options, sample_rate=RATE, from_file=False):
        stream = FakeStream(self, options, sample_rate, Priority.FILE if from_file else Priority.LIVE)
        self.streams.append(stream)
        return stream

    def transcript_of(self, segments, options):
        return Transcript(tuple(segments), options.language or "en")


class FakeStream:
    batch_samples = 8000
    gaps = ()

    def __init__(self, recognizer, options, sample_rate, priority):
        self.options, self.priority = options, priority
        self.seconds = 0.0
        self._recognizer, self._resampler = recognizer, Resampler(sample_rate)
        self._scripted = recognizer.scripted.open_stream(options)
        self._last_sound = self._last_final = -1.0

    @property
    def hearing_speech(self):
        return self.seconds - self._last_sound < 0.5

    @property
    def settled_seconds(self):
        return self.seconds if self._last_final >= self._last_sound else self._last_final

    def feed(self, audio):
        self._recognizer.before_feed(self)
        return self._take(self._resampler.convert(audio))

    def flush(self):
        finals = self._take(self._resampler.drain()) + self._scripted.flush()
        self._last_final = self.seconds
        return finals

    finish = flush

    def _take(self, samples):
        if len(loud := np.flatnonzero(np.abs(samples) > 0.01)):
            self._last_sound = self.seconds + loud[-1] / RATE
        self.seconds += len(samples) / RATE
        finals = self._scripted.feed(samples)
        self._last_final = self.seconds if finals else self._last_final
        return finals


if __name__ == "__main__":
    import os

    import speechapp
    from speechapp.cli.main import main

    fake = FakeRecognizer()
    fake.languages = ("en",)  # spares loading the language identifier
    fake.scripted.slowness = float(os.environ.get("SCRIPTED_SLOWNESS", 0))
    speechapp.Recognizer = lambda *arguments, **model: fake
    main()
