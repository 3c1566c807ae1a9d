"""A script's timed words as segments: sentences for a plain text, and the user's own cues for subtitles."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from speechapp.formats.cue_times import LINGER_MS, CueContent, cue_times, reading_time
from speechapp.formats.reading_speed import limits_for
from speechapp.formats.retiming import spread
from speechapp.formats.shifting import moved_cue
from speechapp.formats.written_cues import group_cues
from speechapp.recognition.alignment.script import Script
from speechapp.recognition.alignment.unheard import runs
from speechapp.transcript import Segment, Subtitle, Word, milliseconds

PAUSE_SECONDS = 1.2  # these two close a segment, as they do in a transcript
SEGMENT_SECONDS = 15
GLIMPSE = 0.5  # seconds: the least for a cue in which nothing was heard

Times = tuple[float, float]


def to_segments(
    script: Script, timed: list[Word | None], found: list[Word | None], language: str
) -> tuple[Segment, ...]:
    """`timed` has the words that are kept, and `found` those of them that were heard."""
    segments = list(_cut(script, timed))
    if all(block.is_cue for block in script.blocks):
        places = iter(found)
        cues = [cue for _, cue in group_cues(segments)]
        by_cue = [[next(places) for segment in cue for _ in segment.words] for cue in cues]
        segments = _retimed(cues, list(map(any, by_cue)), language)
    return tuple(replace(segment, words=tuple(map(_rounded, segment.words))) for segment in segments)


def _cut(script: Script, timed: list[Word | None]) -> Iterator[Segment]:
    for index, pairs in itertools.groupby(zip(script.words, timed, strict=True), lambda pair: pair[0].block):
        block = script.blocks[index]
        pieces: list[list[Word]] = []
        closed = True
        for written, word in pairs:
            if word:
                if not pieces or (not block.is_cue and (closed or not _has_room(pieces[-1], word))):
                    pieces.append([])
                    closed = False
                pieces[-1].append(word)
            closed = closed or written.ends_sentence
        for number, words in enumerate(pieces):
            starts_paragraph = block.starts_paragraph and number == 0
            yield Segment(tuple(words), block.speaker, starts_paragraph, block.subtitle)


def _has_room(segment: list[Word], word: Word) -> bool:
    return word.start - segment[-1].end < PAUSE_SECONDS and word.end - segment[0].start <= SEGMENT_SECONDS


def _rounded(word: Word) -> Word:
    return replace(word, start=milliseconds(word.start) / 1000, end=milliseconds(word.end) / 1000)


def _retimed(cues: list[list[Segment]], heard: list[bool], language: str) -> list[Segment]:
    """Each cue starts with its first word, and none overlaps the next."""
    times = [(cue[0].start, cue[-1].end) for cue in cues]
    for is_heard, run in runs(heard):
        if not is_heard:
            _place_unheard(cues, times, run)
    contents = []
    for cue, (start, end) in zip(cues, times, strict=True):
        text = " ".join(segment.text for segment in cue)
        reading = reading_time(len(text), limits_for(text, language).cps)
        contents.append(CueContent(milliseconds(start), milliseconds(end), reading))
    retimed = []
    for cue, content, (start, end) in zip(cues, contents, cue_times(contents, 0, math.inf), strict=True):
        old = cue[0].subtitle or Subtitle(0, 0)
        length = milliseconds(old.end - old.start)
        if start + length >= content.end - LINGER_MS and length:  # the user's own length, which has served
            end = min(end, max(content.end, start + length))
        for segment in cue:
            moved = moved_cue(segment.subtitle or old, lambda time: max(0, time + start / 1000 - old.start))  # noqa: B023
            retimed.append(replace(segment, subtitle=replace(moved, start=start / 1000, end=end / 1000)))
    return retimed


def _place_unheard(cues: list[list[Segment]], times: list[Times], run: range) -> None:
    """Cues in which nothing was heard, such as [music], move as their neighbours did, if there is room for that."""
    earliest = times[run.start - 1][1] if run.start else 0.0
    latest = times[run.stop][0] if run.stop < len(cues) else np.inf
    if latest - earliest < GLIMPSE * len(run):  # the cue before gives up to half of its time
        start = max(latest - GLIMPSE * len(run), sum(times[run.start - 1]) / 2 if run.start else 0.0)
        times[run.start : run.stop] = itertools.pairwise(np.linspace(start, latest, len(run) + 1).tolist())
        return
    nearby = range(max(run.start - 1, 0), min(run.stop + 1, len(cues)))
    old = {index: subtitle for index in nearby if (subtitle := cues[index][0].subtitle)}
    beside = [index for index in old if index not in run]
    if not beside or not set(run) <= set(old):
        return
    known, shifts = [old[index].start for index in beside], [times[index][0] - old[index].start for index in beside]
    moved = np.array([(old[index].start, old[index].end) for index in run])
    moved = np.clip(moved + np.interp(moved, known, shifts), earliest, latest)
    if (moved[:, 1] - moved[:, 0] >= GLIMPSE / 2).all() and (np.diff(moved[:, 0]) > 0).all():
        starts = [*moved[1:, 0].tolist(), latest]
        for index, (start, end), following in zip(run, moved.tolist(), starts, strict=True):
            times[index] = start, min(end, following)
            places = iter(spread([word.word for each in cues[index] for word in each.words], *times[index]))
            cues[index] = [
                replace(each, words=tuple(replace(next(places), probability=word.probability) for word in each.words))
                for each in cues[index]
            ]
