"""faster-whisper on a CPU in int8, from OpenAI's checkpoints."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

COPIED_FILES = ["tokenizer.json", "preprocessor_config.json"]


def load_faster_whisper(hub_id: str, work: Path, threads: int) -> Any:
    """The checkpoint is converted into `work` on first use."""
    from faster_whisper import WhisperModel

    folder = work / Path(hub_id).name
    if not (folder / "tokenizer.json").exists():
        from ctranslate2.converters import TransformersConverter

        TransformersConverter(hub_id, copy_files=COPIED_FILES).convert(str(folder), quantization="int8", force=True)
    return WhisperModel(str(folder), device="cpu", compute_type="int8", cpu_threads=threads)


def load_whisper(size: str, work: Path, threads: int) -> Callable[[np.ndarray], str]:
    """A function from 16 kHz samples of English to text, with the beam of 5 that is faster-whisper's default."""
    model = load_faster_whisper(f"openai/whisper-{size}", work, threads)

    def transcribe(samples: np.ndarray) -> str:
        segments, _ = model.transcribe(samples, language="en", beam_size=5)
        return "".join(segment.text for segment in segments).strip()

    return transcribe
