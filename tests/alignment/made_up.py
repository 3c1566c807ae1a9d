"""Alignment to made-up recognition, in which every word's true time is known."""

import re
from dataclasses import replace

import numpy as np

from speechapp import Segment, Transcript, Word
from speechapp.formats.savable import savable
from speechapp.recognition.alignment import aligner
from speechapp.recognition.alignment.script import load_script

CHARACTER = 0.06  # seconds


def recognised(heard, language="en"):
    """Each character of `heard` takes the same time. "_" is silence, and "|" parts two words with no space."""
    words = [
        Word(" " * ("|" not in heard) + word[0], word.start() * CHARACTER, word.end() * CHARACTER, 1.0)
        for word in re.finditer(r"[^ _|]+", heard)
    ]
    return Transcript((Segment(tuple(words)),) if words else (), language)


def align(text, heard, keep_lines=False, language="en"):
    alignment = aligner.align(load_script(text, keep_lines), recognised(heard, language), len(heard) * CHARACTER)
    return replace(alignment, transcript=savable(alignment.transcript))


def starts(alignment):
    """In characters of what was heard."""
    return [round(word.start / CHARACTER) for word in alignment.transcript.words]


def true_starts(heard, offset=0):
    return [offset + index for index in range(len(heard)) if index == 0 or heard[index - 1] == " "]


def missing(alignment):
    return [" ".join(passage.words) for passage in alignment.unheard if not passage.kept]


def guessed(alignment):
    return [" ".join(passage.words) for passage in alignment.unheard if passage.kept]


def babble(count, seed):
    rng = np.random.default_rng(seed)
    return " ".join("".join(rng.choice([*"abcdefghijklmnopqrstuvwxyz"], rng.integers(2, 9))) for _ in range(count))
