"""Whisper as a speech model: its networks, loaded once and shared by all streams."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.jit import KERNELS, compile_kernels
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.scheduler import Turn
from speechapp.engine.whisper.gate import FRAME_SAMPLES, LogMelGate
from speechapp.engine.whisper.network import Whisper
from speechapp.languages.codes import ENGLISH, code_of
from speechapp.progress import Progress, no_progress
from speechapp.recognition.endpointing import STEP
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speech_model import Capabilities
from speechapp.recognition.whisper.decoding import Encoded, WhisperSession
from speechapp.recognition.whisper.excerpts import Excerpt
from speechapp.recognition.whisper.identification import Identifier
from speechapp.recognition.whisper.vocabulary import Vocabulary
from speechapp.recognition.windows import Window, WindowSizes
from speechapp.storage import asset_path


class WhisperModel:
    def __init__(
        self, network: Whisper, progress: Progress = no_progress, stated_languages: Sequence[str] = ()
    ) -> None:
        compile_kernels(progress, KERNELS)
        self.network = network
        tuned, known = code_of(network.tuned_language or ""), tuple(network.tokens.languages) or (ENGLISH,)
        own = [code for code in ([tuned] if tuned in known else stated_languages) if code in known]
        # Windows do not overlap: Whisper makes up the rest of a word that it hears in part, and a translation's words
        # cannot be matched at a seam.
        longest = network.window_samples // FRAME_SAMPLES * FRAME_SAMPLES // STEP
        long = WindowSizes(longest, context=0, margin=0, context_at_pause=0, closing_pause=80, cut_range=longest // 6)
        self.capabilities = Capabilities(
            languages=tuple(own) or known,
            windows={"short": replace(long, longest=longest * 2 // 3, closing_pause=7), "long": long},
            word_time_error=SAMPLE_RATE // 4,
            voices=None,
            translates=network.translates,
        )
        self._vocabulary = Vocabulary(network.tokens.pieces)
        self._gate = LogMelGate.load(asset_path("gate-whisper.safetensors"))

    def encode(self, windows: Sequence[Window], turn: Turn, gate: bool = True) -> list[Encoded | None]:
        return turn.map(partial(self._encode, gated=gate), windows)

    def session(self, options: DecodingOptions, language_priors: Mapping[str, float] | None = None) -> WhisperSession:
        languages = self.capabilities.languages
        language = languages[0] if len(languages) == 1 else Identifier(languages, language_priors or {})
        return WhisperSession(self.network, self._vocabulary, options, language)

    def _encode(self, window: Window, work: Workspace, gated: bool) -> Encoded | None:
        """None if no one speaks."""
        samples = window.samples[: self.network.window_samples]
        if (samples == samples[:1]).all():
            return None
        excerpt = Excerpt.of(samples, self._gate.speech_odds(samples, work), gated)
        return Encoded.of(excerpt, self.network, work) if len(excerpt) else None
