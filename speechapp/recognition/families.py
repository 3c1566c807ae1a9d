"""From a checkpoint to a `SpeechModel`. This is the one place in `recognition` that knows which families there are."""

from collections.abc import Callable
from functools import partial
from typing import Any

from speechapp.models.cards import stated_languages
from speechapp.models.catalogue import ModelSource
from speechapp.models.loading import load_packed
from speechapp.progress import Progress
from speechapp.recognition.backends import Backend
from speechapp.recognition.ctc.model import CtcModel
from speechapp.recognition.speech_model import SpeechModel
from speechapp.recognition.transducer.model import TransducerModel
from speechapp.recognition.whisper.model import WhisperModel

# By transformers' name for the architecture. `progress` hears of any further network that a model loads, and
# `languages` are those that a fine-tune's card states, if any.
FAMILIES: dict[str, Callable[[Any, Progress, tuple[str, ...]], SpeechModel]] = {
    "Wav2Vec2ForCTC": lambda network, progress, languages: CtcModel(network, progress),
    "ParakeetForTDT": lambda network, progress, languages: TransducerModel(network, languages),
    "WhisperForConditionalGeneration": WhisperModel,
}


def load_model(
    source: ModelSource, precision: str, progress: Progress, may_download: bool, backend: Backend
) -> SpeechModel:
    read = partial(load_packed, source, progress=progress, architectures=FAMILIES, may_download=may_download)
    packed = backend.load(read, precision)
    return FAMILIES[packed.architecture](packed.network, progress, stated_languages(source))
