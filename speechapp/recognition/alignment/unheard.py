"""What becomes of the words that the search did not find: nearly all are kept, with times between their neighbours'."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace

from anyascii import anyascii

from speechapp.recognition.alignment.script import Script, ScriptWord
from speechapp.recognition.alignment.speech import Speech
from speechapp.transcript import Word

LEFT_OUT_WORDS = 5  # a shorter sentence is easily lost under another voice, so its absence proves nothing
CHARACTER_SECONDS = 0.06  # an ordinary pace
SLOWEST = 3  # times that; longer speech is more than these words
LEAST_SECONDS = 0.08  # for a word; where there is less, its neighbours give up to half of their time
ASIDE_SECONDS = 0.04  # for a word that is not spoken, beside those that are


def fill_in(script: Script, found: list[Word | None], heard: Speech) -> list[Word | None]:
    """Every word with a time, or None where it is left out."""
    timed = found.copy()
    heard_turns = {script.blocks[word.block].turn for word, place in zip(script.words, found, strict=True) if place}
    spoken_blocks = {word.block for word in script.words if word.spoken}
    for run in (run for is_found, run in runs(found) if not is_found):
        before, after = timed[run.start - 1] if run.start else None, timed[run.stop] if run.stop < len(timed) else None
        gap = before.end if before else 0.0, after.start if after else heard.seconds
        speech = heard.between(*gap)
        absent = set() if speech else set(_absent(script, run, heard_turns))
        kept = [index for index in run if index not in absent]
        if not kept:
            continue
        words = [script.words[index] for index in kept]
        lengths = [_length(word, among_speech=word.block in spoken_blocks) for word in words]
        start, end = _widened(gap, before, after, sum(min(length, LEAST_SECONDS) for length in lengths))
        if before:
            timed[run.start - 1] = replace(before, end=start)
        if after:
            timed[run.stop] = replace(after, start=end)
        head, tail = _attached(script, run, kept)
        for index, word, times in zip(kept, words, _times(lengths, head, tail, (start, end), speech), strict=True):
            timed[index] = Word(word.token, *times, probability=float(word.is_aside))
    return timed


def runs(items: Iterable[object]) -> Iterator[tuple[bool, range]]:
    """The stretches of items that are there, and of those that are None or False."""
    start = 0
    for present, run in itertools.groupby(items, key=bool):
        end = start + len(list(run))
        yield present, range(start, end)
        start = end


def _length(word: ScriptWord, among_speech: bool) -> float:
    return ASIDE_SECONDS if among_speech and not word.spoken else CHARACTER_SECONDS * (len(anyascii(word.written)) + 1)


def _absent(script: Script, run: range, heard_turns: set[int]) -> Iterator[int]:
    """The words of the whole, long sentences in a run. A cue or a whole turn is never among them, nor is an aside."""
    words = script.words
    bounds = [at for at in range(run.start, run.stop + 1) if at == 0 or words[at - 1].ends_sentence]
    for first, last in itertools.pairwise(bounds):
        block = script.blocks[words[first].block]
        spoken = [index for index in range(first, last) if not words[index].is_aside]
        if len(spoken) >= LEFT_OUT_WORDS and not block.is_cue and (not block.speaker or block.turn in heard_turns):
            bracketed = (index for index in range(first, last) if not words[index].spoken)
            yield from set(range(first, last)).difference(bracketed)


def _widened(gap: tuple[float, float], before: Word | None, after: Word | None, needed: float) -> tuple[float, float]:
    spare = [(word.end - word.start) / 2 if word else 0.0 for word in (before, after)]
    share = min(1, max(0, needed - (gap[1] - gap[0])) / sum(spare)) if sum(spare) else 0
    return gap[0] - share * spare[0], gap[1] + share * spare[1]


def _attached(script: Script, run: range, kept: list[int]) -> tuple[int, int]:
    """How many kept words end the sentence or cue before the run, and how many begin the one after it."""
    cuts = [at for at in range(run.start, run.stop + 1) if at == 0 or script.ends_passage(at - 1)]
    if not cuts:
        return len(kept), 0
    return sum(index < cuts[0] for index in kept), sum(index >= cuts[-1] for index in kept)


def _times(
    lengths: list[float], head: int, tail: int, gap: tuple[float, float], speech: tuple[float, float] | None
) -> list[tuple[float, float]]:
    """Lay words in a gap: over its speech if that is about their length, or else beside their own sentence."""
    (start, end), total = gap, sum(lengths)
    if total >= end - start:
        return _laid(lengths, start, end)
    if speech and speech[1] - speech[0] <= SLOWEST * total:
        first = min(speech[0], end - total)
        return _laid(lengths, first, max(speech[1], first + total))
    parts = lengths[:head], lengths[head : len(lengths) - tail], lengths[len(lengths) - tail :]
    earliest, latest = start + sum(parts[0]), end - sum(parts[2]) - sum(parts[1])
    middle = max(earliest, min(speech[0] if speech else earliest if start else latest, latest))
    starts = start, middle, end - sum(parts[2])
    return [times for part, first in zip(parts, starts, strict=True) for times in _laid(part, first, first + sum(part))]


def _laid(lengths: list[float], start: float, end: float) -> list[tuple[float, float]]:
    bounds = [0.0, *itertools.accumulate(lengths)]
    return list(itertools.pairwise(start + (end - start) * bound / (bounds[-1] or 1) for bound in bounds))
