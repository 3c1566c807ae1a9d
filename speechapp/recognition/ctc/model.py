"""wav2vec2 as a speech model: its networks, loaded once and shared by all streams."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.scheduler import Turn
from speechapp.engine.wav2vec2.gate import Gate
from speechapp.engine.wav2vec2.network import Wav2Vec2
from speechapp.languages.codes import CODES, ENGLISH
from speechapp.models.catalogue import LANGUAGE
from speechapp.models.loading import load_network
from speechapp.progress import Progress, no_progress
from speechapp.recognition.ctc.decoding import CtcSession, Encoded
from speechapp.recognition.ctc.gating import is_speech, load_gate
from speechapp.recognition.ctc.language import WEIGHTS, foreign_odds
from speechapp.recognition.ctc.language_model import LanguageModel
from speechapp.recognition.ctc.paths import Alphabet
from speechapp.recognition.ctc.search import Search
from speechapp.recognition.ctc.spotting import HintSpotter
from speechapp.recognition.ctc.styling.punctuator import DecoderPunctuator
from speechapp.recognition.options import CONTEXTS, DecodingOptions
from speechapp.recognition.speech_model import Capabilities
from speechapp.recognition.windows import Window, WindowSizes

WINDOW = 5 * SAMPLE_RATE
# The encoder suffers more from missing what came before a word than what comes after it.
SIZES = WindowSizes(longest=50, context=12, margin=4, context_at_pause=2)


class CtcModel:
    def __init__(self, network: Wav2Vec2, progress: Progress = no_progress) -> None:
        self.network = network
        self.alphabet = Alphabet.from_vocabulary(network.vocabulary, network.encoder.head.outputs, network.blank)
        weights, frame = WEIGHTS.get(network.fingerprint), network.frontend.frame_samples
        self.capabilities = Capabilities(
            languages=(ENGLISH,) if self.alphabet.is_english else CODES,  # a checkpoint does not name its language
            windows=dict.fromkeys(CONTEXTS, SIZES),
            word_time_error=2 * frame,
            punctuates=False,
            language_check=partial(foreign_odds, weights, self.alphabet, frame) if weights else None,
        )
        self._gate = load_gate(network.frontend)
        self._progress = progress
        self._loading = threading.Lock()

    def encode(self, windows: Sequence[Window], turn: Turn, gate: bool = True) -> list[Encoded]:
        def encode_one(window: Window, work: Workspace) -> Encoded:
            return Encoded(window, self.logits(window.samples, work, self._gate if gate else None))

        return turn.map(encode_one, windows)

    def session(self, options: DecodingOptions) -> CtcSession:
        english = self.alphabet.is_english  # which is all that the search and the punctuator know
        with self._loading:
            return CtcSession(
                frame_samples=self.network.frontend.frame_samples,
                alphabet=self.alphabet,
                hints=HintSpotter(options.hints, self.alphabet),
                search=Search(self.alphabet, self._language) if english and not options.greedy else None,
                punctuator=self._punctuator if english and not options.verbatim else None,
            )

    def logits(self, window: np.ndarray, work: Workspace, gate: Gate | None = None) -> np.ndarray | None:
        """Letter scores, or None if the window is too short for a frame or the gate hears no speech in it."""
        if not self.network.frontend.frames(len(window)):
            return None
        features = self.network.frontend.features(window, work)
        odds = gate.speech_odds(features, work) if gate else math.inf
        if odds <= 0:
            return None
        logits = self.network.encoder.logits(features, work).copy()
        return logits if is_speech(odds, logits, self.alphabet) else None

    @cached_property
    def _language(self) -> LanguageModel:
        return LanguageModel(load_network(LANGUAGE, progress=self._progress))

    @cached_property
    def _punctuator(self) -> DecoderPunctuator:
        return DecoderPunctuator.load(self._language)
