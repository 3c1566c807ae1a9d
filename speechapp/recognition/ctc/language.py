"""Whether speech is not English, for the checkpoints that know nothing else. They spell it as unsure non-words."""

from collections.abc import Sequence

import numpy as np

from speechapp.recognition.ctc.decoding import Encoded
from speechapp.recognition.ctc.lexicon import load_lexicon
from speechapp.recognition.ctc.paths import Alphabet, PathWord, greedy_words, log_softmax
from speechapp.recognition.stretches import FRAME_SAMPLES, evidence
from speechapp.text.words import HeardWord

# By the encoder's fingerprint: a weight for each of `measures`, and a bias. training/language/wav2vec2.py fits them.
# Only `large` has any: `base` misspells too much English to be judged so.
WEIGHTS = {"7d7ea16251d981e6": (-1.73, -2.37, 2.02, -8.61)}
LONG_WORD = 5  # letters. A higher mean is no more foreign, or a list of technical terms would be


def measures(words: Sequence[PathWord]) -> np.ndarray:
    """How sure the model is and how likely the text is as English, in nats a letter; the letters in a word; and 1.

    An accent makes the first two look foreign, but it leaves the words as short as English ones are.
    """
    letters = np.concatenate([word.letter_probabilities for word in words])
    as_english = sum(load_lexicon().score((), [word.text for word in words])) / (len(letters) + len(words))
    return np.array([-np.log(1.001 - letters).mean(), as_english, min(len(letters) / len(words), LONG_WORD), 1])


def foreign_odds(
    weights: Sequence[float], alphabet: Alphabet, frame_samples: int, encoded: Encoded, _: Sequence[HeardWord]
) -> list[tuple[slice, float]]:
    """All of a short window is one stretch. Its words are read afresh, since the search makes them English."""
    if encoded.logits is None or not (words := greedy_words(log_softmax(encoded.logits), alphabet)):
        return []
    frames = slice(words[0].first * frame_samples // FRAME_SAMPLES, -(-words[-1].stop * frame_samples // FRAME_SAMPLES))
    letters = sum(len(word.text) for word in words)  # there is about one to a frame
    return [(frames, float(measures(words) @ weights) * evidence(letters))]
