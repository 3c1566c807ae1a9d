"""A whole wav2vec 2.0 checkpoint."""

from dataclasses import dataclass

from speechapp.engine.layers import fingerprint
from speechapp.engine.wav2vec2.encoder import Encoder
from speechapp.engine.wav2vec2.frontend import Frontend


@dataclass(frozen=True)
class Wav2Vec2:
    frontend: Frontend
    encoder: Encoder
    vocabulary: dict[str, int]  # each token's column in the logits
    blank: int

    @property
    def fingerprint(self) -> str:
        return fingerprint(layer.attention_norm for layer in self.encoder.layers)
