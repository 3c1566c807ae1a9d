"""Which voices of a recording are those of remembered people. A wrong name is worse than none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.recognition.speakers import store
from speechapp.recognition.speakers.clustering import Calibration, Groups, directions, weighted
from speechapp.recognition.speakers.embedding import Embedder, cosines_across
from speechapp.recognition.speakers.listening import EmbeddedSegment, Listener, phrases_in
from speechapp.recognition.speakers.phrases import MARGIN
from speechapp.recognition.windows import Window
from speechapp.transcript import Segment, Word

# training/speakers/tune.py compares other values of these.
NAME_MARGIN = 0.7  # standard deviations by which a voice must pass the threshold, so a short one has to match better
MIN_LEAD = 0.03  # of the best person's cosine over the next one's
MAX_STRAY = 0.5  # standard deviations by which some words may lie off a named voice, and still carry its name

WINDOW = 20 * SAMPLE_RATE  # about so much of a remembered voice is encoded at once


@dataclass(frozen=True)
class KnownVoices:
    """A row for each recording that someone was learnt from."""

    calibration: Calibration
    names: Sequence[str] = ()
    prints: Groups | None = None

    @classmethod
    def read(cls, paths: Sequence[Path], embedder: Embedder) -> Self:
        if not paths:
            return cls(embedder.calibration)
        fingerprint = embedder.fingerprint
        rows = np.array([store.cached_embedding(path, fingerprint, partial(_embed, path, embedder)) for path in paths])
        return cls(embedder.calibration, [store.read_name(path) for path in paths], Groups(rows[:, 1:], rows[:, 0]))

    def identify(self, voices: Groups) -> dict[int, str]:
        """By the voices' rows. Of two that sound like one person, only the closer gets the name."""
        if self.prints is None:
            return {}
        cosines = cosines_across(voices, self.prints)
        scale = self.calibration
        apart = scale.separation(cosines, voices.seconds[:, None], self.prints.seconds, scale.same_person)
        named: dict[int, str] = {}
        for voice in np.argsort(apart.min(axis=1), kind="stable").tolist():
            name = self.names[best := int(apart[voice].argmin())]
            rival = cosines[voice].max(where=[other != name for other in self.names], initial=-1)
            is_clear = apart[voice, best] < -NAME_MARGIN and cosines[voice, best] > rival + MIN_LEAD
            if is_clear and name not in named.values():
                named[voice] = name
        return named

    def strays(self, words: Groups, voice: Groups) -> bool:
        """Whether these words may be those of a stranger who has said too little to be found as a voice."""
        cosine = np.einsum("id,id->i", directions(words.embeddings), directions(voice.embeddings))
        return bool(self.calibration.separation(cosine, words.seconds, voice.seconds)[0] > MAX_STRAY)


def _embed(path: Path, embedder: Embedder) -> np.ndarray:
    """The seconds, and then the embedding."""
    phrases, heard = store.read_phrases(path), list[EmbeddedSegment]()
    for rows in np.array_split(np.arange(len(phrases)), math.ceil(sum(map(len, phrases)) / WINDOW)):
        samples = np.concatenate([phrases[row] for row in rows])
        edges = np.cumsum([0, *(len(phrases[row]) / SAMPLE_RATE for row in rows)]).tolist()
        listener = Listener(embedder)
        listener.expect(Segment((Word(" ", start + MARGIN, end - MARGIN, 1),)) for start, end in pairwise(edges))
        listener.windows.append(Window.of(samples))
        listener.feed(samples)
        heard += listener.finish()
    voice = weighted(phrases_in(heard))
    return np.hstack([voice.seconds.sum(), voice.embeddings.sum(axis=0)])
