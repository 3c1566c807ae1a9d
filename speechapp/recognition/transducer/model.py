"""Parakeet as a speech model: its networks, loaded once and shared by all streams."""

from functools import cached_property, partial

import numpy as np
from tokenizers import Tokenizer

from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.parakeet.network import Parakeet
from speechapp.languages.codes import EUROPEAN
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.transducer.biasing import HintBiaser
from speechapp.recognition.transducer.decoding import REACHES, Encoded, TransducerDecoder
from speechapp.recognition.transducer.features import window_features
from speechapp.recognition.transducer.gating import POSSIBLE, SpeechFrames, load_gate
from speechapp.recognition.transducer.vocabulary import Vocabulary


class TransducerModel:
    languages = EUROPEAN

    def __init__(self, network: Parakeet) -> None:
        self.network = network
        self._vocabulary = Vocabulary(network.pieces, network.transducer.blank, network.frame_samples)
        self._gate = load_gate(network)

    def decoder(self, options: DecodingOptions) -> TransducerDecoder:
        hints = None
        if options.hints:
            tokenizer = None if options.greedy else self._tokenizer
            hints = HintBiaser(options.hints, self.network.transducer, self._vocabulary, tokenizer)
        return TransducerDecoder(
            network=self.network,
            encode=partial(self.encode, gated=options.gate),
            vocabulary=self._vocabulary,
            hints=hints,
            language=options.language,
            reach=REACHES[options.context or "short"],
        )

    def encode(self, samples: np.ndarray, new_from: int, work: Workspace, gated: bool) -> Encoded | None:
        """None if the gate hears no speech from the sample `new_from` on. That is known after a sixth of the layers."""
        network, gate = self.network, self._gate
        features = window_features(samples, network.log_mel, work)
        if features is None or (samples[new_from:] == samples[-1]).all():
            return None
        depth = gate.depth if gate else 0
        states = network.states(features, depth, work)
        odds = gate.speech_odds(states, work) if gate else np.full(len(states), POSSIBLE)
        speech = SpeechFrames(odds, network.frame_samples, drops_words=gated and gate is not None)
        return Encoded(network.finish(states, depth, work), speech) if speech.any_from(new_from) else None

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(self.network.tokenizer)
