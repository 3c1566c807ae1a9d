"""The word diarization error rate (WDER), and the true speakers of recognised words that it needs."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import jiwer
import numpy as np
from scipy.optimize import linear_sum_assignment

from speechapp.transcript import Segment, Word

REPLY_WORDS = 2  # at most, in a turn that counts as a short reply


class Truth(NamedTuple):
    speaker: str
    in_reply: bool = False


@dataclass
class Tally:
    """Of the words whose speaker is known, over several recordings."""

    words: int = 0
    wrong: int = 0
    reply_words: int = 0
    wrong_replies: int = 0
    recordings: int = 0
    right_counts: int = 0

    def add(self, labelled: Sequence[Segment], truth: Mapping[Word, Truth]) -> None:
        """The labels are paired one to one with the true speakers, in the way that suits them best."""
        said = [(truth[word], each.speaker) for each in labelled for word in each.words if word in truth]
        both = Counter((true.speaker, label) for true, label in said)
        speakers, labels = sorted({true.speaker for true, _ in said}), list({each.speaker: 0 for each in labelled})
        rows, columns = linear_sum_assignment([[both[who, label] for label in labels] for who in speakers], True)
        paired = {labels[column]: speakers[row] for row, column in zip(rows, columns, strict=True)}
        wrong = [true for true, label in said if paired.get(label) != true.speaker]
        self.words += len(said)
        self.wrong += len(wrong)
        self.reply_words += sum(true.in_reply for true, _ in said)
        self.wrong_replies += sum(true.in_reply for true in wrong)
        self.recordings += 1
        self.right_counts += len(speakers) == len(labels)

    @property
    def wder(self) -> float:
        return 100 * self.wrong / self.words

    @property
    def replies_right(self) -> float:
        return 100 - 100 * self.wrong_replies / max(1, self.reply_words)


@dataclass
class NameTally:
    """Words of remembered people, and of strangers."""

    known: int = 0
    named: int = 0
    misnamed: int = 0  # known, and given another's name
    strangers: int = 0
    named_strangers: int = 0

    def add(self, labelled: Iterable[Segment], truth: Mapping[Word, Truth], names: Sequence[str]) -> None:
        for speaker, label in ((truth[w].speaker, each.speaker) for each in labelled for w in each.words if w in truth):
            if speaker in names:
                self.known += 1
                self.named += label == speaker
                self.misnamed += label != speaker and label in names
            else:
                self.strangers += 1
                self.named_strangers += label in names

    def __str__(self) -> str:
        known = f"{self.named / self.known:.1%} of {self.known} named, {self.misnamed / self.known:.2%} misnamed"
        return f"{known}; {self.named_strangers / self.strangers:.2%} of strangers' {self.strangers}"


def truth_by_alignment(words: Sequence[Word], turns: Sequence[Mapping[str, str]]) -> dict[Word, Truth]:
    """For the words that line up with one in a reference of `speaker` and `text`."""
    said = [
        (_bare(word), Truth(turn["speaker"], len(turn["text"].split()) <= REPLY_WORDS))
        for turn in turns
        for word in turn["text"].split()
    ]
    texts = " ".join(word for word, _ in said), " ".join(_bare(word.word) for word in words)
    return {
        words[run.hyp_start_idx + place]: said[run.ref_start_idx + place][1]
        for run in jiwer.process_words(*texts).alignments[0]
        if run.type in ("equal", "substitute")
        for place in range(run.hyp_end_idx - run.hyp_start_idx)
    }


def _bare(word: str) -> str:
    return re.sub(r"\W", "", word.lower()).replace("okay", "ok") or "_"


def equal_error_rate(same: np.ndarray, different: np.ndarray) -> float:
    """In percent, from the scores of pairs of one voice and of two."""
    missed = np.arange(len(same)) / len(same)
    accepted = 1 - np.searchsorted(np.sort(different), np.sort(same)) / len(different)
    return float(100 * np.maximum(missed, accepted).min())
