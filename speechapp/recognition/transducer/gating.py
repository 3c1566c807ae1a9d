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
POSSIBLE = 0.0  # a window with no such frame is not encoded, and a word with none near it is dropped
SURE = 3.0  # speech, even if the transducer says nothing
NEAR = 4  # frames
EARLY = 9  # frames; the first word after a silence may be placed so long before its sound
SURE_WORD = 0.8  # with no sure frame near it, a word needs this probability


def load_gate(network: Parakeet) -> FrameGate | None:
    """A gate knows one encoder's states. A model with any other has none."""
    gate = FrameGate.load(asset_path("gate-parakeet.safetensors"))
    return gate if gate.fingerprint == network.fingerprint else None


@dataclass(frozen=True)
class SpeechFrames:
    odds: np.ndarray  # for each frame. A model with no gate has POSSIBLE throughout
    frame_samples: int
    drops_words: bool

    def any_from(self, start: int) -> bool:
        return not self.drops_words or bool((self.odds[start // self.frame_samples :] >= POSSIBLE).any())

    def supports(self, word: HeardWord) -> bool:
        first, stop = word.start // self.frame_samples, word.end // self.frame_samples
        odds = self.odds[max(0, first - NEAR) : stop + EARLY].max()
        return not self.drops_words or odds >= (POSSIBLE if word.probability >= SURE_WORD else SURE)

    def trimmed(self, word: HeardWord) -> HeardWord:
        """Without the quiet at its ends. Beside a pause, a token may come early, and its duration run on."""
        first, stop = word.start // self.frame_samples, word.end // self.frame_samples
        spoken = first + np.flatnonzero(self.odds[first:stop] >= POSSIBLE)
        if not len(spoken):  # the token came just before its sound, or just after
            return replace(word, end=min(word.end, word.start + self.frame_samples))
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
            sure = first + np.flatnonzero(self.odds[first : max(first, stop)] >= SURE)
            if len(sure) * frame >= least:
                found.append(range(max(start, left, int(sure[0] - NEAR) * frame), right))
        return found
