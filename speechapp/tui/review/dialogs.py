"""What opens over the transcript on the review screen."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.events import Key
from textual.geometry import Region
from textual.message import Message
from textual.screen import ModalScreen
from textual.widgets import Footer, Input, Label, OptionList, Static, TextArea
from textual.widgets.text_area import Selection

from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.tui.dialogs import Dialog, framed
from speechapp.tui.transcript_view import CLOSING_MARKS

KEYS = {
    "← → ↑ ↓": "Move by words and rows. A click moves too.",
    "space  b": "Play from this word, or pause. Go back 3 s.",
    "-  +": "Play more slowly; faster.",
    "tab": "Hear the next unsure word. shift+tab goes back.",
    "enter": "Edit this segment. Emptying it deletes it.",
    "r": "Replace a phrase everywhere.",
    "s  J": "Split before this word. Join the next segment on.",
    "w  n": "Say who speaks this segment. Rename a speaker.",
    "1 2 …": "Give this segment to that speaker, and go on.",
    "M  R": "Add a note at this word. Remember a voice.",
    "[ ] { }": "Move a cue's start; its end. f finds a fast one.",
    "u U O V": "Undo. Redo. The original. Any earlier version.",
    "/ e c a": "Search. Export. Copy this segment. Copy all.",
    "ctrl+p  q": "All commands. Quit.",
}


class HelpDialog(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("question_mark,f1,enter", "dismiss", show=False)]

    def compose(self) -> ComposeResult:
        keys = [part for key, meaning in KEYS.items() for part in ((f"{key:10}", "b $text-primary"), f"{meaning}\n")]
        notes = ("\n", ("Underlined", "u $text-warning"), " words are unsure. Each edit is saved at once.")
        yield framed(VerticalScroll(Static(Content.assemble(*keys, *notes))), "Help", "esc close")


class _TextBox(TextArea):
    def on_key(self, event: Key) -> None:
        """Enter goes on to the screen. A priority binding would overtake letters that are still on their way here."""
        if event.key == "enter":
            event.prevent_default()


class SegmentEditor(ModalScreen[None]):
    """A text box that lies exactly over its segment, with the chosen word selected."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "save", "Save"),
        Binding("escape", "dismiss", "Cancel"),
        Binding("tab", "listen", "Listen again"),
    ]

    class Listen(Message):
        """The user wants to hear the segment."""

    def __init__(
        self, text: str, word: tuple[int, int], region: Region, save: Callable[[str, Callable[[], object]], None]
    ) -> None:
        """`save` is given the text and a way to close the box. It stays open until then, so no typing is lost."""
        super().__init__()
        self._text, self._place, self._save = printable(text, lines=True), region, save
        self._box = _TextBox(self._text, compact=True, highlight_cursor_line=False)
        letters = self._text[word[0] : word[1]]
        bare = len(letters.rstrip(CLOSING_MARKS)) or len(letters)
        self._chosen = Selection(*(self._location(place) for place in (word[0], word[0] + bare)))

    def compose(self) -> ComposeResult:
        yield self._box
        yield Footer(show_command_palette=False, compact=True)

    def on_mount(self) -> None:
        self._box.styles.offset = (self._place.x, max(self._place.y, 1))
        self._box.styles.width, self._box.styles.min_height = self._place.width, self._place.height
        self._box.selection = self._chosen
        self._box.focus()

    def action_save(self) -> None:
        if self._box.text == self._text:
            self.dismiss()
        else:
            self._save(self._box.text, self._close)

    def _close(self) -> None:
        self.dismiss()

    def action_listen(self) -> None:
        self.post_message(self.Listen())

    def _location(self, place: int) -> tuple[int, int]:
        lines = self._text[:place].split("\n")
        return len(lines) - 1, len(lines[-1])


class CopyDialog(Dialog[bool]):
    """Offers to go on in a new file, when an edit cannot be saved in the open one."""

    def __init__(self, cause: str, offered: Path, make: Callable[[Path], None]) -> None:
        super().__init__()
        self._make, self._path = make, Input(str(offered))
        self._cause = Label(printable(f"{cause}. Leave it as it is, and go on in this copy?"), markup=False)
        self._note = Label(id="note", classes="problem", markup=False)

    def compose(self) -> ComposeResult:
        yield framed(Vertical(self._cause, self._path, self._note), "Save a copy", "enter save · esc cancel")

    def on_input_submitted(self) -> None:
        try:
            self._make(Path(self._path.value.strip()).expanduser())
        except (SpeechappError, RuntimeError) as error:  # the last is for `~someone` who is unknown
            self._note.update(printable(str(error)))
        else:
            self.dismiss(True)


class ReplaceDialog(Dialog[tuple[str, str]]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,down", "app.focus_next", show=False),
        Binding("enter", "next", show=False, priority=True),  # at once, or letters typed ahead would go to the phrase
    ]

    def __init__(self, phrase: str, count: Callable[[str], int] | None = None) -> None:
        super().__init__()
        self._count = count
        self._phrase, self._replacement = Input(printable(phrase)), Input(placeholder="Nothing, which deletes it")
        self._phrase.border_title, self._replacement.border_title = "Find", "Replace with"
        self._note = Label(id="note")

    def compose(self) -> ComposeResult:
        parts = Vertical(self._phrase, self._replacement, self._note)
        yield framed(parts, "Replace everywhere", "enter next, then replace · esc cancel")

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self._phrase and self._count:
            count = self._count(event.value)
            self._note.update(f"Found {count} time{'s' * (count != 1)}, as whole words, names and notes too.")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "next" or self.focused is self._phrase

    def action_next(self) -> None:
        self.set_focus(self._replacement)

    def on_input_submitted(self) -> None:
        self.dismiss((self._phrase.value, self._replacement.value))


class SpeakerDialog(Dialog[str]):
    """Gives a name from the list or a new one, or "" for no speaker."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "step(-1)"), Binding("down,tab", "step(1)")]

    def __init__(self, speakers: Sequence[str], current: str | None) -> None:
        super().__init__()
        self._names = [*speakers, ""]
        self._first = (speakers.index(current) + 1) % len(speakers) if current in speakers else 0
        labels = [*(f"{number}  {printable(name)}" for number, name in enumerate(speakers, start=1)), "   No one"]
        marks = ["●" if name == (current or "") else " " for name in self._names]
        rows = (Content(f"{mark} {label}") for mark, label in zip(marks, labels, strict=True))
        self._list = OptionList(*rows, compact=True)
        self._list.can_focus = False

    def compose(self) -> ComposeResult:
        self._list.highlighted = self._first  # not the current one, since the user has come to change it
        parts = Vertical(self._list, Input(placeholder="Or a new name"))
        yield framed(parts, "Who speaks this segment?", "↑↓ speaker · enter choose · esc cancel")

    def action_step(self, step: int) -> None:
        self._list.highlighted = ((self._list.highlighted or 0) + step) % len(self._names)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._names[event.option_index])

    def on_input_submitted(self, event: Input.Submitted) -> None:
        typed = " ".join(event.value.split())
        numbered = {str(number): name for number, name in enumerate(self._names[:-1], start=1)}
        self.dismiss(numbered.get(typed, typed) or self._names[self._list.highlighted or 0])
