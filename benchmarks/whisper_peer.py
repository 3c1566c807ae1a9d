"""faster-whisper, as its users run it on a CPU: int8 and beam 5, from OpenAI's checkpoints."""

from collections.abc import Callable
from pathlib import Path

import numpy as np


def load_whisper(size: str, work: Path, threads: int) -> Callable[[np.ndarray], str]:
    """A function from 16 kHz samples to text. The checkpoint is converted into `work` on first use."""
    from faster_whisper import WhisperModel

    folder = work / f"whisper-{size}"
    if not (folder / "tokenizer.json").exists():
        from ctranslate2.converters import TransformersConverter

        converter = TransformersConverter(f"openai/whisper-{size}", copy_files=["tokenizer.json"])
        converter.convert(str(folder), quantization="int8", force=True)
    model = WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads)

    def transcribe(samples: np.ndarray) -> str:
        segments, _ = model.transcribe(samples, language="en", beam_size=5)
        return "".join(segment.text for segment in segments).strip()

    return transcribe
