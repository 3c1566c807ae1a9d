"""When heard words become final, and the text stage that writes them. Every rule runs on the audio's clock."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from speechapp.audio import SAMPLE_RATE
from speechapp.engine.scheduler import Turn
from speechapp.languages.codes import ENGLISH
from speechapp.languages.identification import identify_in_context
from speechapp.languages.rules import is_filler
from speechapp.recognition.options import DecodingOptions
from speechapp.text.clean import drop_disfluencies
from speechapp.text.currency import drop_unspoken_currency
from speechapp.text.fillers import drop_fillers
from speechapp.text.hints import HintSpeller
from speechapp.text.numbers import may_be_in_number, write_numbers
from speechapp.text.replacements import Replacements
from speechapp.text.sentences import with_own_marks
from speechapp.text.verbatim import verbatim
from speechapp.text.words import COMMAS, HeardWord, StyledWord
from speechapp.transcript import Segment, Word

SHORT_PAUSE = round(0.5 * SAMPLE_RATE)  # closes a segment if its sentence is complete
LONG_PAUSE = round(1.2 * SAMPLE_RATE)  # closes it in any case
PAUSE_IN_NAME = 4 * SAMPLE_RATE  # except in the middle of what may be a row of the replacements
LONGEST_SEGMENT = 15 * SAMPLE_RATE
CONTEXT = 24  # words of earlier segments that are kept: a few more than a punctuator reads


class Punctuator(Protocol):
    """Gives capitals and marks to a model that writes none. `before` is the last few words, already styled."""

    @property
    def lookahead(self) -> int:
        """How many words must follow a word before its styling is decided, unless a pause comes first."""

    def punctuate(
        self, before: Sequence[StyledWord], words: Sequence[HeardWord], pause: int | None, turn: Turn
    ) -> list[StyledWord]:
        """A word for a word. The quiet after them lasts at least `pause`; None is the end."""

    def is_complete(self, words: Sequence[StyledWord], turn: Turn) -> bool:
        """Whether the sentence surely ends with these words, though the next has not been heard."""


@dataclass(frozen=True)
class SegmenterState:
    final: tuple[StyledWord, ...] = ()  # the last CONTEXT words that have been given out
    decided: tuple[StyledWord, ...] = ()  # styled for good, but their segment is still open
    waiting: tuple[HeardWord, ...] = ()  # for the words that follow them
    pause_judged: bool = False  # the short pause after the last word has been found not to end the sentence
    language: str | None = None  # of the last segment that had one


class Segmenter:
    """Turns one stream's words into segments."""

    def __init__(self, options: DecodingOptions, languages: Collection[str], punctuator: Punctuator | None) -> None:
        """`languages` are those that the model knows. With no `punctuator`, words keep their own marks."""
        self._options, self._languages = options, languages
        self._punctuator = None if options.verbatim else punctuator
        self._lookahead = self._punctuator.lookahead if self._punctuator else 1  # the next word may bring a better mark
        self._hints = HintSpeller(options.hints)
        self._replacements = Replacements(options.replacements)
        self.state = SegmenterState()

    @property
    def first_held(self) -> HeardWord | None:
        """The earliest word that is not final yet."""
        return next(iter([word.heard for word in self.state.decided] or self.state.waiting), None)

    def advance(self, words: Sequence[HeardWord], settled: int, turn: Turn) -> list[Segment]:
        """Take newly committed words. No later word will start before the sample `settled`."""
        if words:
            self.state = replace(self.state, waiting=(*self.state.waiting, *words), pause_judged=False)
        if not self.state.waiting or (not words and settled < self._next_deadline()):
            return []
        pause = max(0, settled - self.state.waiting[-1].end)
        is_in_name = self._may_span([*(word.heard for word in self.state.decided), *self.state.waiting], None)
        if pause >= (PAUSE_IN_NAME if is_in_name else LONG_PAUSE):
            return self._close_all(self._style(self.state.waiting, pause, turn))

        judge = pause >= SHORT_PAUSE and not self.state.pause_judged and not is_in_name
        if words or judge:
            styled = self._style(self.state.waiting, pause, turn)
            if judge and self._is_complete(styled, turn):
                return self._close_all(styled)
            self.state = replace(self.state, pause_judged=judge)
            self._decide(styled[: _ready(self.state.waiting, self._lookahead)])
        return self._close_due(settled)

    def flush(self, turn: Turn) -> list[Segment]:
        """Make the rest final, as at the end of a recording."""
        return self._close_all(self._style(self.state.waiting, None, turn)) if self.state.waiting else []

    def preview(self, words: Sequence[HeardWord], turn: Turn) -> Segment | None:
        """All that is not yet final, then these unsure words. Nothing is remembered."""
        undecided = (*self.state.waiting, *words)
        if not undecided:
            return None
        *styled, last = self._style(undecided, 0, turn)
        return self._segment([*self.state.decided, *styled, replace(last, mark="")])

    def _next_deadline(self) -> int:
        """Until this sample, time alone closes no segment."""
        state = self.state
        by_pause = state.waiting[-1].end + (LONG_PAUSE if state.pause_judged else SHORT_PAUSE)
        return min(by_pause, state.decided[0].heard.start + LONGEST_SEGMENT) if state.decided else by_pause

    def _style(self, words: Sequence[HeardWord], pause: int | None, turn: Turn) -> list[StyledWord]:
        before = (*self.state.final, *self.state.decided)
        if self._punctuator:
            return self._punctuator.punctuate(before, words, pause, turn)
        return with_own_marks(before, words, lambda some: self._forced_language(some) or self._language_of(some))

    def _is_complete(self, styled: Sequence[StyledWord], turn: Turn) -> bool:
        if self._punctuator:
            return self._punctuator.is_complete((*self.state.final, *self.state.decided, *styled), turn)
        return styled[-1].mark.strip() in ("?", "？", "؟")  # a model ends nearly every window with a full stop

    def _decide(self, styled: Sequence[StyledWord]) -> None:
        state = self.state
        self.state = replace(state, decided=(*state.decided, *styled), waiting=state.waiting[len(styled) :])

    def _close_all(self, styled: Sequence[StyledWord]) -> list[Segment]:
        self._decide(styled)
        return self._close_due(styled[-1].heard.end) + self._close(len(self.state.decided))

    def _close_due(self, now: int) -> list[Segment]:
        segments = []
        while count := _due(self.state, now, self._may_span):
            segments += self._close(count)
        return segments

    def _may_span(self, words: Sequence[HeardWord], following: HeardWord | None) -> bool:
        """Whether a row of the replacements may go on after these words. It is found only within one segment."""
        if not self._options.replacements:
            return False
        if following and is_filler(following.text):
            following = None
        texts = [word.spelling or word.text for word in words if not is_filler(word.text)]
        return self._replacements.may_span(texts, following.spelling or following.text if following else None)

    def _close(self, count: int) -> list[Segment]:
        """The first `count` decided words as a segment, unless nothing of them is written."""
        words, rest = self.state.decided[:count], self.state.decided[count:]
        segment = self._segment(words) if words else None
        language = (segment and segment.language) or self.state.language
        self.state = replace(self.state, final=(*self.state.final, *words)[-CONTEXT:], decided=rest, language=language)
        return [segment] if segment else []

    def _segment(self, words: Sequence[StyledWord]) -> Segment | None:
        language = self._language_of(words)
        written = self._write(words, self._forced_language(words) or language or ENGLISH)
        segments = [Segment(tuple(map(_timed, written)), language=language)] if written else []
        return next(iter(self._replacements.apply(segments) if self._options.replacements else segments), None)

    def _write(self, words: Sequence[StyledWord], language: str) -> list[StyledWord]:
        """A whole segment's last form, in which words may be joined or left out."""
        written = self._hints.spell(words, language)
        if language == ENGLISH:
            written = drop_unspoken_currency(self.state.final, written)
        if self._options.verbatim:
            return verbatim(written, language)
        written = drop_fillers(self.state.final, written, language)
        written = write_numbers(written) if language == ENGLISH else written
        return drop_disfluencies(written, language) if self._options.clean else written

    def _forced_language(self, words: Sequence[StyledWord]) -> str | None:
        """A model that states the spoken language writes in the one that it is told to, even where they differ."""
        if self._options.translate:
            return ENGLISH
        return self._options.language if any(word.heard.language for word in words) else None

    def _language_of(self, words: Sequence[StyledWord]) -> str | None:
        if stated := Counter(word.heard.language for word in words if word.heard.language):
            return stated.most_common(1)[0][0]
        text = " ".join(word.text + word.mark for word in words)
        return identify_in_context(text, self._languages, self.state.language, self._options.language)


