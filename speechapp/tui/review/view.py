"""The transcript with a cursor on one word, and another word lit while it is spoken."""

import bisect
from collections.abc import Callable, Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.events import Click
from textual.geometry import Region

from speechapp.formats.runs import Entry
from speechapp.jobs.review.cursor import Cursor, is_fast_cue, step
from speechapp.transcript import Note, Segment, Word
from speechapp.tui.transcript_view import Row, TranscriptView

FAST_MARK = "»"
CONTEXT_ROWS = 2  # stay in sight above and below the cursor


class ReviewView(TranscriptView):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"transcript--cursor", "transcript--spoken", "transcript--fast"}
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h", "words(-1)", show=False),
        Binding("right,l", "words(1)", show=False),
        Binding("up,k", "rows(-1)", show=False),
        Binding("down,j", "rows(1)", show=False),
        Binding("pageup", "pages(-1)", show=False),
        Binding("pagedown", "pages(1)", show=False),
        Binding("home,g", "to_end(-1)", show=False),
        Binding("end,G", "to_end(1)", show=False),
        Binding("tab", "app.next_unsure", "Unsure"),  # here, since the screen would take it to move the focus
        Binding("shift+tab", "app.last_unsure", show=False),
    ]
    NEWEST_FIRST = False

    def __init__(self, moved: Callable[[], None]) -> None:
        """`moved` is called when the user moves the cursor. A message could arrive after the next key's action."""
        super().__init__()
        self._moved = moved
        self.segments: list[Segment] = []
        self.language = "en"
        self.cursor = Cursor(0, 0)
        self.spoken: Cursor | None = None
        self._places: list[int] = []  # of the segments among the entries, which include a run's gaps
        self._column: int | None = None  # that a run of moves up or down began in

    @property
    def word(self) -> Word:
        """The one at the cursor."""
        return self.segments[self.cursor.segment].words[self.cursor.word]

    def _show_from(self, entries: Sequence[Entry | Note], first: int) -> None:
        kept = bisect.bisect_left(self._places, first)
        fresh = [(index, each) for index, each in enumerate(entries[first:], first) if isinstance(each, Segment)]
        self._places[kept:], self.segments[kept:] = [index for index, _ in fresh], [each for _, each in fresh]
        self.cursor, self.spoken = self._nearest(self.cursor), None
        super()._show_from(entries, first)

    def put_cursor(self, cursor: Cursor, scroll: bool = True) -> None:
        self.cursor, self._column = self._nearest(cursor), None
        if scroll and self.segments:
            row, top, height = self._row_of(self.cursor), self.scroll_offset.y, self.size.height
            if not top - 1 <= row <= top + height:
                self.scroll_to(y=row - height // 2, immediate=True)
            else:
                margin = min(CONTEXT_ROWS, height // 3)
                self.scroll_to(y=min(max(top, row + margin + 1 - height), row - margin), immediate=True)
        self._redraw()

    def light(self, spoken: Cursor | None, with_cursor: bool = False) -> None:
        """The view follows the cursor, unless the user has scrolled away from it."""
        if spoken != self.spoken:
            self.spoken = spoken
            if spoken and with_cursor:
                self.put_cursor(spoken, scroll=0 <= self._row_of(self.cursor) - self.scroll_offset.y < self.size.height)
            self._redraw()

    def cursor_span(self) -> tuple[int, int]:
        """Where the cursor's word is in its segment's text."""
        return self.word_spans(self._places[self.cursor.segment])[self.cursor.word]

    def segment_region(self) -> Region:
        """Where the text of the cursor's segment is on the screen."""
        entry = self._places[self.cursor.segment]
        first, stop = (bisect.bisect_left(self._rows, (index,)) for index in (entry, entry + 1))
        x, y = self.content_region.offset
        return Region(x + self._columns.margin, y + first - self.scroll_offset.y, self._columns.text + 1, stop - first)

    def first_match(self, matches: list[Row]) -> int:
        here = (self._places[self.cursor.segment], self.cursor_span()[0])
        return bisect.bisect_left(matches, here) % len(matches)

    def go_to(self, match: Row) -> None:
        super().go_to(match)
        self._move(self._word_in(match.entry, match.start))

    def action_words(self, direction: int) -> None:
        if self.segments:
            self._move(step(self.segments, self.cursor, direction) or self.cursor)

    def action_rows(self, count: int) -> None:
        if not self.segments:
            return
        index = self._row_of(self.cursor)
        row, start = self._rows[index], self.cursor_span()[0]
        column = cell_len(self._texts[row.entry][row.start : start]) if self._column is None else self._column
        direction = 1 if count > 0 else -1
        target = min(max(index + count, 0), len(self._rows) - 1)
        rows = range(target, len(self._rows) if count > 0 else -1, direction)
        others = (cursor for at in rows if (cursor := self._word_on(at, column)) and self._row_of(cursor) != index)
        self._move(next(others, self.cursor))
        self._column = column

    def action_pages(self, direction: int) -> None:
        rows = direction * max(self.size.height - 1, 1)
        self.scroll_to(y=self.scroll_offset.y + rows, immediate=True)
        self.action_rows(rows)

    def action_to_end(self, direction: int) -> None:
        if self.segments:
            self._move(Cursor(0, 0) if direction < 0 else Cursor(len(self.segments), len(self.segments[-1].words)))

    def on_click(self, event: Click) -> None:
        offset = event.get_content_offset(self)
        if offset is not None and (row := offset.y + self.scroll_offset.y) < len(self._rows):
            self._move(self._word_on(row, offset.x - self._columns.margin) or self.cursor, scroll=False)

    def _move(self, cursor: Cursor, scroll: bool = True) -> None:
        self.put_cursor(cursor, scroll)
        self._moved()

    def _nearest(self, cursor: Cursor) -> Cursor:
        if not self.segments:
            return Cursor(0, 0)
        index = min(cursor.segment, len(self.segments) - 1)
        return Cursor(index, min(cursor.word, len(self.segments[index].words) - 1))

    def _row_of(self, cursor: Cursor) -> int:
        entry = self._places[cursor.segment]
        return bisect.bisect(self._rows, (entry, self.word_spans(entry)[cursor.word][0] + 1)) - 1

    def _word_on(self, index: int, column: int) -> Cursor | None:
        """None on the row of a gap or a note."""
        row = self._rows[index]
        if not isinstance(self.entries[row.entry], Segment):
            return None
        text = self._texts[row.entry][row.start : row.end]
        before = bisect.bisect(range(1, len(text)), column, key=lambda length: cell_len(text[:length]))
        return self._word_in(row.entry, row.start + before)

    def _word_in(self, entry: int, place: int) -> Cursor:
        word = bisect.bisect(self.word_spans(entry), place, key=lambda span: span[0]) - 1
        return Cursor(bisect.bisect_left(self._places, entry), max(word, 0))

    def _row_text(self, index: int) -> Text:
        """A cue that is too fast to read has a mark after its time."""
        text, row = super()._row_text(index), self._rows[index]
        entry, width = self.entries[row.entry], self._columns.time
        if row.start or not isinstance(entry, Segment) or not is_fast_cue(entry, self.language):
            return text
        return Text.assemble((text.plain[: width - 2] + FAST_MARK, self._style("fast")), text[width - 1 :])

    def _entry_text(self, index: int, entry: Entry | Note | None) -> Text:
        text = super()._entry_text(index, entry)
        for part, cursor in (("cursor", self.cursor), ("spoken", self.spoken)):
            if cursor and self._places[cursor.segment : cursor.segment + 1] == [index]:
                text.stylize(self._style(part), *self.word_spans(index)[cursor.word])
        return text
