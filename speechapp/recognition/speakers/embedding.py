"""Vectors that tell voices apart: the speaker network's, and beside them those of a head on Parakeet's encoder."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np
from safetensors.numpy import load_file

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.checkpoint import Tensors
from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project
from speechapp.engine.scheduler import Turn
from speechapp.engine.speaker.network import SpeakerNetwork
from speechapp.recognition.speakers.clustering import Calibration
from speechapp.recognition.speakers.phrases import Phrase
from speechapp.recognition.speech_model import VoiceEncoder
from speechapp.storage import asset_path, digest

NETWORK, HEAD, NUISANCE = "speaker.safetensors", "speaker-parakeet.safetensors", "speaker-nuisance.safetensors"
HEAD_ENCODER, HEAD_LAYERS = "8beb1052e77b8987", 4  # a head knows one encoder's states, so it goes by the fingerprint
HEAD_SHARE = 0.65  # of an embedding's square length

# training/speakers/tune.py compares other values.
ALONE = Calibration(noise_seconds=2.2, same_voice=0.9, same_person=0.72)
WITH_HEAD = Calibration(noise_seconds=2.0, same_voice=0.84, same_person=0.63)


@cache
def load_network() -> SpeakerNetwork:
    return SpeakerNetwork.read(asset_path(NETWORK))


@cache
def load_head() -> Linear:
    return Tensors([asset_path(HEAD)]).linear("head")


@cache
def load_nuisance(dimensions: int) -> np.ndarray:
    return load_file(asset_path(NUISANCE))[f"axes.{dimensions}"]


def without_channel(embeddings: np.ndarray) -> np.ndarray:
    """Nuisance attribute projection: shrinks the directions in which a room, a microphone or a line moves a voice."""
    axes = load_nuisance(embeddings.shape[1])
    return np.asarray(embeddings - np.einsum("ia,ad->id", np.einsum("id,ad->ia", embeddings, axes), axes))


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
        """[words, dimensions] for each phrase, which comes with the samples of its span."""
        with self._turn() as turn:
            return turn.map(self._embed, phrases)

    def _embed(self, heard: tuple[Phrase, np.ndarray], work: Workspace) -> np.ndarray:
        phrase, samples = heard[0], at_usual_level(heard[1])
        words = pool(self._network(samples, work), phrase)
        if not self._encoder:
            return words
        states = self._encoder.voice_states(samples, work, HEAD_LAYERS)
        from_head = pool(project(states, load_head(), work, "speaker head"), phrase)
        return np.hstack([from_head * HEAD_SHARE**0.5, words * (1 - HEAD_SHARE) ** 0.5])


def at_usual_level(samples: np.ndarray) -> np.ndarray:
    """So that a faint recording has the same voices as a loud one."""
    centred = samples - samples.mean()
    return centred / (2 * np.abs(centred).max() + np.float32(1e-12))


def pool(frames: Frames, phrase: Phrase) -> np.ndarray:
    """Share the frames out among the words. Two words meet in the middle of their gap, which may be inside a frame."""
    first, last = (sample / SAMPLE_RATE for sample in phrase.span)
    words = np.maximum.accumulate([first, *((a.end + b.start) / 2 for a, b in pairwise(phrase.words)), last])[:, None]
    edges = np.linspace(first, last, len(frames) + 1)
    overlap = np.minimum(words[1:], edges[1:]) - np.maximum(words[:-1], edges[:-1])
    return np.einsum("wf,fd->wd", overlap.clip(0).astype(np.float32), frames)
