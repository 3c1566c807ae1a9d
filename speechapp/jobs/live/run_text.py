"""A run's text as it stands after its records: the finals, and every later change to them."""

from collections.abc import Iterable
from dataclasses import replace

from speechapp.formats.runs import Edit, End, Entry, Gap, Language, Notes, Record, Rename, Scratch, Title
from speechapp.languages.identification import main_language
from speechapp.text.dictation import append_segment, take_back
from speechapp.transcript import Note, Segment, Transcript


class RunText:
    def __init__(self, records: Iterable[Record] = ()) -> None:
        self.entries: list[Entry] = []
        self.notes: tuple[Note, ...] = ()
        self.title = ""
        self.seconds = 0.0  # the audio's length; until the run has ended, the time of its last word
        self._language: str | None = None  # stated for the whole text, where its segments may have none
        self._renames: list[Rename] = []
        for record in records:
            self.apply(record)

    @property
    def language(self) -> str:
        return self._language or main_language(entry for entry in self.entries if isinstance(entry, Segment))

    @property
    def transcript(self) -> Transcript:
        segments = tuple(entry for entry in self.entries if isinstance(entry, Segment))
        return Transcript(segments, self.language, notes=self.notes, title=self.title)

    def name_of(self, label: str | None) -> str | None:
        """What the speaker that the run labels so is called now."""
        for rename in self._renames:
            label = rename.new if label == rename.old else label
        return label

    def apply(self, record: Record) -> int:
        """Returns the index of the first entry that changed, or else the number of entries."""
        match record:
            case Segment():
                self.seconds = max(self.seconds, record.end)
                return append_segment(self.entries, replace(record, speaker=self.name_of(record.speaker)))
            case Gap():
                return self._insert_gap(replace(record, speaker=self.name_of(record.speaker)))
            case Scratch():
                return take_back(self.entries, record.since, self.name_of(record.speaker))
            case Edit():
                return self._splice(record)
            case Rename(old, new):
                self._renames.append(record)
                self.entries[:] = [replace(each, speaker=new) if each.speaker == old else each for each in self.entries]
                return 0
            case Note():
                others = (note for note in self.notes if note != Note(record.start))  # a mark gives way to its note
                self.notes = tuple(sorted([*others, record], key=lambda note: note.start))
            case Notes(notes):
                self.notes = notes
            case Title(text):
                self.title = text
            case Language(code):
                self._language = code
            case End(seconds):
                self.seconds = seconds
        return len(self.entries)

    def _insert_gap(self, gap: Gap) -> int:
        """A gap is recorded when it ends, and other devices may have had finals meanwhile."""
        index = len(self.entries)
        while gap.speaker and index and self.entries[index - 1].start > gap.start:
            index -= 1
        self.entries.insert(index, gap)
        return index

    def _splice(self, edit: Edit) -> int:
        places = [index for index, entry in enumerate(self.entries) if isinstance(entry, Segment)]
        removed = places[edit.at : edit.at + edit.remove]
        first = places[edit.at] if 0 <= edit.at < len(places) else len(self.entries)
        stop = removed[-1] + 1 if removed else first
        spliced: list[Entry] = list(edit.segments)
        for gap in (entry for entry in self.entries[first:stop] if isinstance(entry, Gap)):
            spliced.insert(sum(entry.start < gap.start for entry in spliced), gap)
        self.entries[first:stop] = spliced
        return first
