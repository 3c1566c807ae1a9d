"""The transcript. It draws only the rows in sight, so its length costs nothing."""

import bisect
import re
from typing import ClassVar, NamedTuple

from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.selection import Selection
from textual.strip import Strip

from speechapp.formats.display import clock, printable
from speechapp.formats.runs import Entry, Gap
from speechapp.jobs.live.dictation import add_entry
from speechapp.transcript import Segment
from speechapp.tui.wrapping import wrap

UNSURE = 0.6  # a word below this probability is marked
PARTIAL_MARK = "…"  # stands where a final has its time
NARROWEST = 10


class Row(NamedTuple):
    entry: int  # the partial comes after the last one
    start: int  # in the entry's text
    end: int


class TranscriptView(ScrollView, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"transcript--{part}" for part in ("time", "partial", "unsure", "gap", "match", "current-match", "placeholder")
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]

    class FollowingChanged(Message):
        """The user has scrolled away from the newest words, or back to them."""

    def __init__(self) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self.partial: Segment | None = None
        self.following = True
        self.show_times = True
        self._placeholder = ""
        self._latest = 0.0  # the time that needs the widest column
        self._texts: list[str] = []  # of the entries, and then of the partial
        self._rows: list[Row] = []
        self._shape = (0, 0)  # the widths of the times and of the text
        self._pattern: re.Pattern[str] | None = None
        self._current_match: Row | None = None
        self._strips: dict[int, Strip] = {}

    def add(self, entry: Entry) -> None:
        changed = add_entry(self.entries, entry)
        self._latest = max(self._latest, entry.start)
        self.partial = None
        self._lay_out(changed)

    def show_partial(self, partial: Segment | None) -> None:
        self.partial = partial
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

    def go_to(self, match: Row) -> None:
        self._current_match = match
        row = bisect.bisect(self._rows, (match.entry, match.start + 1)) - 1
        if not 0 <= row - self.scroll_offset.y < self.size.height:
            self.scroll_to(y=row - self.size.height // 2, animate=False)
        self._redraw()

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
                joint = "\n" if self._texts[row.entry][row.end : row.end + 1] == "\n" else " "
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
        shown = [*self.entries[first:], self.partial] if self.partial else self.entries[first:]
        self._texts[first:] = [_text(entry) for entry in shown]
        times = len(clock(self._latest)) + 2 if self.show_times else 2
        shape = (times, max(self.scrollable_content_region.width - times - 1, NARROWEST))
        if shape != self._shape:
            self._shape, first = shape, 0
        kept, before = bisect.bisect_left(self._rows, (first,)), len(self._rows)
        self._rows[kept:] = [
            Row(index, start, end)
            for index in range(first, len(self._texts))
            for start, end in wrap(self._texts[index], shape[1])
        ]
        self._strips = {index: strip for index, strip in self._strips.items() if index < kept}
        if before == len(self._rows) and kept:
            self.refresh_lines(kept, before - kept)
        else:
            self.refresh()
        self.virtual_size = Size(0, len(self._rows))
        if following or top is None:
            self.scroll_to(y=self.max_scroll_y, animate=False, force=True)
        elif first == 0:
            self.scroll_to(y=bisect.bisect(self._rows, (top.entry, top.start + 1)) - 1, animate=False)

    def _row_text(self, index: int) -> Text:
        row = self._rows[index]
        entry = self.entries[row.entry] if row.entry < len(self.entries) else None
        text = self._entry_text(row.entry, entry)
        if self.text_selection and (span := self._selected_span(self.text_selection, index)):
            text.stylize(self.screen.get_component_rich_style("screen--selection"), *span)
        stamp = "" if row.start else PARTIAL_MARK if entry is None else clock(entry.start) if self.show_times else ""
        margin = self._shape[0] - (2 if self.show_times else 1)
        return Text.assemble(
            (stamp.rjust(margin).ljust(self._shape[0]), self._style("time")), text[row.start : row.end]
        )

    def _entry_text(self, index: int, entry: Entry | None) -> Text:
        text = Text(self._texts[index])
        if not isinstance(entry, Segment):
            text.stylize(self._style("gap" if entry else "partial"))
            return text
        position = 0
        for word in entry.words:
            letters = printable(word.word).strip()
            position = text.plain.find(letters, position)
            if word.probability < UNSURE:
                text.stylize(self._style("unsure"), position, position + len(letters.rstrip(",.?!")))
            position += len(letters)
        for found in self._pattern.finditer(text.plain) if self._pattern else ():
            is_current = Row(index, *found.span()) == self._current_match
            text.stylize(self._style("current-match" if is_current else "match"), *found.span())
        return text

    def _selected_span(self, selection: Selection, y: int) -> tuple[int, int] | None:
        """The selected part of a row, as places in its entry's text."""
        if (columns := selection.get_span(y)) is None:
            return None
        row, (left, right) = self._rows[y], columns
        start = row.start + max(left - self._shape[0], 0)
        end = row.end if right < 0 else min(row.start + right - self._shape[0], row.end)
        return (start, end) if start < end else None

    def _style(self, part: str) -> Style:
        return self.get_component_rich_style(f"transcript--{part}")

    def _strip(self, text: Text) -> Strip:
        strip = Strip(text.render(self.app.console)).apply_style(self.rich_style)
        return strip.crop_extend(0, self.size.width, self.rich_style)

    def _redraw(self) -> None:
        self._strips.clear()
        self.refresh()


def _text(entry: Entry) -> str:
    if isinstance(entry, Gap):
        return f"── {printable(entry.text)} ──"
    return "\n".join(map(printable, entry.text.split("\n")))
