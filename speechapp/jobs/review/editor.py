"""The edits that a user can make to a transcript, and undoing them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from speechapp.errors import SpeechappError
from speechapp.formats.cue_edits import refitted
from speechapp.formats.retiming import SURE, with_text
from speechapp.formats.runs import Edit, Notes
from speechapp.formats.shifting import with_cue_times
from speechapp.jobs.review.cursor import Cursor
from speechapp.jobs.review.documents import Change, Document, Version
from speechapp.spacing import space_between
from speechapp.text.replacements import Replacements, keys_of
from speechapp.transcript import Note, Segment, Transcript, milliseconds

MOST_EDITS = 100  # of one action; more are stored as one long edit, which is quicker to read back
SHORTEST_CUE = 0.1  # seconds


@dataclass(frozen=True)
class _Step:
    name: str
    changes: Sequence[Change]


class Editor:
    """A method that edits either saves its change and then makes it, or raises SpeechappError and changes nothing."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self.text = document.text
        self.segments = self.text.transcript.segments
        self._undoing: list[_Step] = []
        self._redoing: list[_Step] = []

    @property
    def transcript(self) -> Transcript:
        return replace(self.document.opened, segments=self.segments, notes=self.text.notes, title=self.text.title)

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
        return self._replaced(phrase, phrase)[1]

    def replace_everywhere(self, phrase: str, replacement: str) -> int:
        """As `--replace` does, in speakers' names and notes too. Returns how many were found."""
        changes, count = self._replaced(phrase, replacement)
        self._change("the replacement", changes)
        return count

    def _replaced(self, phrase: str, replacement: str) -> tuple[list[Change], int]:
        if not keys_of(phrase):
            return [], 0
        table, new = Replacements([(phrase.strip(), replacement.strip())]), dict[int, Segment]()
        marks = {name: "*" * number for number, name in enumerate(self.speakers, 1)}  # which no row can match
        voices = [marks.get(each.speaker or "") for each in self.segments]
        for span in _stretches_with(keys_of(phrase), self.segments):
            old = self.segments[span.start : span.stop]
            # Each is numbered where the table does not look, since one that loses all its words is left out.
            numbered = (Segment(self.segments[at].words, voices[at], language=str(at)) for at in span)
            words = {each.language: each.words for each in table.apply(numbered)}
            for at, each in zip(span, old, strict=True):
                if (written := words.get(str(at), ())) != each.words:
                    typed = tuple(word if word in each.words else replace(word, probability=SURE) for word in written)
                    new[at] = refitted(replace(each, words=typed))
        names = {name: table.text(name).strip() or None for name in self.speakers}
        for at, each in enumerate(self.segments):
            if each.speaker and names[each.speaker] != each.speaker:
                new[at] = replace(new.get(at, each), speaker=names[each.speaker])
        notes = tuple(replace(note, text=table.text(note.text)) for note in self.text.notes)
        return [*self._swaps(new), *([Notes(notes)] if notes != self.text.notes else [])], table.counts.total()

    def note_at(self, seconds: float) -> Note | None:
        return next((note for note in self.text.notes if milliseconds(note.start) == milliseconds(seconds)), None)

    def set_note(self, seconds: float, text: str) -> None:
        """No text deletes the note that is there, or else marks the moment."""
        old = self.note_at(seconds)
        new = [Note(milliseconds(seconds) / 1000, text)] if text or not old else []
        notes = sorted([*(note for note in self.text.notes if note is not old), *new], key=lambda note: note.start)
        self._change("the note", [Notes(tuple(notes))])

    def move_cue(self, index: int, start: float = 0.0, end: float = 0.0) -> None:
        """By these many seconds, and no further than to a neighbouring cue. All who speak in it move together."""
        if not (cue := self.segments[index].subtitle):
            raise SpeechappError("this is not a cue; export it as SRT or VTT, and open that")
        cues = [(at, each.subtitle) for at, each in enumerate(self.segments) if each.subtitle]
        earliest = max((other.end for _, other in cues if other.end <= cue.start), default=0.0)
        latest = min((other.start for _, other in cues if other.start >= cue.end), default=math.inf)
        first = max(earliest, min(cue.start + start, max(cue.start, cue.end - SHORTEST_CUE)))
        last = min(latest, max(cue.end + end, min(cue.end, cue.start + SHORTEST_CUE)))
        if (milliseconds(first), milliseconds(last)) == (milliseconds(cue.start), milliseconds(cue.end)):
            raise SpeechappError("the cue can go no further")
        own = [at for at, other in cues if (other.start, other.end, other.order) == (cue.start, cue.end, cue.order)]
        self._change("the move", self._swaps({at: with_cue_times(self.segments[at], first, last) for at in own}))

    def split(self, cursor: Cursor) -> None:
        """The word at the cursor begins a new segment."""
        if cursor.word == 0:
            raise SpeechappError("this word starts its segment already")
        whole = self.segments[cursor.segment]
        first = replace(whole, words=whole.words[: cursor.word])
        second = replace(whole, words=whole.words[cursor.word :], starts_paragraph=whole.starts_paragraph and False)
        if cue := whole.subtitle:
            cut = min(max(second.start, cue.start), cue.end)
            first = refitted(replace(first, subtitle=replace(cue, end=cut)))
            second = refitted(replace(second, subtitle=replace(cue, start=cut)))
        self._change("the split", [Edit(cursor.segment, 1, (first, second))])

    def join(self, index: int) -> None:
        """The next segment becomes part of this one, and takes its speaker."""
        if index + 1 >= len(self.segments):
            raise SpeechappError("there is no next segment to join")
        first, second = self.segments[index : index + 2]
        opening, *rest = second.words
        if not opening.word[:1].isspace() and not first.text[-1:].isspace():
            opening = replace(opening, word=space_between(first.text, second.text) + opening.word)
        elif not space_between(first.text, second.text):
            opening = replace(opening, word=opening.word.lstrip(" "))
        joined = replace(first, words=(*first.words, opening, *rest))
        if first.subtitle and second.subtitle:
            lines = (
                first.subtitle.markup
                and second.subtitle.markup
                and f"{first.subtitle.markup}\n{second.subtitle.markup}"
            )
            end = max(first.subtitle.end, second.subtitle.end)
            joined = refitted(replace(joined, subtitle=replace(first.subtitle, end=end, markup=lines)))
        self._change("the join", [Edit(index, 2, (joined,))])

    def set_speaker(self, index: int, name: str | None) -> None:
        self._change("the change of speaker", self._swaps({index: replace(self.segments[index], speaker=name)}))

    def rename_speaker(self, old: str, new: str) -> int:
        """Returns how many segments were theirs."""
        named = {index: replace(each, speaker=new) for index, each in enumerate(self.segments) if each.speaker == old}
        self._change("the renaming", self._swaps(named))
        return len(named)

    def restore_original(self) -> None:
        """The edited text stays among the document's versions."""
        original = self.document.original()
        if not self.document.keep_version():
            raise SpeechappError("this is the original")
        self._change("going back to the original", self._whole(original))

    def restore(self, version: Version) -> None:
        earlier = version.read()
        self.document.keep_version()
        self._change("going back to another version", self._whole(earlier))

    def left_for_original(self) -> Version | None:
        """The edited version that an earlier session went back from, if nothing has happened since."""
        edited = [] if self._undoing or self._redoing else self.document.versions()[:1]
        is_left = edited and edited[0].kind == "edited" and self.document.original() == self.transcript
        return edited[0] if is_left else None

    def undo(self) -> tuple[str, int | None]:
        """Returns what was undone, and the first segment that it changed, if any."""
        if edited := self.left_for_original():
            self._undoing.append(_Step("going back to the original", self._whole(edited.read())))
        return self._step_back(self._undoing, self._redoing, "undo")

    def redo(self) -> tuple[str, int | None]:
        return self._step_back(self._redoing, self._undoing, "redo")

    def _step_back(self, source: list[_Step], target: list[_Step], verb: str) -> tuple[str, int | None]:
        if not source:
            raise SpeechappError(f"there is nothing to {verb}")
        target.append(_Step(source[-1].name, self._apply(source[-1].changes)))
        step = source.pop()
        return step.name, min((change.at for change in step.changes if isinstance(change, Edit)), default=None)

    def _change(self, name: str, changes: Sequence[Change]) -> None:
        if changes:
            self._undoing.append(_Step(name, self._apply(changes)))
            self._redoing.clear()

    def _apply(self, changes: Sequence[Change]) -> list[Change]:
        """Returns the changes that take these back."""
        inverse: list[Change] = []
        before = self.text.entries.copy(), self.text.notes, self.segments
        for change in changes:
            if isinstance(change, Edit):
                inverse.append(Edit(change.at, len(change.segments), self.segments[change.at :][: change.remove]))
            else:
                inverse.append(Notes(self.text.notes))
            self.text.apply(change)
            self.segments = self.text.transcript.segments
        try:
            self.document.save(changes, self.transcript)
        except Exception:
            self.text.entries[:], self.text.notes, self.segments = before
            raise
        return inverse[::-1]

    def _whole(self, other: Transcript) -> list[Change]:
        notes = [Notes(other.notes)] if other.notes != self.text.notes else []
        return [Edit(0, len(self.segments), other.segments), *notes]

    def _with_texts(self, texts: dict[int, str]) -> list[Edit]:
        changed = (index for index, text in texts.items() if text != self.segments[index].text)
        return self._swaps({index: refitted(with_text(self.segments, index, texts[index])) for index in changed})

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


def _stretches_with(keys: Sequence[str], segments: Sequence[Segment]) -> Iterator[range]:
    """Where a phrase could be, with the segments around it. The rest of a long transcript need not be read closely."""
    opening, span = keys[0].partition("'")[0], range(0)
    for at, segment in enumerate(segments):
        if not (text := segment.text).isascii() or opening in text.lower():
            if at - 1 > span.stop:
                yield span
                span = range(at - 1, at)
            span = range(span.start, min(at + 2 * len(keys), len(segments)))
    yield span
