"""The transcript. It draws only the rows in sight, so its length costs nothing."""

import bisect
import itertools
import operator
import re
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from speechapp.formats.display import printable
from speechapp.formats.paragraphs import note_label, with_notes
from speechapp.formats.runs import Entry, Gap
from speechapp.jobs.review.cursor import UNSURE
from speechapp.times import clock
from speechapp.transcript import Note, Segment
from speechapp.tui.wrapping import wrap

PARTIAL_MARK = "…"  # stands where a final has its time
CLOSING_MARKS = ",.?!;:，。、？！；：،؟؛।"
NARROWEST = 10  # cells of text
WIDEST_NAME = 14  # cells; a longer name of a speaker is cut short
SPEAKER_COLOURS = 6  # as many as the style sheet has; further speakers share them


class Row(NamedTuple):
    entry: int  # the partials come after the last one
    start: int  # in the entry's text
    end: int


class Columns(NamedTuple):
    """Widths in cells. The first two include the space after them."""

    time: int
    speaker: int
    text: int

    @property
    def margin(self) -> int:
        return self.time + self.speaker


class TranscriptView(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"transcript--{part}" for part in ("time", "partial", "unsure", "gap", "match", "current-match", "placeholder")
    } | {f"transcript--speaker-{number}" for number in range(SPEAKER_COLOURS)}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]
    NEWEST_FIRST = True  # the view keeps to its end as it grows, and a search goes back from there

    class FollowingChanged(Message):
        """The user has scrolled away from the newest words, or back to them."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry | Note] = []
        self.partials: list[Segment] = []  # at most one for each device
        self.speakers: list[str] = []  # in order of first appearance, which decides their colours
        self.following = True
        self.show_times = True
        self._placeholder = ""
        self._latest = 0.0  # the time that needs the widest column
        self._texts: list[str] = []  # of the entries, and then of the partials
        self._rows: list[Row] = []
        self._columns = Columns(0, 0, 0)
        self._pattern: re.Pattern[str] | None = None
        self._current_match: Row | None = None
        self._strips: dict[int, Strip] = {}

    def show(self, entries: Sequence[Entry], notes: Sequence[Note] = ()) -> None:
        """Only what follows the first change is laid out again."""
        merged = with_notes(entries, notes, lambda entry: entry.start)
        changes = itertools.compress(itertools.count(), map(operator.is_not, merged, self.entries))
        self._show_from(merged, next(changes, min(len(merged), len(self.entries))))

    def _show_from(self, entries: Sequence[Entry | Note], first: int) -> None:
        appended = first == len(self.entries)
        self.entries[first:] = entries[first:]
        fresh = self.entries[first:] if appended else self.entries
        self._latest = max([self._latest, *(entry.start for entry in fresh)])
        speakers = list(dict.fromkeys(filter(None, [*(self.speakers if appended else ()), *map(_speaker, fresh)])))
        if speakers != self.speakers:
            self.speakers = speakers
            self._redraw()
        self._lay_out(first)

    def show_partials(self, partials: Sequence[Segment]) -> None:
        self.partials = list(partials)
        self._lay_out(len(self.entries))

    def show_placeholder(self, text: str) -> None:
        """What to say while there are no words."""
        if text != self._placeholder:
            self._placeholder = text
            self.refresh()

    def toggle_times(self) -> None:
        self.show_times = not self.show_times
        self._lay_out(len(self.entries))

    def highlight(self, pattern: re.Pattern[str] | None) -> list[Row]:
        """Mark the pattern wherever it is, and return those places among the finals."""
        self._pattern, self._current_match = pattern, None
        self._redraw()
        finals = (index for index, entry in enumerate(self.entries) if isinstance(entry, Segment))
        return [Row(i, *found.span()) for i in finals for found in pattern.finditer(self._texts[i])] if pattern else []

    def first_match(self, matches: list[Row]) -> int:
        """Which of them a new search shows."""
        return len(matches) - 1

    def word_spans(self, index: int) -> list[tuple[int, int]]:
        """Where each word of an entry is in its text."""
        entry, spans, position = self.entries[index], [], 0
        for word in entry.words if isinstance(entry, Segment) else ():
            letters = printable(word.word).strip()
            position = max(self._texts[index].find(letters, position), position)
            spans.append((position, position := position + len(letters)))
        return spans

    def go_to(self, match: Row) -> None:
        self._current_match = match
        row = bisect.bisect(self._rows, (match.entry, match.start + 1)) - 1
        if not 0 <= row - self.scroll_offset.y < self.size.height:
            self.scroll_to(y=row - self.size.height // 2)
        self._redraw()

    @property
    def allow_vertical_scroll(self) -> bool:
        """Textual asks whether the scrollbar is shown. That lags the rows by a layout, and a key then would be lost."""
        return self.max_scroll_y > 0

    def scroll_to(self, x: float | None = None, y: float | None = None, **options: Any) -> None:
        """Never animated: words that came before the animation's frame would find `following` out of date."""
        options["animate"] = False
        super().scroll_to(x, y, **options)

    def action_scroll_end(self) -> None:
        self.scroll_to(y=self.max_scroll_y)  # Textual's own waits for a refresh, and would undo a later key

    def on_resize(self) -> None:
        self._lay_out(len(self.entries))

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._strips.clear()
        if self.following != (round(new_value) >= self.max_scroll_y):
            self.following = not self.following
            self.post_message(self.FollowingChanged())

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._strips.clear()

    def selection_updated(self, selection: Selection | None) -> None:
        self._redraw()

    def get_selection(self, selection: Selection) -> tuple[str, str] | None:
        """The selected words, without the times or the breaks that wrapping made."""
        pieces = []
        for y, row in enumerate(self._rows):
            if span := self._selected_span(selection, y):
                following = self._texts[row.entry][row.end : row.end + 1] or " "
                joint = following if following.isspace() else ""  # a row of Chinese ends at no space
                pieces.append(self._texts[row.entry][span[0] : span[1]] + joint)
        return "".join(pieces).strip(), "\n"

    def render_line(self, y: int) -> Strip:
        index = y + self.scroll_offset.y
        if not self._rows and y == (self.size.height - 1) // 2:
            return self._strip(Text.assemble((self._placeholder.center(self.size.width), self._style("placeholder"))))
        if index >= len(self._rows):
            return Strip.blank(self.size.width, self.rich_style)
        if index not in self._strips:
            self._strips[index] = self._strip(self._row_text(index)).apply_offsets(0, index)
        return self._strips[index]

    def _lay_out(self, first: int) -> None:
        """Wrap the entries from `first` on, or all of them if the widths have changed."""
        following = self.following
        top = self._rows[min(self.scroll_offset.y, len(self._rows) - 1)] if self._rows else None
        self._texts[first:] = [_text(entry) for entry in [*self.entries[first:], *self.partials]]
        if (columns := self._measure()) != self._columns:
            self._columns, first = columns, 0
        kept, before = bisect.bisect_left(self._rows, (first,)), len(self._rows)
        self._rows[kept:] = [
            Row(index, start, end)
            for index in range(first, len(self._texts))
            for start, end in wrap(self._texts[index], columns.text)
        ]
        self._strips = {index: strip for index, strip in self._strips.items() if index < kept}
        if before == len(self._rows) and kept:
            self.refresh_lines(kept, before - kept)
        else:
            self.refresh()
        self.virtual_size = Size(0, len(self._rows))
        if self.NEWEST_FIRST and (following or top is None):
            self.scroll_to(y=self.max_scroll_y, force=True)
        elif first == 0 and top:
            self.scroll_to(y=bisect.bisect(self._rows, (top.entry, top.start + 1)) - 1)

    def _measure(self) -> Columns:
        time = len(clock(self._latest)) + 2 if self.show_times else 2
        names = [cell_len(printable(name)) for name in [*self.speakers, *map(_speaker, self.partials)] if name]
        speaker = min(max(names), WIDEST_NAME) + 2 if names else 0
        return Columns(time, speaker, max(self.scrollable_content_region.width - time - speaker - 1, NARROWEST))

    def _row_text(self, index: int) -> Text:
        row = self._rows[index]
        entry = self.entries[row.entry] if row.entry < len(self.entries) else None
        text = self._entry_text(row.entry, entry)
        if self.text_selection and (span := self._selected_span(self.text_selection, index)):
            text.stylize(self.screen.get_component_rich_style("screen--selection"), *span)
        stamp = "" if row.start else PARTIAL_MARK if entry is None else clock(entry.start) if self.show_times else ""
        stamp = stamp.rjust(self._columns.time - (2 if self.show_times else 1)).ljust(self._columns.time)
        speaker = None if row.start else _speaker(entry or self.partials[row.entry - len(self.entries)])
        return Text.assemble((stamp, self._style("time")), self._speaker_label(speaker), text[row.start : row.end])

    def _speaker_label(self, speaker: str | None) -> Text:
        if not speaker:
            return Text(" " * self._columns.speaker)
        number = [*self.speakers, speaker].index(speaker) % SPEAKER_COLOURS
        name = Text.assemble((printable(speaker), self._style(f"speaker-{number}")))
        name.truncate(self._columns.speaker - 2, overflow="ellipsis", pad=True)
        return name + "  "

    def _entry_text(self, index: int, entry: Entry | Note | None) -> Text:
        text = Text(self._texts[index])
        if not isinstance(entry, Segment):
            text.stylize(self._style("gap" if entry else "partial"))
            return text
        for word, (start, end) in zip(entry.words, self.word_spans(index), strict=True):
            if word.probability < UNSURE:
                text.stylize(self._style("unsure"), start, start + len(text.plain[start:end].rstrip(CLOSING_MARKS)))
        for found in self._pattern.finditer(text.plain) if self._pattern else ():
            is_current = Row(index, *found.span()) == self._current_match
            text.stylize(self._style("current-match" if is_current else "match"), *found.span())
        return text

    def _selected_span(self, selection: Selection, y: int) -> tuple[int, int] | None:
        """The selected part of a row, as places in its entry's text."""
        if (columns := selection.get_span(y)) is None:
            return None
        row, (left, right) = self._rows[y], columns
        start = row.start + max(left - self._columns.margin, 0)
        end = row.end if right < 0 else min(row.start + right - self._columns.margin, row.end)
        return (start, end) if start < end else None

    def _style(self, part: str) -> Style:
        return self.get_component_rich_style(f"transcript--{part}")

    def _strip(self, text: Text) -> Strip:
        strip = Strip(text.render(self.app.console)).apply_style(self.rich_style)
        return strip.crop_extend(0, self.size.width, self.rich_style)

    def _redraw(self) -> None:
        self._strips.clear()
        self.refresh()


def _speaker(entry: Entry | Note) -> str | None:
    return entry.speaker if isinstance(entry, Segment) else None


def _text(entry: Entry | Note) -> str:
    if isinstance(entry, Note):
        return f"◆ {printable(note_label(entry))}"
    if isinstance(entry, Gap):
        return f"── {printable(entry.text)} ──"
    return "\n".join(map(printable, entry.text.split("\n")))
