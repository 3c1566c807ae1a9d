"""Cache what the engine's own language model makes of the training text, so that its int8 noise is learned too.

python -m training.styling.features DATA CACHE
"""

import argparse
import functools
import gc
import pickle
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speechapp.engine.kernels.workspace import Workspace
from speechapp.models.catalogue import LANGUAGE
from speechapp.models.loading import load_network
from speechapp.recognition.ctc.language_model import LanguageModel
from speechapp.recognition.ctc.styling.features import STATE_DEPTH, join_tokens, read_word
from speechapp.text.words import SENTENCE_ENDS
from training.styling.corpus import Labelled, Passage, mishear, read_passages

STEPS_PER_DEVIATION = 24  # states are cached as int8, which then reaches 5 standard deviations
HEAD_PASSAGES = 4000  # 100,000 words are enough for one linear layer


@dataclass(frozen=True)
class Features:
    """The arrays have a row for each word of each passage in turn. So has `states.npy`, which lies beside them."""

    passages: list[Passage]
    misheard: NDArray[np.bool_]
    word_cues: NDArray[np.float32]
    state_mean: NDArray[np.float32]
    state_scale: NDArray[np.float32]


def with_errors(passage: Passage, rng: random.Random) -> tuple[Passage, list[bool]]:
    """Audio is clean, fair or poor, and names are misheard most."""
    rate = rng.choice([0.0, 0.02, 0.03, 0.1])
    words, misheard = [], []
    for word, before in zip(passage.words, [passage.mark_before, *(word.mark for word in passage.words)], strict=False):
        is_name = word.text.istitle() and len(word.text) > 3 and before not in SENTENCE_ENDS
        misheard.append(len(word.text) > 1 and rng.random() < rate * (4 if is_name else 1))
        words.append(Labelled(mishear(word.text, rng), word.mark) if misheard[-1] else word)
    return Passage(words, passage.mark_before), misheard


def cache_for_decoder(
    passages: Sequence[Passage], language: LanguageModel, work: Workspace, cache: Path, rng: random.Random
) -> None:
    heard, misheard = zip(*(with_errors(passage, rng) for passage in passages), strict=True)
    reading = functools.cache(lambda text: read_word(text.lower(), language.tokenize))
    cues = np.array([reading(word.text).cues for passage in heard for word in passage.words], np.float32)

    def states(passage: Passage) -> NDArray[np.float32]:
        tokens, ends = join_tokens([reading(word.text).tokens for word in passage.words])
        return language.states(tokens, work, STATE_DEPTH)[ends]

    sample = np.concatenate([states(passage) for passage in heard[:1000]])
    mean, scale = sample.mean(0), 1 / sample.std(0)
    steps = (np.rint((states(passage) - mean) * scale * STEPS_PER_DEVIATION) for passage in heard)
    np.save(cache / "states.npy", np.concatenate([rows.clip(-127, 127).astype(np.int8) for rows in steps]))
    features = Features(list(heard), np.concatenate(misheard), cues, mean, scale)
    (cache / "features.pickle").write_bytes(pickle.dumps(vars(features)))


def cache_for_sentence_end(passages: Sequence[Passage], language: LanguageModel, work: Workspace, cache: Path) -> None:
    """The head reads styled text, up to a word but without that word's mark."""
    states = []
    for passage in passages:
        tokens, ends = join_tokens([language.tokenize(word.text + word.mark) for word in passage.words])
        before_marks = [end - bool(word.mark) for word, end in zip(passage.words, ends, strict=True)]
        states.append(language.states(tokens, work)[before_marks].astype(np.float16))
    marks = np.array([word.mark for passage in passages for word in passage.words])
    np.savez(cache / "sentence_end.npz", states=np.concatenate(states), marks=marks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds text/")
    parser.add_argument("cache", type=Path)
    parser.add_argument("--passages", type=int, help="use only so many")
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()

    gc.disable()  # it would walk millions of words, over and over
    rng = random.Random(0)
    args.cache.mkdir(parents=True, exist_ok=True)
    passages = read_passages(args.data, rng)[: args.passages]
    print(f"{len(passages):,} passages, {sum(len(passage.words) for passage in passages):,} words")
    language, work = LanguageModel(load_network(LANGUAGE)), Workspace(args.threads)
    cache_for_decoder(passages, language, work, args.cache, rng)
    cache_for_sentence_end(passages[:HEAD_PASSAGES], language, work, args.cache)


if __name__ == "__main__":
    main()
