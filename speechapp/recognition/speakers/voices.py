"""Remembering a person's voice, and forgetting it. None of this needs a model."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.files import read_blocks
from speechapp.errors import InvalidInputError
from speechapp.recognition.options import MOST_SPEAKERS
from speechapp.recognition.speakers import store
from speechapp.recognition.speakers.labels import speaker_name
from speechapp.recognition.speakers.phrases import Phrase, PhraseCutter, phrases_of
from speechapp.transcript import Segment

MIN_SECONDS, MAX_SECONDS = 4, 40  # of speech kept from one recording
MAX_NAME = 100  # characters


def checked_name(name: str) -> str:
    name = store.tidy_name(name)
    if not 0 < len(name) <= MAX_NAME:
        raise InvalidInputError(f"a name must have 1 to {MAX_NAME} characters")
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in name):
        raise InvalidInputError("a name cannot hold control characters, or bytes that are not text")
    if any(name.casefold() == speaker_name(number).casefold() for number in range(2 * MOST_SPEAKERS)):
        raise InvalidInputError(f"{name} is what a stranger is called; give the person's own name")
    return name


def remember_speaker(
    name: str, audio: str | os.PathLike[str], segments: Iterable[Segment], track: int | None = None
) -> float:
    """Keep the longest phrases of these segments, which are all one person's. Gives the seconds that were kept."""
    name, chosen = checked_name(name), _longest(phrase for each in segments for phrase in phrases_of(each))
    cutter, last = PhraseCutter(chosen), max((phrase.span[1] for phrase in chosen), default=0)
    blocks = read_blocks(audio, track=track, end=last / SAMPLE_RATE)
    heard = [samples for block in blocks for _, samples in cutter.feed(block)]
    phrases = [samples for samples in (*heard, *(rest for _, rest in cutter.finish())) if np.ptp(samples)]
    if (seconds := sum(map(len, phrases)) / SAMPLE_RATE) < MIN_SECONDS:
        raise InvalidInputError(
            f"{seconds:.1f} s of speech is too little to know a voice by; it takes {MIN_SECONDS} s, and 30 s is best"
        )
    store.write_voice(next(map(store.read_name, store.paths_of(name)), name), phrases)  # spelled as before
    return seconds


def _longest(phrases: Iterable[Phrase]) -> list[Phrase]:
    ranked = sorted(phrases, key=lambda phrase: -phrase.seconds)
    return ranked[: np.searchsorted(np.cumsum([phrase.seconds for phrase in ranked]), MAX_SECONDS, "right")]


def remembered() -> dict[str, list[float]]:
    """Each person, with the seconds of speech that are kept from each of their recordings."""
    people = defaultdict(list)
    for path in store.paths_of():
        people[store.read_name(path)].append(int(store.read_lengths(path).sum()) / SAMPLE_RATE)
    return dict(sorted(people.items(), key=lambda person: person[0].casefold()))


def forget(name: str) -> None:
    if not store.delete_voice(name):
        raise InvalidInputError(f"no voice is remembered as {name}; `speechapp voices list` shows those that are")
