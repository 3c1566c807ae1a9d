"""A recogniser that needs no model: each word is a steady level, so audio that is lost or repeated shows in the text.

`python -m tests.live.scripted ARGS` is the command line with this recogniser in place of the real one.
"""

import os
import threading
import time

import numpy as np

import speechapp
from speechapp import Segment, Word

RATE = 16_000
FRAME = 1600
WORD_FRAMES = 3
CLOSING_FRAMES = 6
LEVEL_STEP = 0.02
VOCABULARY = (  # noqa: SIM905
    "the boats go under bridge we walked down to river and watched them after dinner good morning all "
    "comma new line question mark maybe [/b] one two three four five six scratch that period trial literal"
).split()
UNSURE = "maybe"


def speak(text, pause=1.0):
    """Each `|` in the text is a pause that closes a segment, and so is its end unless `pause` is short."""
    parts = []
    for word in text.split():
        level = 0 if word == "|" else (VOCABULARY.index(word) + 1) * LEVEL_STEP
        parts += [np.full(WORD_FRAMES * FRAME, level), np.zeros((CLOSING_FRAMES if word == "|" else 1) * FRAME)]
    return np.concatenate([*parts, np.zeros(round(pause * RATE))]).astype(np.float32)


def speak_aloud(text, pause=1.0):
    """With a faint tone in each word, for code that would take a steady level for silence."""
    samples = speak(text, pause)
    return (samples + (samples > 0) * LEVEL_STEP / 5 * np.sin(np.arange(len(samples)) / 3)).astype(np.float32)


def as_bytes(samples):
    return (samples * 32768).round().astype("<i2").tobytes()


class ScriptedRecognizer:
    model_name = "scripted"
    threads = 1
    languages = ("en",)
    spoken = None  # the language that its segments are given

    def __init__(self, slowness=0.0, **model):
        self.slowness = slowness  # seconds of work for each second of audio
        self.running = threading.Event()  # cleared, the engine stalls
        self.running.set()
        self.partials = []  # how much audio each was made from
        self.opened = []  # the options of each stream

    def load(self, model, progress):
        return self

    def model_for(self, options):
        return self.model_name

    def open_stream(self, options, **source):
        self.opened.append(options)
        return ScriptedStream(self)


class ScriptedStream:
    warnings = gaps = ()

    def __init__(self, recognizer):
        self._recognizer = recognizer
        self._unframed = np.zeros(0, np.float32)
        self._frames = 0
        self._levels = []  # of the frames since the last final
        self.seconds = 0.0
        self.hearing_speech = False

    @property
    def settled_seconds(self):
        return (self._frames - len(np.trim_zeros(self._levels, "f"))) / 10

    def feed(self, samples):
        self._recognizer.running.wait()
        time.sleep(self._recognizer.slowness * len(samples) / RATE)
        self.seconds += len(samples) / RATE
        self._unframed = np.concatenate([self._unframed, samples])
        finals = []
        while len(self._unframed) >= FRAME:
            frame, self._unframed = self._unframed[:FRAME], self._unframed[FRAME:]
            self._levels.append(int(np.bincount(np.abs(frame / LEVEL_STEP).round().astype(int)).argmax()))
            self._frames += 1
            self.hearing_speech = any(self._levels[-2:])
            if not any(self._levels[-CLOSING_FRAMES:]):
                finals += self.flush()
        return finals

    def partial(self):
        self._recognizer.partials.append(self.seconds)
        return self._segment()

    def flush(self):
        segment = self._segment()
        self._levels = []
        return [segment] if segment else []

    finish = flush

    def _segment(self):
        words, start, first = [], 0, self._frames - len(self._levels)
        for end, (level, following) in enumerate(zip(self._levels, [*self._levels[1:], None], strict=False), 1):
            if level != following:
                if 0 < level <= len(VOCABULARY) and end - start > 1:
                    text = VOCABULARY[level - 1]
                    words.append(
                        Word(f" {text}", (first + start) / 10, (first + end) / 10, 0.3 if text == UNSURE else 1)
                    )
                start = end
        return Segment(tuple(words), language=self._recognizer.spoken) if words else None


if __name__ == "__main__":
    from speechapp.cli.main import main

    speechapp.Recognizer = lambda **model: ScriptedRecognizer(float(os.environ.get("SCRIPTED_SLOWNESS", 0)))
    main()
