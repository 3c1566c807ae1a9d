"""Synthetic speech in any language."""

import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pytest

from speechapp.audio.files import read_blocks
from speechapp.recognition.whisper.model import WhisperModel

GERMAN = "Wir treffen uns morgen vor dem alten Rathaus und gehen dann zusammen zum Bahnhof."
TURKISH = "Bugün hava çok güzel ve biz arkadaşlarımızla birlikte uzun bir yürüyüş yapmak istiyoruz."


def with_few_languages(whisper_tiny):
    """Among all 99, it cannot place espeak-ng's accent."""
    return WhisperModel(whisper_tiny._models.first.network, stated_languages=("en", "de", "ja", "tr"))


@functools.cache
def say(text, voice):
    if not shutil.which("espeak-ng"):
        pytest.skip("needs espeak-ng")
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            ["espeak-ng", "-v", voice, "-s", "150", "-w", path := Path(folder, "said.wav"), text], check=True
        )
        return np.concatenate(list(read_blocks(path)))