def _ready(waiting: Sequence[HeardWord], lookahead: int) -> int:
    """How many of these words have their lookahead, or lie before a long pause."""
    before_pauses = [i for i in range(1, len(waiting)) if waiting[i].start - waiting[i - 1].end >= LONG_PAUSE]
    return max([0, len(waiting) - lookahead, *before_pauses])


def _due(state: SegmenterState, now: int, may_span: Callable[[Sequence[HeardWord], HeardWord | None], bool]) -> int:
    """How many decided words make the next segment, or 0 if it is still open."""
    words = state.decided
    if not words:
        return 0
    starts = [word.heard.start for word in words[1:]] + [state.waiting[0].start if state.waiting else now]
    pauses = [start - word.heard.end for word, start in zip(words, starts, strict=True)]
    deadline = words[0].heard.start + LONGEST_SEGMENT
    fitting = [i for i, word in enumerate(words) if i == 0 or word.heard.end <= deadline]
    heard = [*(word.heard for word in words), *state.waiting[:1]]

    def is_in_name(i: int) -> bool:
        return i + 1 < len(heard) and may_span(heard[: i + 1], heard[i + 1])

    for i in fitting:
        changes_language = i + 1 < len(heard) and heard[i].language != heard[i + 1].language
        if (words[i].ends_sentence or changes_language or pauses[i] >= LONG_PAUSE) and not is_in_name(i):
            return i + 1
    if now < deadline:
        return 0

    def merit(i: int) -> tuple[bool, bool, bool, bool, int, int]:
        in_number = any(may_be_in_number(word.heard) for word in words[max(0, i - 1) : i + 1])
        long_enough = words[i].heard.end >= deadline - LONGEST_SEGMENT // 2
        return not is_in_name(i), not in_number, long_enough, words[i].mark in COMMAS, pauses[i], i

    return max(fitting, key=merit) + 1


def _timed(word: StyledWord) -> Word:
    heard, space = word.heard, " " if word.heard.spaced else ""
    return Word(space + word.text + word.mark, heard.start / SAMPLE_RATE, heard.end / SAMPLE_RATE, heard.probability)
