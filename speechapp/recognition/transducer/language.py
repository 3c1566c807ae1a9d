"""Whether speech is in a language that Parakeet lacks. Its text cannot say: it answers Turkish with fluent Italian."""

import math
from collections.abc import Sequence

import numpy as np

from speechapp.engine.parakeet.language_head import LanguageHead
from speechapp.engine.parakeet.network import Parakeet
from speechapp.recognition.stretches import evidence, stretches, words_in
from speechapp.recognition.transducer.decoding import Encoded
from speechapp.recognition.transducer.gating import POSSIBLE_SPEECH
from speechapp.storage import asset_path
from speechapp.text.words import HeardWord

UNSURE = 2.0  # nats. Less confidence than this is no evidence, since noise and mumbling give it too


def load_head(network: Parakeet) -> LanguageHead | None:
    """A head knows one encoder's states. A model with any other has none."""
    head = LanguageHead.load(asset_path("language-parakeet.safetensors"))
    return head if head.fingerprint == network.fingerprint else None


def confidence(words: Sequence[HeardWord]) -> float:
    """How far −log(1 − probability), averaged over the letters, exceeds UNSURE."""
    nats = [-math.log(1.001 - word.probability) for word in words for _ in word.text]
    return max(0.0, float(np.mean(nats)) - UNSURE) if nats else 0.0


def foreign_odds(head: LanguageHead, encoded: Encoded | None, words: Sequence[HeardWord]) -> list[tuple[slice, float]]:
    if encoded is None:
        return []
    is_speech, odds = encoded.speech.odds >= POSSIBLE_SPEECH, []
    for frames in stretches(is_speech):
        scores = encoded.language_scores[frames][is_speech[frames]]
        said = words_in(frames, words)
        odds.append(
            (frames, (float(scores.mean()) + head.confidence_weight * confidence(said)) * evidence(len(scores)))
        )
    return odds
