"""What the gate's verdict on each frame is used for. Positions are samples from the start of the window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from speechapp.engine.parakeet.gate import FrameGate
from speechapp.engine.parakeet.network import Parakeet
from speechapp.recognition.windows import Window
from speechapp.storage import asset_path
from speechapp.text.words import HeardWord

# Log-odds. training/gate/parakeet.py shows how much of each kind of sound passes them.
POSSIBLE_SPEECH = 0.0  # a window with no such frame is not encoded, and a word with none near it is dropped
SURE_SPEECH = 3.0  # speech, even if the transducer says nothing
LATE, EARLY = 4, 9  # frames by which a word may be placed after its sound, or before it
# A word with less probability than this must have sure speech in it or after it: at the end of a window the model
# makes up the start of the next phrase. On 23 minutes of training audio, that takes 0.15 off WER with short context.
MIN_PROBABILITY = 0.95


def load_gate(network: Parakeet) -> FrameGate | None:
    """A gate knows one encoder's states. A model with any other has none."""
    gate = FrameGate.load(asset_path("gate-parakeet.safetensors"))
    return gate if gate.fingerprint == network.fingerprint else None


@dataclass(frozen=True)
class SpeechFrames:
    odds: np.ndarray  # for each frame. A model with no gate has POSSIBLE_SPEECH throughout
    frame_samples: int
    drops_words: bool

    def any_from(self, start: int) -> bool:
        return not self.drops_words or bool((self.odds[start // self.frame_samples :] >= POSSIBLE_SPEECH).any())

    def supports(self, word: HeardWord) -> bool:
        first, stop = word.start // self.frame_samples, word.end // self.frame_samples
        is_likely = word.probability >= MIN_PROBABILITY
        since, needed = (max(0, first - LATE), POSSIBLE_SPEECH) if is_likely else (first + 1, SURE_SPEECH)
        return not self.drops_words or bool((self.odds[since : stop + EARLY] >= needed).any())

    def trimmed(self, word: HeardWord) -> HeardWord:
        """Without the quiet at its ends. Beside a pause, a token may come early, and its duration run on."""
        first, stop = word.start // self.frame_samples, word.end // self.frame_samples
        spoken = first + np.flatnonzero(self.odds[first:stop] >= POSSIBLE_SPEECH)
        if not len(spoken):  # the token came just after its sound, or before it
            coming = stop + np.flatnonzero(self.odds[stop : stop + EARLY] >= POSSIBLE_SPEECH)
            is_early = len(coming) and not (self.odds[max(0, first - LATE) : first] >= POSSIBLE_SPEECH).any()
            start = max(word.start, int(coming[0] - 1) * self.frame_samples) if is_early else word.start
            return replace(word, start=start, end=start + self.frame_samples)
        start, end = int(spoken[0]) * self.frame_samples, int(spoken[-1] + 2) * self.frame_samples
        return replace(word, start=max(word.start, start), end=min(word.end, end))

    def gaps(self, words: Sequence[HeardWord], window: Window, least: int) -> list[range]:
        """The gaps between words that hold at least so many samples of sure speech, in the window's own audio."""
        frame, start, found = self.frame_samples, window.first, []
        edges = [start, *(edge for word in words for edge in (word.start, word.end)), len(self.odds) * frame]
        for left, right in zip(edges[::2], edges[1::2], strict=True):
            # What lies right beside a word may be its own sound.
            first, stop = (
                max(start, left) // frame + (2 if left > 0 else 0),
                min(right // frame - 2, window.stop // frame),
            )
            sure = first + np.flatnonzero(self.odds[first : max(first, stop)] >= SURE_SPEECH)
            if len(sure) * frame >= least:
                found.append(range(max(start, left, int(sure[0] - LATE) * frame), right))
        return found
