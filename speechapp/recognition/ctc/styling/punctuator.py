"""Capitals and marks for heard words, as the decoder chooses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.decoder.bridge import Bridge
from speechapp.engine.decoder.checkpoint import read_bridge, read_decoder
from speechapp.engine.decoder.network import Decoder
from speechapp.engine.gpt2.checkpoint import read_sentence_end
from speechapp.engine.gpt2.network import SentenceEnd
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.scheduler import Turn
from speechapp.recognition.ctc.language_model import LanguageModel
from speechapp.recognition.ctc.lexicon import Lexicon, load_lexicon
from speechapp.recognition.ctc.styling.features import STATE_DEPTH, join_tokens, passage_cues, read_word
from speechapp.recognition.ctc.styling.spans import SPACE, Span, words_in_span
from speechapp.storage import asset_path
from speechapp.text.numbers import may_be_in_number
from speechapp.text.words import HeardWord, StyledWord

# A passage is what the bridge reads at once. Together these make the 60 words that it was trained on.
WORDS_BEFORE, WORDS_STYLED, WORDS_AFTER = 20, 34, 6
LOOKAHEAD = 3
COMPLETE = 0.8  # how sure the sentence-end head must be; less, and too many clauses before a comma are cut off


@dataclass(frozen=True)
class DecoderPunctuator:
    """It remembers nothing, so streams share one."""

    language: LanguageModel
    bridge: Bridge
    decoder: Decoder
    sentence_end: SentenceEnd
    lexicon: Lexicon
    lookahead: int = LOOKAHEAD

    @classmethod
    def load(cls, language: LanguageModel) -> "DecoderPunctuator":
        weights = asset_path("decoder.safetensors")
        head = read_sentence_end(asset_path("sentence_end.safetensors"))
        return cls(language, read_bridge(weights), read_decoder(weights), head, load_lexicon())

    def punctuate(
        self, before: Sequence[StyledWord], words: Sequence[HeardWord], pause: int | None, turn: Turn
    ) -> list[StyledWord]:
        styled, work = list(before), turn.workspace
        for first in range(0, len(words), WORDS_STYLED):
            passage = words[first : first + WORDS_STYLED + WORDS_AFTER]
            meanings = self._read(styled, passage, pause if first + len(passage) == len(words) else 0, work)
            left = passage[:WORDS_STYLED]
            while left:
                count = words_in_span([word.text for word in left])
                styled += self._style_span(left[:count], meanings[:count], _mark_before(styled, len(styled)), work)
                left, meanings = left[count:], meanings[count:]
        return styled[len(before) :]

    def is_complete(self, words: Sequence[StyledWord], turn: Turn) -> bool:
        """The decoder and the language model's head must agree, since neither has seen the next word."""
        if not words[-1].ends_sentence or may_be_in_number(words[-1].heard):
            return False
        *earlier, last = words[-WORDS_BEFORE:]
        texts = [*(word.text + word.mark for word in earlier), last.text]
        tokens, _ = join_tokens([self.language.tokenize(text) for text in texts])
        return self.sentence_end.probability(self.language.states(tokens, turn.workspace), turn.workspace) >= COMPLETE

    def _read(
        self, before: Sequence[StyledWord], words: Sequence[HeardWord], pause: int | None, work: Workspace
    ) -> np.ndarray:
        """The bridge's view of each of `words`."""
        first = max(0, len(before) - WORDS_BEFORE)
        passage = [*(word.heard for word in before[first:]), *words]
        readings = [read_word(word.text, self.language.tokenize) for word in passage]
        tokens, ends = join_tokens([reading.tokens for reading in readings])
        pauses = [*(later.start - word.end for word, later in pairwise(passage)), pause or 0]
        cues = passage_cues(
            word_cues=[reading.cues for reading in readings],
            probabilities=[word.probability for word in passage],
            pauses=np.divide(pauses, SAMPLE_RATE),
            marks_before=[_mark_before(before, i) for i in range(first, len(before) + 1)],
            flushed=pause is None,
        )
        states = self.language.states(tokens, work, STATE_DEPTH)[ends]
        return self.bridge.read_words(states, cues, work)[-len(words) :]

    def _style_span(
        self, words: Sequence[HeardWord], meanings: np.ndarray, mark_before: str, work: Workspace
    ) -> list[StyledWord]:
        texts = [word.text for word in words]
        span = Span.of(texts, [word.letter_probabilities for word in words], mark_before)
        source = self.bridge.spread(meanings, span.words, span.source == SPACE, span.source, span.probabilities)
        capitals = [self.lexicon.acronym_letters(text) for text in texts]
        choices = span.decode(partial(self.decoder.logits, source=source, work=work), capitals)
        return [StyledWord(word, *read) for word, read in zip(words, span.read(choices, texts), strict=True)]


def _mark_before(words: Sequence[StyledWord], index: int) -> str:
    """A stream starts as a sentence does."""
    return words[index - 1].mark if index else "."
