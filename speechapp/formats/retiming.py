"""Times for a corrected text, with no audio: untouched words keep theirs, and new ones share what is left."""

import bisect
import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from speechapp.formats.markup import running_text, word_times
from speechapp.spacing import space_between, split_words
from speechapp.transcript import Segment, Subtitle, Word

WORD_SECONDS = 0.3  # the most that an inserted word takes of a pause
SURE = 1.0  # the probability of a word that the user wrote


def with_text(segments: Sequence[Segment], index: int, text: str) -> Segment:
    """One of the segments, corrected. New words at its ends may use the pauses between it and its neighbours."""
    segment = segments[index]
    earliest = max((word.end for each in segments[max(index - 1, 0) : index] for word in each.words), default=0.0)
    latest = min((word.start for each in segments[index + 1 : index + 2] for word in each.words), default=math.inf)
    if segment.subtitle:
        earliest, latest = segment.subtitle.start, segment.subtitle.end
    return replace(segment, words=_retimed(segment.words, text, earliest, latest))


def _retimed(words: Sequence[Word], text: str, earliest: float, latest: float) -> tuple[Word, ...]:
    if "".join(text.split()) == "".join("".join(word.word.split()) for word in words):
        return _respaced(words, text)
    old, new = whole_words(words), tokens(text)
    matcher = SequenceMatcher(None, [_key(word.word) for word in old], list(map(_key, new)), autojunk=False)
    timed: list[Word] = []
    for change, first, last, new_first, new_last in matcher.get_opcodes():
        written = new[new_first:new_last]
        if change == "equal":
            timed += (replace(word, word=token) for word, token in zip(old[first:last], written, strict=True))
        elif change == "replace" and len(written) == last - first:
            timed += (
                Word(token, word.start, word.end, SURE) for word, token in zip(old[first:last], written, strict=True)
            )
        elif change == "replace":
            timed += spread(written, old[first].start, max(word.end for word in old[first:last]))
        elif change == "insert":
            timed += spread(written, *_room(old, first, WORD_SECONDS * len(written), earliest, latest))
    return tuple(timed)


def tokens(text: str) -> list[str]:
    """The text's words, each with the white space before it, as `Word.word` has it."""
    return split_words(text if text[:1].isspace() else space_between(text[:1], text[:1]) + text)


def cue_segments(cue: Subtitle, voices: Sequence[tuple[str | None, str]]) -> Iterator[Segment]:
    """A segment for each speaker's markup. Words share the cue's time by their length, between any times of its own."""
    texts = [tokens(running_text(markup)) for _, markup in voices]
    flat = list(itertools.chain(*texts))
    offsets = [0, *itertools.accumulate(len(token.strip()) for token in flat)]
    marks = [(0, cue.start)]
    for offset, time in word_times("".join(markup for _, markup in voices)):
        if marks[-1][1] <= time <= cue.end:
            marks.append((min(bisect.bisect_left(offsets, offset), len(flat)), time))
    stretches = itertools.pairwise([*marks, (len(flat), cue.end)])
    words = (word for (first, start), (stop, end) in stretches for word in spread(flat[first:stop], start, end))
    for (speaker, markup), own in zip(voices, texts, strict=True):
        yield Segment(tuple(itertools.islice(words, len(own))), speaker, subtitle=replace(cue, markup=markup))


def spread(texts: Sequence[str], start: float, end: float, by_length: bool = True) -> list[Word]:
    """Share a stretch of time among words, by their length or evenly."""
    bounds = [0, *itertools.accumulate(len(text) if by_length else 1 for text in texts)]
    step = (end - start) / max(1, bounds[-1])
    times = [*(start + bound * step for bound in bounds[:-1]), end]
    return [Word(text, times[index], times[index + 1], SURE) for index, text in enumerate(texts)]


def _room(words: list[Word], index: int, wanted: float, earliest: float, latest: float) -> tuple[float, float]:
    """The part of the pause before `words[index]` that inserted words take. With no pause, they have no length."""
    if index == 0:
        end = words[0].start
        return min(end, max(earliest, end - wanted)), end
    limit = words[index].start if index < len(words) else max(latest, words[-1].end)
    start = min(words[index - 1].end, limit)
    return start, min(limit, start + wanted)


def _key(word: str) -> str:
    """A change of capitals or punctuation leaves a word the same word."""
    return re.sub(r"\W", "", word).casefold() or word.strip()


def whole_words(words: Sequence[Word]) -> list[Word]:
    """The words as `tokens` has them. Whisper times the pieces of "well-known" apart, and Chinese ones together."""
    pieces = [
        replace(piece, probability=word.probability)
        for word in words
        for piece in spread(split_words(word.word) or [word.word], word.start, word.end)
    ]
    if all(word.word[:1].isalnum() and space_between(word.word, word.word) for word in words):  # no spaces were written
        return pieces
    whole: list[Word] = []
    for word in pieces:
        if whole and len(split_words(whole[-1].word + word.word)) < 2:
            before = whole.pop()
            least = min(before.probability, word.probability)
            word = Word(before.word + word.word, before.start, max(before.end, word.end), least)
        whole.append(word)
    return whole


def _respaced(words: Sequence[Word], text: str) -> tuple[Word, ...]:
    """The words with the white space of `text`, which has the same other characters."""
    characters = iter(re.findall(r"\s*\S(?:\s+$)?", space_between(text[:1], text[:1]) + text))
    spaced = (replace(word, word="".join(next(characters) for _ in "".join(word.word.split()))) for word in words)
    return tuple(word for word in spaced if word.word)
