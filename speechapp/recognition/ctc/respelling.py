"""What the encoder's spelling may stand for.

It learnt from old books read aloud. No one in them says "um" or "okay", so it spells those by ear, and it writes
"to day" as they did. It is often sure of such letters, so no beam would find the right ones. A respelling is only an
offer, at a cost: the search takes it where the words around make that worth while.

Word errors in the 952 words of one training interview, with `large`, when each rule is taken out:

    nothing                     146      "okay" by ear             154      joining two halves      146
    fillers                     150      "yeah" by ear             148      joining an acronym      146
    their rare spellings        147      their rare spellings      147      the weight of silence   145
    NO_FILLER                   147

The last column earns nothing there. It is kept for the tests' cases: "to morrow", "b b c", and "a" before a pause.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from speechapp.recognition.ctc.lexicon import Lexicon
from speechapp.recognition.ctc.paths import LONGEST_HOLE, PathWord
from speechapp.text.number_grammar import CARDINALS

MOST_PARTS = 5  # heard words in one respelling: "n a a c p"
MOST_READINGS = 16  # that go on past each word of a spelling
# Empty frames beyond these say no more about a word. Few before it count, since any sentence may start with "a" or "I".
SILENCE_BEFORE, SILENCE_AFTER = 10, 25
MIN_JOIN_GAIN = 3.0  # how much likelier than its two halves a word must be to be offered for them, in nats


@dataclass(frozen=True)
class Costs:
    """Natural logarithms, like the search's weights. training/tune_search.py picks these."""

    filler: float = 6.0  # for one of its usual spellings
    rare_filler: float = 9.0  # for a rare one
    silence: float = 0.14  # taken off a filler's cost for each empty frame around it
    by_ear: float = -1.0
    rarely_by_ear: float = 3.0
    joining: float = 1.0


COSTS = Costs()


@dataclass(frozen=True)
class SoundAlike:
    """A word, with patterns for how the encoder spells it. The rare spellings are mostly other words."""

    meant: str
    usual: re.Pattern[str]
    rare: re.Pattern[str]


FILLERS = (
    SoundAlike("uh", re.compile("a|ah+|e"), re.compile("i|o|ar")),
    SoundAlike("um", re.compile("[aei]?h?m"), re.compile("an|and|i'm")),
)
BY_EAR = (
    SoundAlike("okay", re.compile("o ?(c|c?k)(a|e|ay|ey|ai)?"), re.compile("o ?[ck]+[aeiy]+(me?|nt?|r)|oh [ck]")),
    SoundAlike("yeah", re.compile("yah|yeh"), re.compile("ya|ye|yea")),
)
# The second word of these is no filler, though a pause often follows it: "here I am", "at ten a m", "plan A", "j a".
NO_FILLER = re.compile(
    rf"i am|({'|'.join(CARDINALS)}) (a|am)|[b-hj-np-z] .|. [b-hj-np-z]"
    "|(an|letter|vitamin|hepatitis|plan|option|type|grade|class|group|section|part|appendix|room|gate) [aeim]"
)


@dataclass(frozen=True)
class Respelling:
    heard: tuple[str, ...]
    text: str
    cost: float = 0.0


