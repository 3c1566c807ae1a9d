"""The transducer's tokens as text: which of them a language may use, and how they join into timed words."""

import functools
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from speechapp.languages.codes import CODES, ENGLISH, EUROPEAN, script_of
from speechapp.languages.identification import ENGLISH_ONLY
from speechapp.recognition.transducer.search import Token
from speechapp.text.words import HeardWord

SPACE = "▁"
MARKS = ".,?!:;…"
ENGLISH_PENALTY = 4.0  # nats off an English word's score in another language, into which a hesitation may drift


class Vocabulary:
    def __init__(self, pieces: Sequence[str], blank: int, frame_samples: int) -> None:
        self._pieces, self._frame = pieces, frame_samples
        self._unwritable = np.array([piece.startswith("<") and piece.endswith(">") for piece in pieces])
        self._unwritable[blank] = False
        self._scripts = np.array([script_in(piece) for piece in pieces])
        self._english = np.array([piece[:1] == SPACE and piece[1:].lower() in ENGLISH_ONLY for piece in pieces])
        self.bias = functools.cache(self._bias)

    def _bias(self, language: str | None) -> np.ndarray:
        """What to add to each token's score, to keep to the language that was asked for."""
        barred = self._unwritable
        if language:
            barred = barred | ((self._scripts != "") & (self._scripts != script_of(language)))
        penalties = ENGLISH_PENALTY * self._english * (language not in (None, ENGLISH))
        return -np.where(barred, np.inf, penalties).astype(np.float32)

    def group(self, tokens: Sequence[Token]) -> list[list[Token]]:
        """The tokens of each word. A mark goes with the word before it, even after a space, as in French."""
        groups: list[list[Token]] = []
        for token in tokens:
            if not groups or self._pieces[token.id].startswith(SPACE):
                groups.append([])
            groups[-1].append(token)
        words: list[list[Token]] = []
        for group in groups:
            if self._text(group).strip(MARKS + " "):
                words.append(group)
            elif words:
                words[-1] += group
        return words

    def is_mark(self, token: Token) -> bool:
        return not self._pieces[token.id].strip(MARKS + SPACE)

    def word(self, group: Sequence[Token]) -> HeardWord:
        """Times are samples from the window's start. A mark comes when the model has made up its mind, so has none."""
        text, mark = re.fullmatch(rf"(.*?)([{MARKS} ]*)", self._text(group).strip(), re.DOTALL).groups()  # type: ignore[union-attr]
        said = [token for token in group if not self.is_mark(token)]
        start, stop = group[0].frame, said[-1].frame + max(1, said[-1].duration)
        sureness = (min(token.probability for token in said),) * len(text)
        return HeardWord(text, start * self._frame, stop * self._frame, sureness, mark=mark)

    def _text(self, tokens: Sequence[Token]) -> str:
        return "".join(self._pieces[token.id] for token in tokens).replace(SPACE, " ")


def writable_languages(pieces: Sequence[str]) -> tuple[str, ...]:
    """Those of Parakeet's languages whose letters a vocabulary has. A fine-tune for one often has its own."""
    letters = {letter for letter in "".join(pieces) if letter.isalpha()}
    if all(map(str.isascii, letters)):
        return (ENGLISH,)
    scripts = set(map(script_in, letters))
    return tuple(code for code in EUROPEAN if script_of(code) in scripts) or CODES


def script_in(text: str) -> str:
    """The script of the first letter, or "" if there is none."""
    return next((unicodedata.name(letter, "").split(" ")[0] for letter in text if letter.isalpha()), "")
