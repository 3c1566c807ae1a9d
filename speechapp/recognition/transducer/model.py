"""Parakeet as a speech model: its networks, loaded once and shared by all streams."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from weakref import WeakKeyDictionary

import numpy as np
from tokenizers import Tokenizer

from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.network import Parakeet
from speechapp.engine.scheduler import Turn
from speechapp.languages.codes import EUROPEAN
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speech_model import Capabilities
from speechapp.recognition.transducer.biasing import HintBiaser
from speechapp.recognition.transducer.decoding import Encoded, TransducerSession
from speechapp.recognition.transducer.features import window_features
from speechapp.recognition.transducer.gating import POSSIBLE_SPEECH, SpeechFrames, load_gate
from speechapp.recognition.transducer.language import foreign_odds, load_head
from speechapp.recognition.transducer.readouts import readouts
from speechapp.recognition.transducer.vocabulary import Vocabulary, writable_languages
from speechapp.recognition.windows import Window, WindowSizes

SHORT = WindowSizes(
    longest=160, context=40, margin=12, context_at_pause=40, cut_range=30, shortest=60, draft=30, draft_context=15
)
LONG = replace(SHORT, longest=300, context_at_pause=30, context=30, closing_pause=30, cut_range=80, shortest=120)


class TransducerModel:
    def __init__(self, network: Parakeet, stated_languages: tuple[str, ...] = ()) -> None:
        self.network, self._head = network, load_head(network)
        self.capabilities = Capabilities(
            languages=stated_languages or writable_languages(network.pieces),
            windows={"short": SHORT, "long": LONG},
            word_time_error=4 * network.frame_samples,
            voices=self,
            language_check=partial(foreign_odds, self._head) if self._head else None,
        )
        self._vocabulary = Vocabulary(network.pieces, network.transducer.blank, network.frame_samples)
        self.fingerprint, self._gate = network.fingerprint, load_gate(network)
        self._early_states: WeakKeyDictionary[Window, Frames] = WeakKeyDictionary()  # the gate's

    def encode(self, windows: Sequence[Window], turn: Turn, gate: bool = True) -> list[Encoded | None]:
        return turn.map(partial(self._encode, gated=gate), windows)

    def session(self, options: DecodingOptions) -> TransducerSession:
        hints = None
        if options.hints:
            tokenizer = None if options.greedy else self._tokenizer
            hints = HintBiaser(options.hints, self.network.transducer, self._vocabulary, tokenizer)
        encode = partial(self._encode, gated=options.gate)
        return TransducerSession(
            self.network, encode, self._vocabulary, hints, options.language if options.language in EUROPEAN else None
        )

    def voice_states(self, window: Window, work: Workspace) -> Frames | None:
        if (states := self._early_states.pop(window, None)) is not None:
            return states
        features = window_features(window.samples, self.network.log_mel, work)
        return None if features is None else self.network.states(features, self._gate.depth if self._gate else 0, work)

    def _encode(self, window: Window, work: Workspace, gated: bool) -> Encoded | None:
        """None if the gate hears no speech in the window's own audio. That is known after a sixth of the layers."""
        network, gate, samples = self.network, self._gate, window.samples
        features = window_features(samples, network.log_mel, work)
        if features is None or (samples[window.first :] == samples[-1]).all():
            return None
        taps = self._head.taps if self._head else {}
        read = readouts(network, features, [(gate.depth if gate else 0, None), *taps.items()], work)
        self._early_states[window] = states = next(read).copy()
        odds = gate.speech_odds(states, work) if gate else np.full(len(states), POSSIBLE_SPEECH)
        speech = SpeechFrames(odds, network.frame_samples, drops_words=gated and gate is not None)
        if not speech.any_from(window.first):
            return None
        language_scores = np.zeros(len(states), np.float32)
        for _ in taps:
            language_scores += next(read)[:, 0]
        return Encoded(window, next(read), speech, language_scores)

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return Tokenizer.from_str(self.network.tokenizer)
