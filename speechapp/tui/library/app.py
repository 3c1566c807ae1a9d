"""The library screen: a folder's recordings, and what can be done to all of them at once."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, TypeVar

from rich.text import Text
from textual import work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.widgets import DataTable, Footer
from textual.worker import get_current_worker

from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.jobs.library.listing import Item
from speechapp.jobs.library.search import Hit, search
from speechapp.jobs.review import bulk_edits
from speechapp.jobs.review.cursor import Cursor
from speechapp.jobs.review.library import Library, Summary
from speechapp.progress import Step
from speechapp.times import clock
from speechapp.tui.dialogs import RenameDialog, TextDialog
from speechapp.tui.library.dialogs import PreviewDialog, summary
from speechapp.tui.review.dialogs import ReplaceDialog
from speechapp.tui.status import LoadingLine

Result = TypeVar("Result")

TICK_SECONDS = 0.25
MOST_HITS = 2000  # that are listed
COLUMNS = ("Recording", "Length", "Transcribed", "Reviewed", "Speakers")
WIDEST_NAME = 34  # cells
LEAD = 20  # characters shown before a match


@dataclass
class Place:
    """Where the user is, kept while a recording is under review."""

    row: int = 0
    phrase: str = ""
    hit: int = 0
    problems: list[str] = field(default_factory=list)  # to be told on return


@dataclass(frozen=True)
class Choice:
    item: Item
    at: Cursor | None = None


class _Table(DataTable[Text]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select_cursor", "Open"),
        Binding("k", "cursor_up", show=False),
        Binding("j", "cursor_down", show=False),
    ]


class LibraryApp(App[Choice]):
    """It ends with the recording to open, or with None to quit."""

    TITLE = "speechapp"
    CSS_PATH: ClassVar[list[str]] = ["../app.tcss", "library.tcss"]  # type: ignore[assignment]
    AUTO_FOCUS = "#recordings, .dialog *, .dialog"
    ENABLE_COMMAND_PALETTE = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close_hits", "Back"),
        Binding("slash", "search", "Search"),
        Binding("t", "transcribe", "Transcribe"),
        Binding("r", "replace", "Replace"),
        Binding("n", "rename", "Name"),
        Binding("u,ctrl+z", "undo", "Undo"),
        Binding("x", "toggle_reviewed", "Reviewed"),
        Binding("q,ctrl+c", "quit", "Quit"),
    ]

    def __init__(self, library: Library, place: Place, theme: str | None = None) -> None:
        super().__init__()
        self.animation_level = "none"
        self.theme = theme or self.theme
        self.library, self._place = library, place
        self._recordings = _Table(id="recordings", cursor_type="row")
        self._hit_table = _Table(id="hits", cursor_type="row", show_header=False)
        self._loading_line = LoadingLine()
        self._items: list[Item] = []  # those that are shown
        self._hits: list[Hit] = []
        self._busy: Step | None = None

    def compose(self) -> ComposeResult:
        yield from (self._recordings, self._hit_table, self._loading_line, Footer(compact=True))

    def on_mount(self) -> None:
        self._recordings.add_columns(*((name, name) for name in COLUMNS))
        self._hit_table.add_columns("", "", "", "")
        self._recordings.border_title = Content(printable(self.library.folder.resolve().name))
        self._show_items()
        self.set_interval(TICK_SECONDS, self._tick)
        if self._place.phrase:
            self._search(self._place.phrase, self._place.hit)

    def _tick(self) -> None:
        self._loading_line.step = self._busy or self.library.step
        for problems in (self.library.notices, self._place.problems):
            while problems:
                self._tell(problems.pop(0), is_problem=True)
        if self._items != self.library.items:
            self._show_items()

    def _show_items(self) -> None:
        row = self._recordings.cursor_row if self._items else self._place.row
        self._items = self.library.items
        self._recordings.clear()
        for index, item in enumerate(self._items):
            self._recordings.add_row(*self._cells(item, None), key=str(index))
        self._recordings.move_cursor(row=row)
        counts = [f"{len(self._items):,} recording{'s' * (len(self._items) != 1)}"]
        missing = len(self.library.missing())
        self._recordings.border_subtitle = " · ".join(counts + [f"{missing:,} not transcribed"] * bool(missing))
        self.refresh_bindings()
        self._summarise(self._items)

    @work(thread=True, exclusive=True, group="summaries")
    def _summarise(self, items: list[Item]) -> None:
        def show(index: int, found: Summary) -> None:
            for column, cell in zip(COLUMNS, self._cells(items[index], found), strict=True):
                if items is self._items:
                    self._recordings.update_cell(str(index), column, cell, update_width=True)

        for index, item in enumerate(items):
            found = self.library.summary(item)
            if get_current_worker().is_cancelled:
                return
            self.call_later(show, index, found)

    def _cells(self, item: Item, found: Summary | None) -> list[Text]:
        name, found = _cell(self.library.name_of(item), WIDEST_NAME), found or Summary()
        length = Text("" if found.seconds is None else clock(found.seconds), justify="right")
        if found.problem:
            return [name, length, Text("unreadable"), Text(), Text(printable(found.problem), "dim")]
        reviewed = "yes" if found.is_reviewed else "no" if item.transcript else ""
        speakers = Text(printable(", ".join(found.speakers)))
        return [name, length, Text("yes" if item.transcript else "no"), Text(reviewed), speakers]

    def _tell(self, text: str, is_problem: bool = False) -> None:
        severity = "error" if is_problem else "information"
        self.notify(printable(text), severity=severity, timeout=15 if is_problem else 6, markup=False)  # type: ignore[arg-type]

    async def _wait_for(self, doing: str, job: Callable[[], Result]) -> Result:
        """No key starts another job, or quits, meanwhile."""
        self._busy = Step(doing)
        try:
            return await asyncio.to_thread(job)
        finally:
            self._busy = None
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        needs = {
            "close_hits": self._hit_table.display,
            "transcribe": not self._hit_table.display and self.library.step is None and bool(self.library.missing()),
            "undo": self.library.last_edit is not None,
            "toggle_reviewed": not self._hit_table.display and bool(self._items),
        } | dict.fromkeys(("search", "replace", "rename", "quit"), True)
        return action not in needs or (needs[action] and not self._busy and len(self.screen_stack) == 1)

    def on_data_table_row_selected(self) -> None:
        if self._busy:
            return
        self._place.row, self._place.hit = self._recordings.cursor_row, self._hit_table.cursor_row
        if self._hit_table.display:
            hit = self._hits[self._place.hit]
            self.exit(Choice(self._item_of(hit.path), Cursor(hit.segment, hit.word)))
        elif (item := self._items[self._place.row]).transcript or self.library.step is None:
            self.exit(Choice(item))
        else:
            self._tell("It can be opened as soon as it is transcribed.")

    def _item_of(self, path: Path) -> Item:
        return next(Item(item.recording, (path,), item.variant_of) for item in self._items if path in item.transcripts)

    def action_transcribe(self) -> None:
        self.library.transcribe_missing()
        self.refresh_bindings()

    def action_toggle_reviewed(self) -> None:
        try:
            if transcript := self._items[self._recordings.cursor_row].transcript:
                self.library.toggle_reviewed(transcript)
                self._summarise(self._items)
        except OSError as error:
            self._tell(str(error), is_problem=True)

    # Searching

    def action_search(self) -> None:
        def entered(phrase: str | None) -> None:
            if phrase:
                self._search(phrase)

        dialog = TextDialog("Search all transcripts", self._place.phrase, "enter search · esc cancel")
        self.push_screen(dialog, entered)

    @work
    async def _search(self, phrase: str, row: int = 0) -> None:
        def find() -> list[Hit]:
            return list(search(phrase, self._items, warn=self._place.problems.append))

        try:
            self._hits = await self._wait_for("Searching", find)
        except SpeechappError as error:
            self._tell(str(error), is_problem=True)
            return
        if not self._hits:
            self._tell(f"Found no “{phrase}”.")
            self.action_close_hits()
            return
        names = {path: self.library.name_of(item) for item in self._items for path in item.transcripts}
        self._place.phrase, table = phrase, self._hit_table
        table.clear()
        for hit in self._hits[:MOST_HITS]:
            context = Text(printable(hit.text))
            context.stylize("bold underline", *hit.span)
            context = Text("…") + context[hit.span[0] - LEAD :] if hit.span[0] > LEAD else context
            table.add_row(_cell(names[hit.path], 20), Text(clock(hit.start)), _cell(hit.speaker or "", 12), context)
        table.border_title = Content(printable(f"“{phrase}”"))
        found = summary(len(self._hits), len({hit.path for hit in self._hits}))
        table.border_subtitle = found + f" · the first {MOST_HITS:,}" * (len(self._hits) > MOST_HITS)
        self._show(table)
        table.move_cursor(row=row)

    def action_close_hits(self) -> None:
        self._place.phrase = ""
        self._show(self._recordings)

    def _show(self, table: _Table) -> None:
        for each in (self._recordings, self._hit_table):
            each.display = each is table
        table.focus()
        self.refresh_bindings()

    # Editing them all

    @work
    async def action_replace(self) -> None:
        if answer := await self.push_screen_wait(ReplaceDialog(self._place.phrase)):
            await self._edit_all(lambda editor: editor.replace_everywhere(*answer), answer[0])

    @work
    async def action_rename(self) -> None:
        def speakers() -> list[str]:
            return sorted({name for item in self._items for name in self.library.summary(item).speakers})

        if not (names := await self._wait_for("Reading", speakers)):
            self._tell("No transcript names its speakers.")
        elif answer := await self.push_screen_wait(RenameDialog(names)):
            await self._edit_all(lambda editor: editor.rename_speaker(*answer), answer[0])

    async def _edit_all(self, action: bulk_edits.Action, sought: str) -> None:
        previews = await self._wait_for("Reading", lambda: list(bulk_edits.preview(self._items, action)))
        paths = {each.path for each in previews if each.count}
        if not paths:
            self._edited(f"Found no “{sought}”.", [each.problem for each in previews])
        elif await self.push_screen_wait(PreviewDialog(previews, self.library.folder)):
            items = [item for item in self._items if item.transcript in paths]
            applied = await self._wait_for("Saving", lambda: bulk_edits.apply(items, action))
            self.library.last_edit = applied if applied.earlier else self.library.last_edit
            problems = applied.problems + bulk_edits.behind_notes(applied.behind)
            self._edited(f"Changed {summary(applied.count, len(applied.earlier))}.", problems)

    @work
    async def action_undo(self) -> None:
        if applied := self.library.last_edit:
            self.library.last_edit = None
            problems = await self._wait_for("Undoing", lambda: bulk_edits.undo(applied))
            self._edited(f"Undid it in {len(applied.earlier) - len(problems)} of {len(applied.earlier)}.", problems)

    def _edited(self, outcome: str, problems: list[str]) -> None:
        self._tell(outcome)
        self._place.problems += problems
        self.action_close_hits()
        self._summarise(self._items)


def _cell(text: str, width: int) -> Text:
    cell = Text(printable(text))
    cell.truncate(width, overflow="ellipsis")
    return cell
