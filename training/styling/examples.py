"""Batches that put the decoder in the situations of a live stream, with pauses drawn afresh each time."""

import json
import pickle
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speechapp.recognition.ctc.styling.features import passage_cues
from speechapp.recognition.ctc.styling.spans import ALLOWED, MARKS, TOKEN_IDS, UNKNOWN, Span, words_in_span
from speechapp.text.words import SENTENCE_ENDS
from training.styling.corpus import Labelled
from training.styling.features import Features
from training.styling.measure import MEASUREMENTS

IGNORED = -100  # PyTorch's label for what is not to be learned
Arrays = dict[str, NDArray]


class Speakers:
    """Draws pauses and letter probabilities from the quantiles that `measure` found in real speech."""

    def __init__(self) -> None:
        measured = json.loads(MEASUREMENTS.read_text(encoding="utf-8"))
        self._pauses = np.array([measured["pauses"][kind] for kind in ("none", "comma", "end")])
        self._letters = np.array([measured["letters"][kind] for kind in ("right", "wrong")], np.float32)

    def pauses(self, marks: Sequence[str], rng: np.random.Generator) -> NDArray[np.float64]:
        """The measured speakers read from books. People who think as they talk stop anywhere, and others rush on."""
        kinds = np.array([2 if mark in SENTENCE_ENDS else int(mark == ",") for mark in marks])
        manner, chance = rng.random(), rng.random(len(kinds))
        if manner < 0.15:
            kinds = np.where(chance < rng.uniform(0.3, 1), np.maximum(kinds - rng.integers(1, 3), 0), kinds)
        pauses = self._pauses[kinds, rng.integers(self._pauses.shape[1], size=len(kinds))]
        if manner > 0.7:
            pauses = pauses + (chance < rng.uniform(0.02, 0.2)) * rng.lognormal(-0.5, 0.7, len(kinds))
        return pauses * rng.lognormal(0, 0.25)

    def letters(self, misheard: NDArray[np.bool_], length: int, rng: np.random.Generator) -> NDArray[np.float32]:
        return self._letters[
            misheard.astype(int)[:, None], rng.integers(self._letters.shape[1], size=(len(misheard), length))
        ]


class Examples:
    def __init__(self, cache: Path) -> None:
        self.features = Features(**pickle.loads((cache / "features.pickle").read_bytes()))
        self.lengths = np.array([len(passage.words) for passage in self.features.passages])
        self._starts = np.cumsum(self.lengths) - self.lengths
        self._speakers = Speakers()

    def __getitem__(self, key: tuple[int, Iterable[int]]) -> Arrays:
        """The batch for a seed and some passages."""
        seed, passages = key
        rng = np.random.default_rng(seed)
        by_word, by_place = zip(*(self._example(i, rng) for i in passages), strict=True)
        return _padded(by_word, at_start=True) | _padded(by_place, at_start=False)

    def _example(self, index: int, rng: np.random.Generator) -> tuple[Arrays, Arrays]:
        passage = self.features.passages[index]
        marks = [word.mark for word in passage.words]
        pauses = self._speakers.pauses(marks, rng)
        count, quiet = _ending(marks, pauses, rng)
        words, rows = passage.words[:count], slice(self._starts[index], self._starts[index] + count)
        marks_before = [passage.mark_before, *marks[: count - 1]]
        decided = int(rng.integers(min(count, 24))) if rng.random() < 0.4 else 0
        letters = self._speakers.letters(self.features.misheard[rows], max(len(word.text) for word in words), rng)
        sureness = [row[: len(word.text)] for word, row in zip(words, letters.tolist(), strict=True)]

        heard_pauses = [*pauses[: count - 1], quiet or 0]
        least_sure = [min(row) for row in sureness]
        cues = passage_cues(
            self.features.word_cues[rows], least_sure, heard_pauses, marks_before[: decided + 1], quiet is None
        )
        by_word = {
            "state_rows": np.arange(rows.start, rows.stop),
            "cues": cues,
            "is_word": np.ones(count, bool),
            "is_open": np.arange(count) >= decided,
            "marks": np.array([MARKS.index(mark) for mark in marks[:count]]),
            "cases": np.array(list(map(_case, words, marks_before))),
        }

        texts = [word.text.lower() for word in words]
        first = int(rng.integers(decided, count))
        if rng.random() < 0.25:
            first = max(decided, count - words_in_span(texts[::-1]))
        within = slice(first, first + words_in_span(texts[first:]))
        span = Span.of(texts[within], sureness[within], marks_before[first])
        choices = _choices(span, words[within])
        tokens, positions, choosing_rows = span.render(choices)
        return by_word, {
            "tokens": tokens,
            "positions": positions,
            "rows": choosing_rows,
            "source": span.source,
            "words_from_end": count - first - span.words,
            "sureness": span.probabilities,
            "choices": choices,
        }


def _ending(marks: Sequence[str], pauses: NDArray[np.float64], rng: np.random.Generator) -> tuple[int, float | None]:
    """How many words have been heard, and the quiet since. None is a flush, which nearly always ends a sentence."""
    situation = rng.random()
    ends = [i for i, mark in enumerate(marks) if mark in SENTENCE_ENDS]
    if situation < 0.01:
        return len(marks), None
    if situation < 0.25 and ends:
        return ends[-1] + 1, None
    quiet = rng.choice([rng.uniform(0.5, 0.7), rng.uniform(0.5, 1.2), 1.2])
    if situation < 0.75 and len(long_enough := np.flatnonzero(pauses >= quiet)):
        return rng.choice(long_enough[-2:]) + 1, quiet
    return len(marks), 0.0


def _case(word: Labelled, mark_before: str) -> int:
    """The case that the word has in its own right: lower, a capital, or all capitals."""
    if len(word.text) > 1 and word.text.isupper():
        return 2
    return IGNORED if mark_before in SENTENCE_ENDS else int(word.text[0].isupper())


def _choices(span: Span, words: Sequence[Labelled]) -> NDArray[np.int64]:
    written = "".join(word.text + (word.mark or " ") for word in words)
    choices = np.array([TOKEN_IDS.get(character, UNKNOWN) for character in written])
    if len(choices) != len(span.source):  # a letter whose lower case is two characters, or a word longer than a span
        return span.source
    return np.where(ALLOWED[span.source, choices], choices, span.source)


def _padded(examples: Sequence[Arrays], at_start: bool) -> Arrays:
    batch = {}
    for name, first in examples[0].items():
        longest = max(len(example[name]) for example in examples)
        padded = np.zeros((len(examples), longest, *first.shape[1:]), first.dtype)
        for row, example in zip(padded, examples, strict=True):
            count = len(example[name])
            row[slice(longest - count, None) if at_start else slice(count)] = example[name]
        batch[name] = padded
    return batch
