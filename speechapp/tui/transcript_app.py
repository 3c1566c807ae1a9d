"""What the live and review screens share: the transcript, the lines under it, and the keys that work on any text."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import ClassVar, Generic, NamedTuple, TypeVar

from textual.app import App, ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, Static

from speechapp.formats.display import printable
from speechapp.formats.writers import render_text
from speechapp.jobs.review.exports import Exports
from speechapp.transcript import Transcript
from speechapp.tui.clipboard import copy
from speechapp.tui.export import ExportDialog
from speechapp.tui.search import SearchBar
from speechapp.tui.status import LoadingLine
from speechapp.tui.transcript_view import TranscriptView

View = TypeVar("View", bound=TranscriptView)


class Command(NamedTuple):
    keys: str
    action: str
    label: str  # in the footer; empty if it has no room there
    name: str  # in the palette


def bindings(commands: Iterable[Command]) -> list[BindingType]:
    return [Binding(keys, action, label, show=bool(label), tooltip=name) for keys, action, label, name in commands]


class TranscriptApp(App[None], Generic[View]):
    TITLE = "speechapp"
    AUTO_FOCUS = "TranscriptView, .dialog *, .dialog"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "close_search", show=False),  # for when the focus has left the search bar
    ]

    def __init__(self, view: View, status_line: Widget, commands: Sequence[Command], theme: str | None) -> None:
        super().__init__()
        self.animation_level = "none"
        self.theme = theme or self.theme
        self.view = view
        self.loading_line = LoadingLine()
        self.exports = Exports()
        self._commands = commands
        self._search = SearchBar(view)
        self._banner = Static(id="banner", markup=False)
        self._parts = (view, self._search, self.loading_line, self._banner, status_line)

    def transcript(self) -> Transcript:
        """The text as it stands."""
        raise NotImplementedError

    def export_stem(self) -> str:
        """The name that an export is offered, without its extension."""
        raise NotImplementedError

    def is_possible(self, action: str) -> bool:
        """False for a command that does not apply now."""
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield from self._parts
        yield Footer(show_command_palette=False, compact=True)

    def tell(self, text: str, is_problem: bool = False, seconds: float = 5) -> None:
        self.notify(printable(text), severity="error" if is_problem else "information", timeout=seconds, markup=False)

    def show_warnings(self, warnings: Iterable[str]) -> None:
        """They stay on the screen until the next call."""
        if (text := "\n".join(map(printable, filter(None, warnings)))) != self._banner.content:
            self._banner.update(text)
            self._banner.display = bool(text)

    def copy_selection_or(self, text: str, what: str) -> None:
        selected = self.screen.get_selected_text()
        copy(self, selected or text, "the selection" if selected else what)

    @property
    def is_searching(self) -> bool:
        return self._search.has_focus_within

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "close_search":
            return self._search.display
        return not self.is_searching if action == "search" else self.is_possible(action)

    def get_system_commands(self, screen: Screen) -> Iterable[SystemCommand]:
        for keys, action, _, name in self._commands:
            if self.is_possible(action):
                key = self.get_key_display(Binding(keys.split(",")[0], action))
                yield SystemCommand(name, f"Key: {key}", getattr(self, f"action_{action}"))
        yield SystemCommand("Change the theme", "--theme NAME starts with it", self.action_change_theme)

    def action_search(self) -> None:
        self._search.open()

    def action_close_search(self) -> None:
        self._search.action_close()

    def action_export(self) -> None:
        def exported(path: Path | None) -> None:
            if path:
                self.tell(f"Exported to {path}")

        self.push_screen(ExportDialog(self.transcript, self.export_stem(), self.exports), exported)

    def action_copy_all(self) -> None:
        copy(self, render_text(self.transcript()).removesuffix("\n"), "all of the text")

    def action_toggle_times(self) -> None:
        self.view.toggle_times()
