"""Hears windows with Whisper, and hears a part of one again where the decoder looped, ran out or skipped speech."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.kernels.workspace import Frames, Workspace
from speechapp.engine.scheduler import Turn
from speechapp.engine.whisper.gate import FRAME_SAMPLES
from speechapp.engine.whisper.network import Whisper
from speechapp.languages.codes import ENGLISH
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.stretches import runs
from speechapp.recognition.whisper.alignment import token_starts
from speechapp.recognition.whisper.chinese import in_one_script
from speechapp.recognition.whisper.excerpts import ENCODER_FRAMES, Excerpt, frames_of
from speechapp.recognition.whisper.hints import with_hints
from speechapp.recognition.whisper.identification import Identifier, languages_differ
from speechapp.recognition.whisper.search import Batch, Hypothesis, RunsAhead, loop_period
from speechapp.recognition.whisper.vocabulary import Vocabulary
from speechapp.text.hints import HintMatcher
from speechapp.text.words import HeardWord

WINDOWS_AT_ONCE = 8  # each takes up to 35 MB of keys and values with whisper-small, and 160 MB with large-v3
MOST_RETRIES = 3  # a part of a part of a part
MIN_TO_HALVE = 12  # frames of sure speech
# In frames of clear speech. Asked to hear anything less again, Whisper answers "Thank you".
MIN_SKIPPED = 25  # within one word's time. Hesitations, which Whisper leaves out, are shorter
MIN_SKIPPED_AT_END = 14
MIN_SKIPPED_IF_LONG, LONG_WORD = 12, 30  # as a short sentence makes the word beside it last, with its pauses
# A gap may hold only a laugh, so the words that fill it need this mean probability. In a language that Whisper knows
# little of, all words are unsure, so this share of the others' will do. On Common Voice sentences in eight languages,
# that and MIN_SKIPPED_IF_LONG take whisper-base's character errors from 30.4% to 28.5%.
MIN_RETRY_PROBABILITY, MIN_RETRY_SHARE = 0.5, 0.6
CROWDED_WORDS, CROWDED_SPAN = 5, round(0.16 * SAMPLE_RATE)  # no one starts so many words in so short a time
MIN_REPEATED_WORDS = 4  # fewer are a stammer
USUAL_PEAKS = (0.03, 2.0)


@dataclass(frozen=True)
class Encoded:
    excerpt: Excerpt
    states: Frames

    @classmethod
    def of(cls, excerpt: Excerpt, network: Whisper, work: Workspace) -> Self:
        samples = excerpt.audio.ravel()
        if (peak := np.abs(samples).max()) > 0 and not USUAL_PEAKS[0] <= peak <= USUAL_PEAKS[1]:
            samples = samples / peak / 2
        return cls(excerpt, network.encode(samples, work))


class WhisperSession:
    """Its state is the language that was spoken last."""

    punctuator = None

    def __init__(
        self, network: Whisper, vocabulary: Vocabulary, options: DecodingOptions, language: str | Identifier
    ) -> None:
        """`language` is the only one that the model knows, or else what tells them apart."""
        self._network, self._vocabulary, self._options = network, vocabulary, options
        self._language = language if isinstance(language, str) else options.language
        self._identifier = None if isinstance(language, str) else language
        self._hints = HintMatcher(options.hints) if options.hints else None
        self.state: tuple[str | None] = (None,)

    def decode(self, windows: Sequence[Encoded | None], turn: Turn, draft: bool = False) -> list[list[HeardWord]]:
        spoken = [window for window in windows if window]
        heard, language = self._hear_in_batches(spoken, self.state[0], turn, MOST_RETRIES * (not draft), whole=draft)
        if not draft:
            self.state = (language,)
        return [heard.pop(0) if window else [] for window in windows]

    def _hear_in_batches(
        self, windows: Sequence[Encoded], language: str | None, turn: Turn, retries: int, whole: bool
    ) -> tuple[list[list[HeardWord]], str | None]:
        """As `_hear`. A batch whose keys and values do not fit in memory is halved."""
        decoder = self._network.decoder
        size = decoder.windows_at_once() if len(windows) > 1 and isinstance(decoder, RunsAhead) else WINDOWS_AT_ONCE
        heard: list[list[HeardWord]] = []
        while batch := windows[len(heard) : len(heard) + size]:
            try:
                words, language = self._hear(batch, language, turn, retries, whole)
                heard += words
            except MemoryError:
                if not (size := len(batch) // 2):
                    raise
        return heard, language

    def _hear(
        self, windows: Sequence[Encoded], language: str | None, turn: Turn, retries: int, whole: bool
    ) -> tuple[list[list[HeardWord]], str | None]:
        """Each window's words, and the last language. `language` was spoken before them."""
        batch, identifier = Batch(self._network, [each.states for each in windows], turn.workspace), self._identifier
        scores = identifier.scores([each.excerpt for each in windows], batch) if identifier else None
        heard, spoken, hypotheses = {}, {}, {}
        for index, window in enumerate(windows):
            if identifier and scores is not None and not self._language:
                is_doubted = retries and not whole and identifier.may_be_mixed(scores[index], window.excerpt)
                if is_doubted and (halves := self._halves_in_two_languages(window.excerpt, identifier, turn)):
                    (first, second), language = self._hear(halves, language, turn, retries - 1, whole)
                    heard[index] = first + second
                    continue
                candidates = identifier.candidates(scores[index], language)
                # For what may be a noise, the likeliest of several texts would pass for a word.
                if retries and len(candidates) > 1 and not window.excerpt.is_brief:
                    language = self._likeliest_with_its_text(candidates, batch, index, window.excerpt)
                else:
                    language = next(iter(candidates))
            spoken[index] = self._language or language or ENGLISH
            hypotheses[index] = Hypothesis(index, self._prompt(spoken[index]), ENCODER_FRAMES * len(window.excerpt))
        batch.search(list(hypotheses.values()))
        drafts = {index: self._words(each, batch, spoken[index]) for index, each in hypotheses.items()}
        del batch  # before any retry makes another
        for index, words in drafts.items():
            heard[index] = self._mended(words, hypotheses[index], windows[index].excerpt, spoken[index], turn, retries)
            if self._language and identifier and scores is not None:
                label = identifier.spoken(scores[index], self._language)
                heard[index] = [replace(word, language=label) for word in heard[index]]
        return [heard[index] for index in range(len(windows))], language

    def _likeliest_with_its_text(self, candidates: dict[str, float], batch: Batch, index: int, excerpt: Excerpt) -> str:
        """On a few seconds Whisper leans to English, and would then translate."""

        def joint_score(language: str) -> float:
            batch.search([trial := Hypothesis(index, self._prompt(language), ENCODER_FRAMES * len(excerpt))])
            return candidates[language] + sum(trial.log_probabilities) if trial.is_finished else -math.inf

        return max(candidates, key=joint_score)

    def _halves_in_two_languages(self, excerpt: Excerpt, identifier: Identifier, turn: Turn) -> list[Encoded]:
        """Or none. Given two languages at once, Whisper leaves one out or translates it."""
        halves = self._encoded(excerpt.halves_at_a_pause(), turn)
        batch = Batch(self._network, [each.states for each in halves], turn.workspace)
        return halves if languages_differ(identifier.scores([each.excerpt for each in halves], batch)) else []

    def _encoded(self, parts: Sequence[Excerpt], turn: Turn) -> list[Encoded]:
        return turn.map(lambda part, work: Encoded.of(part, self._network, work), parts)

    def _prompt(self, language: str) -> list[int]:
        tokens = self._network.tokens
        task = tokens.translate if self._options.translate and language != ENGLISH else tokens.transcribe
        return [tokens.start, *((tokens.languages[language], task) if tokens.languages else ()), tokens.no_timestamps]

    def _words(self, hypothesis: Hypothesis, batch: Batch, language: str) -> list[HeardWord]:
        """Timed from the excerpt's start. Of a loop, only the first round is kept."""
        tokens = hypothesis.tokens
        if period := loop_period(tokens):
            while len(tokens) > period and tokens[-1] == tokens[-1 - period]:
                tokens = tokens[:-1]
        starts = token_starts(np.stack(hypothesis.attention[: len(tokens) + 1]))
        starts.append(hypothesis.frames * FRAME_SAMPLES // ENCODER_FRAMES)
        spelt, words = self._vocabulary.words(tokens), []
        for word in spelt:
            letters = (math.exp(np.mean(hypothesis.log_probabilities[word.first : word.stop])),) * len(word.text)
            times = starts[word.first], starts[word.stop]
            words.append(HeardWord(word.text, *times, letters, mark=word.mark, language=language, spaced=word.spaced))
        if language in ("zh", "yue") and not self._options.translate:
            words = in_one_script(words, self._options.traditional or language == "yue")
        return with_hints(words, spelt, self._hints, hypothesis, batch, self._vocabulary) if self._hints else words

    def _mended(
        self, words: list[HeardWord], hypothesis: Hypothesis, excerpt: Excerpt, language: str, turn: Turn, retries: int
    ) -> list[HeardWord]:
        """The words as they are kept, timed from the window's start."""
        if words and excerpt.is_noise(words[0]):
            return []
        # A translation's words are not in the order of the speech, so their times prove nothing.
        is_timed = not self._options.translate or language == ENGLISH
        crowded = crowded_words(words) if is_timed else set()
        gaps = skipped_speech(words, excerpt) if is_timed and retries else []
        mostly_skipped = 2 * sum(excerpt.sure_frames(frames) for frames, _ in gaps) > excerpt.sure_frames()
        has_failed = not hypothesis.is_finished or mostly_skipped or len(crowded) > 2 * CROWDED_WORDS
        has_failed |= len(excerpt.stretches) > 1 and repeats_itself(words)
        if has_failed and retries and excerpt.sure_frames() >= MIN_TO_HALVE:
            return self._retry(excerpt.halves(), language, turn, retries - 1)

        kept = [
            [excerpt.placed(word)] if index not in crowded and (excerpt.supports(word) or not is_timed) else []
            for index, word in enumerate(words)
        ] + [[]]
        least = min(MIN_RETRY_PROBABILITY, MIN_RETRY_SHARE * sureness(words))
        for frames, index in gaps:
            found = self._retry([excerpt[frames]], language, turn, retries - 1)
            if len(found) > len(kept[index]) and sureness(found) >= least:
                kept[index] = found
        return [word for place in kept for word in place]

    def _retry(self, parts: Sequence[Excerpt], language: str, turn: Turn, retries: int) -> list[HeardWord]:
        """Encode these parts on their own, and hear them."""
        windows = self._encoded([part for part in parts if part.stretches or not part.gated], turn)
        heard, _ = self._hear_in_batches(windows, language, turn, retries, whole=True)
        return [word for words in heard for word in words]


def sureness(words: Sequence[HeardWord]) -> float:
    return float(np.mean([word.probability for word in words])) if words else 1.0


def repeats_itself(words: Sequence[HeardWord]) -> bool:
    """Whether a phrase comes three times in a row, or twice and little else. Whisper is poor at counting how often."""
    texts = np.array([word.text.casefold() for word in words])
    for period in range(1, len(texts) // 2 + 1):
        again = max((run.stop - run.start for run in runs(texts[period:] == texts[:-period])), default=0)
        if again >= max(2 * period, MIN_REPEATED_WORDS) or (again >= period and again + period > 0.8 * len(texts)):
            return True
    return False


def crowded_words(words: Sequence[HeardWord]) -> set[int]:
    """Those for which the alignment found no time, because no one said them."""
    return {
        index
        for first in range(len(words) + 1 - CROWDED_WORDS)
        if words[first + CROWDED_WORDS - 1].start - words[first].start < CROWDED_SPAN
        for index in range(first, first + CROWDED_WORDS)
        if words[index].end - words[index].start < CROWDED_SPAN / 2
    }


def skipped_speech(words: Sequence[HeardWord], excerpt: Excerpt) -> list[tuple[slice, int]]:
    """The frames of each word that lasts through too much speech, with its index; and the same after the last word."""
    edges = [0, *(word.start for word in words[1:]), *(word.end for word in words[-1:]), len(excerpt) * FRAME_SAMPLES]
    spans = [frames_of(*span) for span in pairwise(edges)]
    limits = [
        len(word.text) + (MIN_SKIPPED_IF_LONG if frames.stop - frames.start >= LONG_WORD else MIN_SKIPPED)
        for word, frames in zip(words, spans, strict=False)
    ] + [MIN_SKIPPED_AT_END]
    return [(frames, index) for index, frames in enumerate(spans) if excerpt.clear_frames(frames) >= limits[index]]
