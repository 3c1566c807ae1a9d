"""The speaker head: one linear layer that turns an encoder's early states into vectors that tell voices apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.checkpoint import Tensors
from speechapp.engine.kernels.packing import Linear
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.layers import project
from speechapp.engine.scheduler import Turn
from speechapp.errors import InvalidInputError, SpeechappError
from speechapp.recognition.speakers.clustering import Calibration
from speechapp.recognition.speakers.phrases import Phrase
from speechapp.recognition.speech_model import VoiceEncoder
from speechapp.storage import asset_path, digest

VERSION = "1"
# A head knows one encoder's states, so it goes by the network's fingerprint.
HEADS = {"8beb1052e77b8987": "speaker-parakeet.safetensors", "7d7ea16251d981e6": "speaker-large.safetensors"}


@dataclass(frozen=True)
class Head:
    layers: int  # of the encoder, before the head
    linear: Linear


@cache
def load_head(name: str) -> Head:
    path = asset_path(name)
    tensors = Tensors([path])
    if tensors.metadata.get("version") != VERSION:
        raise SpeechappError(f"{path}: not a speaker head of version {VERSION}; install speechapp again")
    return Head(int(tensors.metadata["layers"]), tensors.linear("head"))


class Embedder:
    """Gives each word an embedding: the head's output, integrated over the word's time.

    So the embedding of any run of words is the sum of theirs. It points towards the voice, and is about as long as
    the words lasted, in seconds.
    """

    def __init__(self, model: VoiceEncoder | None, turn: Callable[[], Turn]) -> None:
        if not model or model.fingerprint not in HEADS:
            raise InvalidInputError("this model cannot tell speakers apart; use --model parakeet or --model large")
        self.calibration = Calibration(noise_seconds=1.6, same_voice=0.77, same_person=0.75)
        self.fingerprint = digest(asset_path(HEADS[model.fingerprint]).read_bytes())
        self._model, self._head, self._turn = model, load_head(HEADS[model.fingerprint]), turn

    def embed(self, phrases: Sequence[tuple[Phrase, np.ndarray]]) -> list[np.ndarray]:
        """[words, dimensions] for each phrase, which comes with the samples of its span."""
        with self._turn() as turn:
            return turn.map(self._embed, phrases)

    def _embed(self, heard: tuple[Phrase, np.ndarray], work: Workspace) -> np.ndarray:
        states = self._model.voice_states(at_usual_level(heard[1]), work, self._head.layers)
        return pool(project(states, self._head.linear, work, "speaker head"), heard[0])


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
