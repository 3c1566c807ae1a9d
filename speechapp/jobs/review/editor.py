"""The edits that a user can make to a transcript, and undoing them."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from speechapp.errors import SpeechappError
from speechapp.formats.cue_edits import refitted, with_new_words
from speechapp.formats.retiming import SURE, with_text
from speechapp.formats.runs import Edit, Notes, Title
from speechapp.formats.shifting import with_cue_times
from speechapp.jobs.review.cursor import Cursor
from speechapp.jobs.review.documents import Change, Document, Headers, Version
from speechapp.spacing import space_between
from speechapp.text.replacements import Replacements, keys_of
from speechapp.text.subtitle_text import rewritten_cue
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
        self._file = document.opened.subtitle_file
        self._undoing: list[_Step] = []
        self._redoing: list[_Step] = []

    @property
    def transcript(self) -> Transcript:
        text = self.text
        return Transcript(self.segments, self.document.opened.language, (), self._file, text.notes, text.title)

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
        if (text := text.strip(" ")) != self.segments[index].text:
            self._change("the edit", self._swaps({index: refitted(with_text(self.segments, index, text))}))

    def set_title(self, title: str) -> None:
        self._change("the title", [Title(title)])

    def count(self, phrase: str) -> int:
        return self._replaced(phrase, phrase)[1]

    def replace_everywhere(self, phrase: str, replacement: str) -> int:
        """As `--replace` does, in all that the transcript holds. Returns how many were found."""
        changes, count = self._replaced(phrase, replacement)
        self._change("the replacement", changes)
        return count

    def _replaced(self, phrase: str, replacement: str) -> tuple[list[Change], int]:
        if not keys_of(phrase):
            return [], 0
        table, new = Replacements([(phrase.strip(), replacement.strip())]), dict[int, Segment]()
        for span in _stretches_with(keys_of(phrase), self.segments):
            for at, words in zip(span, table.words(self.segments[span.start : span.stop]), strict=True):
                new[at] = old = rewritten_cue(self.segments[at], table.name)
                if words != old.words:
                    typed = tuple(word if word in old.words else replace(word, probability=SURE) for word in words)
                    new[at] = refitted(replace(old, words=typed))
        names = table.speakers(self.segments)
        for at, each in enumerate(self.segments):
            if names[each.speaker] != each.speaker:
                new[at] = replace(new.get(at, each), speaker=names[each.speaker])
        rest = table.transcript(replace(self.transcript, segments=()))
        title = [Title(rest.title)] if rest.title != self.text.title else []
        return [*self._swaps(new), *self._notes_and_headers(rest), *title], table.counts.total()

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
            second = refitted(replace(second, subtitle=replace(cue, start=cut, identifier="", notes="")))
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
        self._change("the join", self._swaps({index: joined, index + 1: replace(second, words=())}))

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
        inverse = [self._make(change) for change in changes][::-1]
        try:
            self.document.save(changes, self.transcript)
        except Exception:
            for change in inverse:
                self._make(change)
            raise
        return inverse

    def _make(self, change: Change) -> Change:
        """In memory alone. Returns the change that takes it back."""
        if isinstance(change, Headers):
            back, self._file = Headers(self._file), change.file
            return back
        segments, notes, title = self.segments, self.text.notes, self.text.title
        self.text.apply(change)
        self.segments = self.text.transcript.segments
        if isinstance(change, Edit):
            return Edit(change.at, len(change.segments), segments[change.at : change.at + change.remove])
        return Notes(notes) if isinstance(change, Notes) else Title(title)

    def _whole(self, other: Transcript) -> list[Change]:
        return [Edit(0, len(self.segments), other.segments), *self._notes_and_headers(other)]

    def _notes_and_headers(self, other: Transcript) -> Iterator[Change]:
        if other.notes != self.text.notes:
            yield Notes(other.notes)
        if other.subtitle_file != self._file:
            yield Headers(other.subtitle_file)

    def _swaps(self, new: dict[int, Segment]) -> list[Edit]:
        """Edits that put these segments in their places, or delete those with no words. The last comes first."""
        places = sorted((index for index in new if new[index] != self.segments[index]), reverse=True)
        if any(not each.words and each.subtitle and each.subtitle.notes for each in new.values()):  # those stay
            segments = (new.get(at, each) for at, each in enumerate(self.segments))
            kept = with_new_words((each, each.words) for each in segments)[places[-1] :]
            return [Edit(places[-1], len(self.segments) - places[-1], tuple(kept))]
        spans = (
            [range(at, at + 1) for at in places] if len(places) <= MOST_EDITS else [range(places[-1], places[0] + 1)]
        )
        swapped = ([new.get(index, self.segments[index]) for index in span] for span in spans)
        return [
            Edit(span.start, len(span), tuple(segment for segment in own if segment.words))
            for span, own in zip(spans, swapped, strict=True)
        ]


def _stretches_with(keys: Sequence[str], segments: Sequence[Segment]) -> Iterator[range]:
    """Where a phrase could be, with the segments around it. The rest of a long transcript need not be read closely."""
    opening, span = keys[0].partition("'")[0], range(0)
    for at, segment in enumerate(segments):
        text = " ".join(map(str, [segment.text, *(vars(segment.subtitle).values() if segment.subtitle else ())]))
        if not text.isascii() or opening in text.lower():
            if at - 1 > span.stop:
                yield span
                span = range(at - 1, at)
            span = range(span.start, min(at + 2 * len(keys), len(segments)))
    yield span
