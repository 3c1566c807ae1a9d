"""Vectors that tell voices apart: the speaker network's, and beside them those of a head on Parakeet's encoder."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import repeat

import numpy as np
from safetensors.numpy import load_file

from speechapp.engine.checkpoint import Tensors
from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.layers import project
from speechapp.engine.scheduler import Turn
from speechapp.engine.speaker.network import SpeakerNetwork
from speechapp.engine.speaker.shape import DIMENSIONS
from speechapp.recognition.speakers.clustering import Calibration, Groups, directions
from speechapp.recognition.speakers.phrases import Phrase
from speechapp.recognition.speakers.timeline import Timeline
from speechapp.recognition.speech_model import VoiceEncoder
from speechapp.recognition.windows import Window
from speechapp.storage import asset_path, digest

NETWORK, HEAD, NUISANCE = "speaker.safetensors", "speaker-parakeet.safetensors", "speaker-nuisance.safetensors"
HEAD_ENCODER = "8beb1052e77b8987"  # a head knows one encoder's states, so it goes by the fingerprint
HEAD_SHARE = 0.65  # of an embedding's square length
NO_FRAMES = Timeline(np.empty(0, np.int64), np.empty((0, DIMENSIONS), np.float16))

# training/speakers/tune.py compares other values.
ALONE = Calibration(noise_seconds=2.2, same_voice=0.94, same_person=0.56, two_sessions=0.6)
WITH_HEAD = Calibration(noise_seconds=2.0, same_voice=0.88, same_person=0.42, two_sessions=0.5)


@cache
def load_network() -> SpeakerNetwork:
    return SpeakerNetwork.read(asset_path(NETWORK))


@cache
def load_head() -> Linear:
    return Tensors([asset_path(HEAD)]).linear("head")


@cache
def load_nuisance(dimensions: int) -> np.ndarray:
    return load_file(asset_path(NUISANCE))[f"axes.{dimensions}"]


def cosines_across(voices: Groups, others: Groups) -> np.ndarray:
    """[voices, others], between recordings: the directions that a channel moves, or many voices share, count less."""
    axes = load_nuisance(voices.embeddings.shape[1])
    first, second = (
        directions(rows - np.einsum("ia,ad->id", np.einsum("id,ad->ia", rows, axes), axes))
        for rows in (voices.embeddings, others.embeddings)
    )
    return np.asarray(np.einsum("id,jd->ij", first, second))


class Embedder:
    """Gives each word an embedding: the output for each frame, integrated over the word's time.

    So the embedding of any run of words is the sum of theirs. It points towards the voice, and is about as long as
    the words lasted, in seconds.
    """

    def __init__(self, encoder: VoiceEncoder | None, turn: Callable[[], Turn]) -> None:
        self._encoder = encoder if encoder and encoder.fingerprint == HEAD_ENCODER else None
        self._network, self._turn = load_network(), turn
        self.calibration = WITH_HEAD if self._encoder else ALONE

    @property
    def fingerprint(self) -> str:
        """Embeddings can be compared only if this is the same."""
        weights = asset_path(NETWORK).read_bytes()
        return digest(weights + asset_path(HEAD).read_bytes() + repr(HEAD_SHARE).encode() if self._encoder else weights)

    def embed(self, phrases: Sequence[tuple[Phrase, np.ndarray]]) -> list[np.ndarray]:
        """The network's [words, dimensions] for each phrase, which comes with the samples of its span."""
        with self._turn() as turn:
            return turn.map(self._embed, phrases)

    def read(self, windows: Sequence[Window]) -> list[Timeline]:
        """The head's frames, if there is a head. They cost next to nothing if the windows have been encoded."""
        with self._turn() as turn:
            return turn.map(partial(read_head, self._encoder), windows) if self._encoder else []

    def hear_alone(self, phrases: Sequence[tuple[Phrase, np.ndarray]]) -> list[np.ndarray]:
        """The whole embeddings, with each phrase as a window of its own. That costs a sixth of the encoder."""
        frames = self.read([Window.of(at_usual_level(samples)) for _, samples in phrases]) or repeat(NO_FRAMES)
        return [
            self.with_head(words, replace(own, starts=own.starts + phrase.span[0]), phrase)
            for (phrase, _), words, own in zip(phrases, self.embed(phrases), frames, strict=False)
        ]

    def with_head(self, words: np.ndarray, timeline: Timeline, phrase: Phrase) -> np.ndarray:
        """The whole embeddings, from what `embed` and `read` gave."""
        if not self._encoder:
            return words
        return np.hstack([timeline.pool(phrase) * HEAD_SHARE**0.5, words * (1 - HEAD_SHARE) ** 0.5])

    def _embed(self, heard: tuple[Phrase, np.ndarray], work: Workspace) -> np.ndarray:
        phrase, frames = heard[0], self._network(at_usual_level(heard[1]), work)
        starts, length = np.linspace(*phrase.span, len(frames), endpoint=False, retstep=True)
        return Timeline(starts, frames, float(length)).pool(phrase)


def read_head(encoder: VoiceEncoder, window: Window, work: Workspace) -> Timeline:
    if (states := encoder.voice_states(window, work)) is None:
        return NO_FRAMES
    return Timeline.of_window(project(states, load_head(), work, "speaker head").astype(np.float16), window)


def at_usual_level(samples: np.ndarray) -> np.ndarray:
    """So that a faint recording has the same voices as a loud one."""
    centred = samples - samples.mean()
    return centred / (2 * np.abs(centred).max() + np.float32(1e-12))
