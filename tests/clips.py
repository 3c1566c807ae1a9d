"""The project's recordings, as samples and as words."""

from pathlib import Path

import jiwer
import soundfile

RECORDINGS = Path(__file__).parent.parent / "recordings"
RATE = 16_000


def samples_of(name):
    return soundfile.read(RECORDINGS / f"{name}.flac", dtype="float32")[0]


def text_of(name):
    return " ".join((RECORDINGS / f"{name}.txt").read_text("utf-8").split())


def wrong_words(text, name):
    counts = jiwer.process_words(text_of(name), text)
    return counts.substitutions + counts.deletions + counts.insertions
