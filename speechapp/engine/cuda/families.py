"""From a network in float32 to the same one on a GPU. Each has a `check`, which raises if it disagrees with the CPU."""

from collections.abc import Callable
from typing import Any

from speechapp.engine.cuda.batching import Gpu
from speechapp.engine.cuda.parakeet import CudaParakeet
from speechapp.engine.cuda.wav2vec2 import CudaWav2Vec2
from speechapp.engine.cuda.whisper import CudaWhisper

FAMILIES: dict[str, Callable[[Any, Gpu], Any]] = {
    "ParakeetForTDT": CudaParakeet.of,
    "WhisperForConditionalGeneration": CudaWhisper.of,
    "Wav2Vec2ForCTC": CudaWav2Vec2.of,
}
