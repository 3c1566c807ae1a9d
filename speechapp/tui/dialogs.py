"""The windows that open over the transcript. The run goes on behind them."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, OptionList, Static

from speechapp.formats.display import printable
from speechapp.text.dictation import COMMANDS, ESCAPE

Answer = TypeVar("Answer")

HELP = """\
[b $text-primary]p[/] or [b $text-primary]space[/]  Pause or resume. Paused, it captures nothing.
[b $text-primary]c[/], [b $text-primary]a[/]        Copy the last segment or the selection; copy all.
[b $text-primary]e[/]           Export as text, subtitles, a document or data.
[b $text-primary]/[/], [b $text-primary]t[/]        Search; show or hide the times.
[b $text-primary]d[/], [b $text-primary]m[/]        Choose the device; the model.
[b $text-primary]n[/], [b $text-primary]T[/], [b $text-primary]M[/]     Name a speaker; title the run; mark this moment.
[b $text-primary]r[/]           Finish, then listen and correct.
[b $text-primary]↑ ↓ End[/]     Scroll, and go back to following the speech.
[b $text-primary]ctrl+p[/]      All commands, and themes.
[b $text-primary]q[/]           Finish the last words, and quit.

[i dim]Dim words[/] may still change. [u $text-warning]Underlined[/] ones are unsure.
Lag is how much audio is waiting to be transcribed.
"""


class Dialog(ModalScreen[Answer | None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q", "dismiss", show=False)]


def framed(frame: Widget, title: str, keys: str) -> Widget:
    frame.add_class("dialog")
    frame.border_title, frame.border_subtitle = title, keys
    return frame


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1,enter", "dismiss", show=False)]

    def __init__(self, saving: bool, dictation: bool) -> None:
        super().__init__()
        self._text = HELP + (
            "Text is saved as it comes: see [b]speechapp history[/]." if saving else "Nothing is saved."
        )
        if dictation:
            self._text += f'\n\nSay: {", ".join(COMMANDS)}. Say "{ESCAPE}" first to get the words.'

    def compose(self) -> ComposeResult:
        yield framed(VerticalScroll(Static(self._text)), "Help", "esc close")


class ChoiceDialog(Dialog[int]):
    """Gives the index of a row. Each row is a name and a note."""

    def __init__(self, title: str, rows: Sequence[tuple[str, str]], current: int | None = None) -> None:
        super().__init__()
        self._heading, self._choices, self._current = title, rows, current

    def compose(self) -> ComposeResult:
        rows = (
            Content.assemble("● " if index == self._current else "  ", printable(name), (f"  {printable(note)}", "dim"))
            for index, (name, note) in enumerate(self._choices)
        )
        choices = OptionList(*rows, compact=True)
        choices.highlighted = self._current or 0
        yield framed(Vertical(choices, classes="wide"), self._heading, "enter choose · esc cancel")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)


class TextDialog(Dialog[str]):
    """Asks for one line. Typing replaces the value that is offered."""

    def __init__(self, title: str, value: str = "", keys: str = "enter save · esc cancel") -> None:
        super().__init__()
        self._heading, self._value, self._keys = title, value, keys

    def compose(self) -> ComposeResult:
        yield framed(Vertical(Input(printable(self._value))), self._heading, self._keys)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(" ".join(event.value.split()))


class RenameDialog(Dialog[tuple[str, str]]):
    """Gives a speaker's name and the new one. The input keeps the focus, and the arrows choose the speaker."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "step(-1)"), Binding("down,tab", "step(1)")]

    def __init__(self, speakers: Sequence[str], chosen: str | None = None) -> None:
        super().__init__()
        self._speakers = list(speakers)
        self._first = self._speakers.index(chosen) if chosen in self._speakers else 0
        self._list = OptionList(*(Content(f" {printable(name)}") for name in speakers), compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        self._list.highlighted = self._first
        keys = "↑↓ speaker · enter rename · esc cancel"
        yield framed(Vertical(self._list, Input(placeholder="New name")), "Rename a speaker", keys)

    def action_step(self, step: int) -> None:
        self._list.highlighted = ((self._list.highlighted or 0) + step) % len(self._speakers)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        name = " ".join(event.value.split())
        self.dismiss((self._speakers[self._list.highlighted or 0], name) if name else None)
