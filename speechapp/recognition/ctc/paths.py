"""Reading letters off the encoder's frames.

Each frame scores every letter and a blank. A path picks one for each frame; merging its repeats and then dropping its
blanks spells a text, so a double letter needs a blank between its halves.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

NEVER = -math.inf
LEAST_PRIOR = -500.0  # a float can still hold its exponential
LONGEST_HOLE = 20  # frames; no word has 0.4 s between two of its letters, whether or not a space was heard


@dataclass(frozen=True)
class Alphabet:
    letters: tuple[str, ...]  # in lower case; " " for the space, and "" for the blank and other special tokens
    blank: int

    @staticmethod
    def from_vocabulary(vocabulary: Mapping[str, int], size: int, blank: int) -> "Alphabet":
        def written(token: str) -> str:
            return "" if len(token) > 1 and token[0] in "<[" else token.lower().replace("|", " ")

        letters = {index: written(token) for token, index in vocabulary.items() if index != blank}
        return Alphabet(tuple(letters.get(index, "") for index in range(size)), blank)

    @cached_property
    def ids(self) -> dict[str, int]:
        return {letter: index for index, letter in enumerate(self.letters) if letter}

    @property
    def space(self) -> int:
        return self.ids[" "]

    @cached_property
    def is_english(self) -> bool:
        """A checkpoint with letters that English lacks is for another language, in which "am" and "um" may be words."""
        return all(letter.isascii() for letter in self.letters if letter.isalpha())

    def spell(self, ids: Sequence[int]) -> str:
        return "".join([self.letters[index] for index in ids])


@dataclass(frozen=True)
class PathWord:
    text: str
    first: int  # frame
    stop: int  # the frame after its last letter
    letter_probabilities: tuple[float, ...]


def log_softmax(logits: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def words_on_path(path: Sequence[int], scores: np.ndarray, alphabet: Alphabet, offset: int = 0) -> list[PathWord]:
    """The words that a path spells. It starts at frame `offset` of `scores`, which are log-probabilities."""
    words: list[PathWord] = []
    previous, in_word = alphabet.blank, False
    for frame, index in enumerate(path, offset):
        letter = alphabet.letters[index]
        if letter == " ":
            in_word = False
        elif letter:
            in_word = in_word and frame - words[-1].stop < LONGEST_HOLE
            word = words.pop() if in_word else PathWord("", frame, frame, ())
            text, sure, probability = word.text, word.letter_probabilities, math.exp(scores[frame, index])
            if index == previous:
                sure, probability = sure[: -len(letter)], max(sure[-1], probability)
            else:
                text += letter
            words.append(PathWord(text, word.first, frame + 1, (*sure, *[probability] * len(letter))))
            in_word = True
        previous = index
    return [word for word in words if any(map(str.isalnum, word.text))]  # a lone apostrophe is no word


def greedy_words(scores: np.ndarray, alphabet: Alphabet, first: int = 0, stop: int | None = None) -> list[PathWord]:
    return words_on_path(scores[first:stop].argmax(axis=1).tolist(), scores, alphabet, first)


def beam_search(
    scores: np.ndarray, alphabet: Alphabet, width: int, threshold: float, prior: Callable[[str], float] = lambda _: 0.0
) -> dict[tuple[int, ...], float]:
    """Prefix beam search: the likeliest spellings, each with the log of the summed probability of its paths.

    `prior` is the log-probability that a text starts so. It helps to rank the prefixes, and is no part of the result.
    Nothing more than `threshold` below the best is kept. Spaces at the ends, and doubled ones, do not count.
    """
    space, odds = alphabet.space, np.exp(scores.astype(np.float64))
    is_silent = np.array([not letter for letter in alphabet.letters])
    blanks = odds[:, is_silent].sum(axis=1).tolist()
    # prefix → the probability of its paths that end in a blank, and in its last letter
    beam: dict[tuple[int, ...], list[float]] = {(space,): [1.0, 0.0]}
    log_scale, least = 0.0, math.exp(-threshold)
    candidates: list[list[tuple[int, float]]] = [[] for _ in blanks]
    for frame, letter in np.argwhere((odds > least * odds.max(axis=1, keepdims=True)) & ~is_silent).tolist():
        candidates[frame].append((letter, odds.item(frame, letter)))
    expected = cache(lambda prefix: math.exp(max(prior(alphabet.spell(prefix[1:])), LEAST_PRIOR)))
    for letters, blank, likeliest in zip(candidates, blanks, odds.max(axis=1).tolist(), strict=True):
        if not letters:  # most frames: no prefix grows, and none overtakes another
            beam = {prefix: [b + n, 0.0] for prefix, (b, n) in beam.items()}
            log_scale += math.log(blank)
            continue
        grown: defaultdict[tuple[int, ...], list[float]] = defaultdict(lambda: [0.0, 0.0])
        for prefix, (after_blank, after_letter) in beam.items():
            either = after_blank + after_letter
            grown[prefix][0] += either * blank
            needed = least * likeliest / (either * expected(prefix))  # not to be pruned: the best prefix has 1
            for letter, p in letters:
                if p < needed:
                    continue
                if letter != prefix[-1]:
                    grown[*prefix, letter][1] += either * p
                elif letter == space:
                    grown[prefix][1] += either * p
                else:
                    grown[prefix][1] += after_letter * p
                    grown[*prefix, letter][1] += after_blank * p
        best = sorted([((b + n) * expected(prefix), prefix, b, n) for prefix, (b, n) in grown.items()], reverse=True)
        top = best[0][0]
        beam = {prefix: [b / top, n / top] for merit, prefix, b, n in best[:width] if merit > least * top}
        log_scale += math.log(top)

    spellings: defaultdict[tuple[int, ...], float] = defaultdict(float)
    for prefix, endings in beam.items():
        spellings[prefix[1:-1] if prefix[-1] == space else prefix[1:]] += sum(endings)
    return {spelling: math.log(p) + log_scale for spelling, p in spellings.items()}


def best_path(scores: np.ndarray, spelling: Sequence[int], blank: int) -> list[int]:
    """Viterbi: the likeliest path that spells exactly this. There must be frames enough for one."""
    states = np.full(2 * len(spelling) + 1, blank)
    states[1::2] = spelling
    skip_cost = np.where(states[2:] != states[:-2], 0, NEVER)  # a blank can be skipped between different letters
    ways = np.full((3, len(states)), NEVER)
    total = np.where(np.arange(len(states)) == 0, 0, NEVER)
    came = []
    for frame in scores:
        ways[0], ways[1, 1:], ways[2, 2:] = total, total[:-1], total[:-2] + skip_cost
        came.append(ways.argmax(axis=0))
        total = ways.max(axis=0) + frame[states]
    state = len(states) - 1 - int(len(states) > 1 and total[-2] > total[-1])
    path = []
    for step in reversed(came):
        path.append(int(states[state]))
        state -= step[state]
    return path[::-1]
