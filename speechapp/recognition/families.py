"""From a checkpoint to a `SpeechModel`. This is the one place in `recognition` that knows which families there are."""

from collections.abc import Callable
from typing import Any

from speechapp.models.catalogue import ModelSource
from speechapp.models.loading import load_packed
from speechapp.progress import Progress
from speechapp.recognition.ctc.model import CtcModel
from speechapp.recognition.speech_model import SpeechModel
from speechapp.recognition.transducer.model import TransducerModel

# By transformers' name for the architecture. `progress` hears of any further network that a model loads.
FAMILIES: dict[str, Callable[[Any, Progress], SpeechModel]] = {
    "Wav2Vec2ForCTC": CtcModel,
    "ParakeetForTDT": lambda network, progress: TransducerModel(network),
}


def load_model(source: ModelSource, precision: str, progress: Progress) -> SpeechModel:
    packed = load_packed(source, precision, progress, FAMILIES)
    return FAMILIES[packed.architecture](packed.network, progress)