class Respeller:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon, self._costs = lexicon, COSTS

    def readings(self, words: Sequence[str], fillers: Sequence[Respelling] = ()) -> list[tuple[Respelling, ...]]:
        """The ways to write these words, given those of their slot that may be fillers."""
        readings: list[list[tuple[Respelling, ...]]] = [[()], *([] for _ in words)]  # of the first so many words
        for start, word in enumerate(words):
            kept = sorted(readings[start], key=lambda reading: sum(part.cost for part in reading))[:MOST_READINGS]
            as_filler = (filler for filler in fillers if filler.heard == (word,))
            for offer in (Respelling((word,), word), *as_filler, *self._offers(words[start:])):
                readings[start + len(offer.heard)] += [(*reading, offer) for reading in kept]
        return readings[-1]

    def grouped(self, words: Sequence[PathWord]) -> list[PathWord]:
        """These words, with those that may be parts of one word made into one."""
        groups: list[list[PathWord]] = []
        offered_until = 0
        for index, word in enumerate(words):
            if index >= offered_until or word.first - words[index - 1].stop >= LONGEST_HOLE:
                groups.append([])
            groups[-1].append(word)
            offers = self._offers([later.text for later in words[index : index + MOST_PARTS]])
            offered_until = max([offered_until, *(index + len(offer.heard) for offer in offers)])
        return [_merged(group, " ".join(word.text for word in group)) for group in groups]

    def fillers(self, words: Sequence[PathWord], frames: int) -> Iterator[tuple[int, Respelling]]:
        """Those of a window's words that may be fillers, each after its first frame.

        A filler is a long sound with one or two letters, so it leaves many frames empty. An article leaves few.
        """
        costs = self._costs
        padded = [PathWord("", 0, 0, ()), *words, PathWord("", frames, frames, ())]
        for before, word, after in zip(padded, padded[1:], padded[2:], strict=False):
            is_spelled_out = len(word.text) == len(after.text) == 1 and after.text not in "aio"
            if is_spelled_out or NO_FILLER.fullmatch(f"{before.text} {word.text}"):
                continue
            silence = min(word.first - before.stop, SILENCE_BEFORE) + min(after.first - word.stop, SILENCE_AFTER)
            for meant, cost in _sound_alikes(word.text, FILLERS, costs.filler, costs.rare_filler):
                yield word.first, Respelling((word.text,), meant, cost - costs.silence * silence)

    def _offers(self, words: Sequence[str]) -> Iterator[Respelling]:
        """For the first of these words, alone or with those that follow it."""
        costs, lexicon = self._costs, self._lexicon
        for count in range(1, min(len(words), MOST_PARTS) + 1):
            heard = tuple(words[:count])
            joined = "".join(heard)
            if len(joined) == count > 1 and joined in lexicon.acronyms:
                yield Respelling(heard, joined)
            elif count == 2 and _is_one_word(heard, lexicon):
                yield Respelling(heard, joined, costs.joining)
            for meant, cost in _sound_alikes(" ".join(heard), BY_EAR, costs.by_ear, costs.rarely_by_ear):
                yield Respelling(heard, meant, cost)


def _sound_alikes(heard: str, table: Sequence[SoundAlike], usual: float, rare: float) -> Iterator[tuple[str, float]]:
    """What a spelling may mean, with the cost of a usual spelling or of a rare one."""
    for word in table:
        if word.usual.fullmatch(heard):
            yield word.meant, usual
        elif word.rare.fullmatch(heard):
            yield word.meant, rare


def _is_one_word(halves: Sequence[str], lexicon: Lexicon) -> bool:
    joined = "".join(halves)
    return joined in lexicon and sum(lexicon.score((), [joined])) > sum(lexicon.score((), halves)) + MIN_JOIN_GAIN


def respelled(words: Sequence[PathWord], reading: Sequence[Respelling]) -> list[PathWord]:
    """Timed words as a reading writes them. A path breaks a word at a long hole, and the pieces stay as they are."""
    result, left = [], list(words)
    for respelling in reading:
        letters, count = len("".join(respelling.heard)), 0
        while count < len(left) and letters >= len(left[count].text):
            letters, count = letters - len(left[count].text), count + 1
        parts, left = left[:count], left[count:]
        result += parts if respelling.heard == (respelling.text,) or not parts else [_merged(parts, respelling.text)]
    return result + left


def _merged(parts: Sequence[PathWord], text: str) -> PathWord:
    """The new letters were not heard one by one, so each is as sure as the least sure that was."""
    sure = min(probability for part in parts for probability in part.letter_probabilities)
    return PathWord(text, parts[0].first, parts[-1].stop, (sure,) * len(text))
