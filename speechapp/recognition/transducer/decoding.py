"""Hears one window with Parakeet: its context first, then a second look at any speech that got no words."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.parakeet.network import Parakeet
from speechapp.engine.scheduler import Turn
from speechapp.recognition.speech_model import Overlap, Window, WindowResult, WindowSizes
from speechapp.recognition.transducer.biasing import HintBiaser
from speechapp.recognition.transducer.gating import SpeechFrames
from speechapp.recognition.transducer.seams import Context, after_context, is_repeat, start_of, words_before_cut
from speechapp.recognition.transducer.search import greedy_tokens
from speechapp.recognition.transducer.vocabulary import Vocabulary, shifted
from speechapp.text.words import HeardWord


def seconds(count: float) -> int:
    return round(count * SAMPLE_RATE)


@dataclass(frozen=True)
class Reach:
    """How much a window holds. `--context` chooses."""

    sizes: WindowSizes
    context: int  # of earlier speech, at most
    filled: int  # a window shorter than this takes more context, as the last of a file does


WHEN_FULL, AT_PAUSE = Overlap(seconds(1.2), 0), Overlap(seconds(0.2), 0)  # the context is the history's to keep
PARTIAL = seconds(3)
REACHES = {
    "short": Reach(WindowSizes(seconds(12), WHEN_FULL, AT_PAUSE, partial=PARTIAL), seconds(4), filled=seconds(6)),
    "long": Reach(
        WindowSizes(seconds(25.5), WHEN_FULL, AT_PAUSE, shortest=seconds(18), long_pause=seconds(3), partial=PARTIAL),
        context=seconds(4),
        filled=seconds(12),
    ),
}
PARTIAL_CONTEXT = seconds(1.5)
HISTORY = seconds(12)  # of speech that is kept for context
LONGEST = seconds(30)  # with the context
LATENESS = seconds(0.04)  # of a token, after its sound
# So much sure speech with no word near it is decoded again; encoded again; or, in a window with no words, the same.
SKIPPED, SKIPPED_FOR_SURE, SKIPPED_ALONE = seconds(0.4), seconds(1.0), seconds(0.16)
BABBLE_WORDS, BABBLE_SPAN = 5, seconds(0.2)  # no one starts so many words in so short a time
HISS, HISS_LEAD = 0.005, seconds(0.4)  # its level is against the range of the samples


@dataclass(frozen=True)
class Encoded:
    frames: Frames
    speech: SpeechFrames


@dataclass(frozen=True)
class TransducerDecoder:
    """Its history is a `Context`."""

    network: Parakeet
    encode: Callable[[np.ndarray, int, Workspace], Encoded | None]  # None if there is no speech from that sample on
    vocabulary: Vocabulary
    hints: HintBiaser | None
    language: str | None
    reach: Reach
    punctuator: None = None

    @property
    def sizes(self) -> WindowSizes:
        return self.reach.sizes

    def hear(self, window: Window, turn: Turn, quickly: bool = False) -> WindowResult:
        """`quickly` takes less context, and tries less hard."""
        new, history = window.samples[window.kept_from - window.start :], Context(*window.history)
        context = history.last(PARTIAL_CONTEXT if quickly else max(self.reach.context, self.reach.filled - len(new)))
        words, speech = self._listen(context, new, turn.workspace, quickly)
        if speech:
            words = self._fill_gaps(words, speech, self._second_looks(history, context, new, turn.workspace, quickly))

        limit = max(0, len(new) - window.overlap.margin - window.overlap.context)
        count = words_before_cut(words, limit) if window.overlap == WHEN_FULL else len(words)
        words, later = words[:count], words[count:]
        cut = start_of([*words, *later], count) if later else max([limit, *(word.end for word in words)])
        cut = min(max(cut, 1), len(new)) if words else min(limit, max(cut, limit - WHEN_FULL.margin))
        if words:
            history = history.followed_by(new[:cut], words, tuple(word.text for word in later[:2])).last(HISTORY)

        start = window.kept_from
        placed, guesses = (
            tuple(shifted(word, start) for word in within(*part)) for part in ((words, 0, cut), (later, cut, len(new)))
        )
        return WindowResult(placed, start + cut, start + cut, bool(later), tuple(history), guesses)

    def _listen(
        self, context: Context, new: np.ndarray, work: Workspace, quickly: bool, hiss: bool = False
    ) -> tuple[list[HeardWord], SpeechFrames | None]:
        """The words in the new audio, and where it has speech, both timed from its start."""
        samples, lead = np.concatenate([context.samples, new]), HISS_LEAD * hiss
        seam = lead + len(context.samples)
        if not (encoded := self.encode(in_hiss(samples, lead) if hiss else samples, seam, work)):
            return [], None
        bias = self.vocabulary.bias(self.language, context.earlier)
        words = after_context([shifted(word, -lead) for word in self._read(encoded, 0, bias, work, quickly)], context)
        words = [shifted(word, lead) for word in words]
        # After a sentence's end, the decoder may stay silent through the next. One that starts afresh there does not.
        for gap in [] if quickly else encoded.speech.unexplained(words, seam, SKIPPED):
            words = filled(words, gap, self._read(encoded, gap.start, bias, work, quickly, gap.stop))
        return [shifted(word, -seam) for word in words], encoded.speech.after(seam, len(new))

    def _second_looks(
        self, history: Context, context: Context, new: np.ndarray, work: Workspace, quickly: bool
    ) -> Iterator[Callable[[range], list[HeardWord]]]:
        """Other ways to hear a gap.

        The encoder itself can go deaf to a whole window, above all to a short one that starts in the middle of a
        phrase. Each of these cures about half of such windows.
        """

        def alone(gap: range) -> list[HeardWord]:
            words, _ = self._listen(Context(earlier=history.earlier), new[gap.start : gap.stop], work, quickly, True)
            return [shifted(word, gap.start) for word in words]

        longer = history.last(min(self.reach.context if quickly else HISTORY, LONGEST - len(new)))
        if len(longer.audio) > len(context.audio):
            yield lambda gap: self._listen(longer, new, work, quickly)[0]
        yield alone
        if context.audio and not quickly:
            yield lambda gap: self._listen(context, new, work, quickly, hiss=True)[0]

    def _fill_gaps(
        self, words: list[HeardWord], speech: SpeechFrames, looks: Iterator[Callable[[range], list[HeardWord]]]
    ) -> list[HeardWord]:
        for look in looks:
            if not (gaps := speech.unexplained(words, 0, SKIPPED_FOR_SURE if words else SKIPPED_ALONE)):
                break
            longest = max(gaps, key=len)
            words = filled(words, longest, look(longest))
        return words

    def _read(
        self, encoded: Encoded, start: int, bias: np.ndarray, work: Workspace, quickly: bool, stop: int | None = None
    ) -> list[HeardWord]:
        """The words between two samples, by a decoder that starts afresh."""
        frame = self.network.frame_samples
        frames = encoded.frames[: stop and -(-stop // frame)]
        groups = self.vocabulary.group(greedy_tokens(self.network.transducer, frames, work, bias, start // frame))
        words = [self.vocabulary.word(group) for group in groups]
        if self.hints:
            words = self.hints.apply(words, groups, frames, work, exact=quickly)
        return [encoded.speech.trimmed(word) for word in without_babble(words) if encoded.speech.supports(word)]


def without_babble(words: Sequence[HeardWord]) -> list[HeardWord]:
    """With nothing to go by, the decoder may stay on a frame and recite a stock phrase, over and over."""
    babble: set[int] = set()
    for index, (first, last) in enumerate(zip(words, words[BABBLE_WORDS - 1 :], strict=False)):
        if last.start - first.start < BABBLE_SPAN:
            babble.update(range(index, index + BABBLE_WORDS))
    return [word for index, word in enumerate(words) if index not in babble]


def in_hiss(samples: np.ndarray, lead: int) -> np.ndarray:
    """With faint noise under it, before it and after it. The noise is the same every time."""
    padded = np.pad(samples, (lead, lead // 2))
    return padded + np.random.default_rng(0).standard_normal(len(padded), np.float32) * (HISS * np.ptp(samples))


def filled(words: Sequence[HeardWord], gap: range, found: Sequence[HeardWord]) -> list[HeardWord]:
    """With those of the `found` words that lie in the gap, and are not just its neighbours again."""
    before, after = ([word for word in words if (word.start < gap.start) == side] for side in (True, False))
    inside = [word for word in found if (word.start + word.end) // 2 in gap]
    if inside and before and is_repeat(before[-1], inside[0]):
        del inside[0]
    if inside and after and is_repeat(inside[-1], after[0]):
        del inside[-1]
    return [word if i == 0 else replace(word, mark_before=None) for i, word in enumerate([*before, *inside, *after])]


def within(words: Sequence[HeardWord], start: int, stop: int) -> Iterator[HeardWord]:
    """At their true times: in order, never overlapping, and inside the audio that was new."""
    for word, following in zip(words, [*(word.start - LATENESS for word in words[1:]), stop], strict=False):
        start = min(max(start, word.start - LATENESS), stop - 1)
        end = max(start + 1, min(word.end - LATENESS, following, stop))
        yield replace(word, start=start, end=end)
        start = end
