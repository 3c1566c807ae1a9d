"""The edits that a user can make to a transcript, and undoing them."""

import bisect
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from speechapp.errors import SpeechappError
from speechapp.formats import markup
from speechapp.formats.breaks import ends_sentence
from speechapp.formats.layout import Layout
from speechapp.formats.reading_speed import limits_for
from speechapp.formats.retiming import with_text
from speechapp.formats.runs import Edit
from speechapp.jobs.review.documents import Document, Version
from speechapp.spacing import space_between
from speechapp.transcript import Segment, Transcript

UNSURE = 0.6  # a word below this probability is worth hearing again
MOST_EDITS = 100  # of one action; more are stored as one long edit, which is quicker to read back
OVERLAPPING = 8  # segments that may have begun since the one that is being spoken
_BOUNDARY = "\x1e"  # stands between two segments' texts, and is white space to a pattern


class Cursor(NamedTuple):
    segment: int
    word: int


@dataclass(frozen=True)
class _Step:
    name: str
    edits: list[Edit]


class Editor:
    """A method that edits either saves its change and then makes it, or raises SpeechappError and changes nothing."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = document.text
        self.segments = self.text.transcript.segments
        self.changed_from = 0  # the first entry that the last action touched
        self._undoing: list[_Step] = []
        self._redoing: list[_Step] = []

    @property
    def transcript(self) -> Transcript:
        return replace(self.document.opened, segments=self.segments)

    @property
    def speakers(self) -> list[str]:
        """In alphabetical order, which giving a segment to another of them does not change."""
        names = {segment.speaker for segment in self.segments if segment.speaker}
        return sorted(names, key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(9), name.casefold()))

    @property
    def is_edited(self) -> bool:
        return bool(self._undoing)

    def set_text(self, index: int, text: str) -> None:
        """An empty text deletes the segment."""
        self._change("the edit", self._with_texts({index: text.strip(" ")}))

    def count(self, phrase: str) -> int:
        return sum(len(_pattern(phrase).findall(text)) for _, text in self._turns())

    def replace_everywhere(self, phrase: str, replacement: str) -> int:
        """Whole words, whatever their capitals, even across the end of a segment. Returns how many were found."""
        texts, count = {}, 0
        for indices, text in self._turns():
            changed, found = _pattern(phrase).subn(lambda match: _replacement(match, replacement), text)
            count += found
            for index, old, new in zip(indices, text.split(_BOUNDARY), changed.split(_BOUNDARY), strict=True):
                if new != old:
                    texts[index] = re.sub(" +(?= |[,.](?!\\w))", "", new).strip(" ") if not replacement else new
        self._change("the replacement", self._with_texts(texts))
        return count

    def split(self, cursor: Cursor) -> None:
        """The word at the cursor begins a new segment."""
        if cursor.word == 0:
            raise SpeechappError("this word starts its segment already")
        whole = self.segments[cursor.segment]
        first = replace(whole, words=whole.words[: cursor.word])
        second = replace(whole, words=whole.words[cursor.word :], starts_paragraph=whole.starts_paragraph and False)
        if cue := whole.subtitle:
            cut = min(max(second.start, cue.start), cue.end)
            first = _refitted(replace(first, subtitle=replace(cue, end=cut)))
            second = _refitted(replace(second, subtitle=replace(cue, start=cut)))
        self._change("the split", [Edit(cursor.segment, 1, (first, second))])

    def join(self, index: int) -> None:
        """The next segment becomes part of this one, and takes its speaker."""
        if index + 1 >= len(self.segments):
            raise SpeechappError("there is no next segment to join")
        first, second = self.segments[index : index + 2]
        opening, *rest = second.words
        if not opening.word[:1].isspace() and not first.text[-1:].isspace():
            opening = replace(opening, word=space_between(first.text, opening.word) + opening.word)
        joined = replace(first, words=(*first.words, opening, *rest))
        if first.subtitle and second.subtitle:
            lines = (
                first.subtitle.markup
                and second.subtitle.markup
                and f"{first.subtitle.markup}\n{second.subtitle.markup}"
            )
            end = max(first.subtitle.end, second.subtitle.end)
            joined = _refitted(replace(joined, subtitle=replace(first.subtitle, end=end, markup=lines)))
        self._change("the join", [Edit(index, 2, (joined,))])

    def set_speaker(self, index: int, name: str | None) -> None:
        self._change("the change of speaker", self._swaps({index: replace(self.segments[index], speaker=name)}))

    def rename_speaker(self, old: str, new: str) -> None:
        named = {index: replace(each, speaker=new) for index, each in enumerate(self.segments) if each.speaker == old}
        self._change("the renaming", self._swaps(named))

    def restore_original(self) -> None:
        """The edited text stays among the document's versions."""
        original = self.document.original()
        if not self.document.keep_version():
            raise SpeechappError("this is the original")
        self._change("going back to the original", [Edit(0, len(self.segments), original.segments)])

    def restore(self, version: Version) -> None:
        earlier = version.read()
        self.document.keep_version()
        self._change("going back to another version", [Edit(0, len(self.segments), earlier.segments)])

    def left_for_original(self) -> Version | None:
        """The edited version that an earlier session went back from, if nothing has happened since."""
        edited = [] if self._undoing or self._redoing else self.document.versions()[:1]
        is_left = edited and edited[0].kind == "edited" and self.document.original().segments == self.segments
        return edited[0] if is_left else None

    def undo(self) -> tuple[str, int]:
        """Returns what was undone, and the first segment that it changed."""
        if edited := self.left_for_original():
            self._undoing.append(
                _Step("going back to the original", [Edit(0, len(self.segments), edited.read().segments)])
            )
        return self._step_back(self._undoing, self._redoing, "undo")

    def redo(self) -> tuple[str, int]:
        return self._step_back(self._redoing, self._undoing, "redo")

    def _step_back(self, source: list[_Step], target: list[_Step], verb: str) -> tuple[str, int]:
        if not source:
            raise SpeechappError(f"there is nothing to {verb}")
        target.append(_Step(source[-1].name, self._apply(source[-1].edits)))
        step = source.pop()
        return step.name, min(edit.at for edit in step.edits)

    def _change(self, name: str, edits: list[Edit]) -> None:
        if edits:
            self._undoing.append(_Step(name, self._apply(edits)))
            self._redoing.clear()

    def _apply(self, edits: list[Edit]) -> list[Edit]:
        """Returns the edits that take these back."""
        inverse, first, before = [], len(self.text.entries), self.text.entries.copy()
        for edit in edits:
            inverse.append(Edit(edit.at, len(edit.segments), self.text.transcript.segments[edit.at :][: edit.remove]))
            first = min(first, self.text.apply(edit))
        segments = self.text.transcript.segments
        try:
            self.document.save(edits, replace(self.document.opened, segments=segments))
        except Exception:
            self.text.entries[:] = before
            raise
        self.segments, self.changed_from = segments, first
        return inverse[::-1]

    def _with_texts(self, texts: dict[int, str]) -> list[Edit]:
        changed = (index for index, text in texts.items() if text != self.segments[index].text)
        return self._swaps({index: _refitted(with_text(self.segments, index, texts[index])) for index in changed})

    def _swaps(self, new: dict[int, Segment]) -> list[Edit]:
        """Edits that put these segments in their places, or delete those with no words. The last comes first."""
        places = sorted((index for index in new if new[index] != self.segments[index]), reverse=True)
        spans = (
            [range(at, at + 1) for at in places] if len(places) <= MOST_EDITS else [range(places[-1], places[0] + 1)]
        )
        swapped = ([new.get(index, self.segments[index]) for index in span] for span in spans)
        return [
            Edit(span.start, len(span), tuple(segment for segment in segments if segment.words))
            for span, segments in zip(spans, swapped, strict=True)
        ]

    def _turns(self) -> Iterator[tuple[list[int], str]]:
        """Each run of one speaker's segments, and its text."""
        for _, run in itertools.groupby(range(len(self.segments)), lambda index: self.segments[index].speaker):
            indices = list(run)
            yield indices, _BOUNDARY.join(self.segments[index].text.replace(_BOUNDARY, " ") for index in indices)


