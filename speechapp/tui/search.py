"""The search bar."""

import re
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Label

from speechapp.tui.transcript_view import Row, TranscriptView

BETWEEN_WORDS = re.compile(r'[\s,.?!:;…"“”()\N{EM DASH}\N{EN DASH}-]+')


def search_pattern(phrase: str) -> re.Pattern[str]:
    """Matches whatever the capitals, and whatever marks either side has. A phrase of marks alone is taken as it is."""
    bare = [word for piece in BETWEEN_WORDS.split(phrase) if (word := piece.strip("'‘’"))]
    words = (re.sub("['’]", "['’]", re.escape(word)) for word in bare or phrase.split())
    return re.compile(r"\W+".join(words) or "(?!)", re.IGNORECASE)


class SearchBar(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)", "Earlier", priority=True),
        Binding("down", "step(1)", "Later", priority=True),
        Binding("escape", "close", "Close"),
    ]

    def __init__(self, view: TranscriptView) -> None:
        super().__init__()
        self._view = view
        self._input = Input(placeholder="Search", compact=True)
        self._count = Label(id="count")
        self._current: Row | None = None

    def compose(self) -> ComposeResult:
        yield Label("/", id="prompt")
        yield self._input
        yield self._count

    def open(self) -> None:
        self.display = True
        self._input.focus()
        self.on_input_changed()

    def on_input_changed(self) -> None:
        self._current = None
        self.on_input_submitted()

    def on_input_submitted(self) -> None:
        self.action_step(-1 if self._view.NEWEST_FIRST else 1)

    def action_step(self, step: int) -> None:
        """Each step looks afresh, since the transcript grows."""
        matches = self._view.highlight(search_pattern(self._input.value))
        if not matches:
            self._count.update("no matches" if self._input.value.strip() else "")
            return
        if self._current in matches:
            index = (matches.index(self._current) + step) % len(matches)
        else:
            index = self._view.first_match(matches)
        self._current = matches[index]
        self._view.go_to(self._current)
        self._count.update(f"{index + 1} of {len(matches)}")

    def action_close(self) -> None:
        self.display = False
        self._view.highlight(None)
        self._view.focus()