def _pattern(phrase: str) -> re.Pattern[str]:
    words = r"\s+".join(re.sub("['’]", "['’]", re.escape(word)) for word in phrase.split())
    before, after = (r"(?<!\w)(?<!\w['’])", r"(?!\w|['’]t\b)")  # "Ann" is in "Ann's", but "can" is not in "can't"
    edges = [
        edge if re.match(r"\w", end) else ""
        for edge, end in ((before, phrase.strip()[:1]), (after, phrase.strip()[-1:]))
    ]
    return re.compile(f"{edges[0]}{words}{edges[1]}" if words else "(?!)", re.IGNORECASE)


def _replacement(match: re.Match[str], replacement: str) -> str:
    """With a capital at the start of a sentence, and shared among the segments that the match spans."""
    before = match.string[max(match.start() - 20, 0) : match.start()].rstrip()
    words = replacement.split()
    if words and words[0].islower() and match[0][0].isupper() and (not before or ends_sentence(before)):
        words[0] = words[0][0].upper() + words[0][1:]
    bounds = [0, *itertools.accumulate(len(part.split()) for part in match[0].split(_BOUNDARY))]
    return _BOUNDARY.join(" ".join(words[first:stop]) for first, stop in itertools.pairwise([*bounds[:-1], None]))


def _refitted(segment: Segment) -> Segment:
    """A cue's markup follows its words. One with no tags, whose lines no longer fit, has them broken afresh."""
    cue = segment.subtitle
    if not cue or not cue.markup:
        return segment
    shown = markup.with_words(cue.markup, segment.text)
    widths = [[len(line) for line in markup.plain_text(each).split("\n")] for each in (cue.markup, shown)]
    width = limits_for(segment.text, segment.language or "").line_width
    fits = len(widths[1]) <= Layout.max_lines and max(widths[1]) <= max(width, *widths[0])
    return replace(segment, subtitle=replace(cue, markup=shown if fits or markup.has_tags(shown) else ""))


def step(segments: Sequence[Segment], cursor: Cursor, direction: int) -> Cursor | None:
    """The next word (1) or the one before (-1), if there is one."""
    if 0 <= cursor.word + direction < len(segments[cursor.segment].words):
        return Cursor(cursor.segment, cursor.word + direction)
    index = cursor.segment + direction
    if not 0 <= index < len(segments):
        return None
    return Cursor(index, 0 if direction > 0 else len(segments[index].words) - 1)


def next_unsure(segments: Sequence[Segment], cursor: Cursor, direction: int) -> Cursor | None:
    place = step(segments, cursor, direction)
    while place and segments[place.segment].words[place.word].probability >= UNSURE:
        place = step(segments, place, direction)
    return place


def word_at(segments: Sequence[Segment], seconds: float) -> Cursor:
    """The word that is being spoken at that time, or else the last one that began before it."""
    last = max(bisect.bisect(segments, seconds, key=lambda segment: segment.start) - 1, 0)
    recent = range(last, max(last - OVERLAPPING, -1), -1)
    index = next((index for index in recent if segments[index].end > seconds), last)
    return Cursor(index, max(bisect.bisect(segments[index].words, seconds, key=lambda word: word.start) - 1, 0))
