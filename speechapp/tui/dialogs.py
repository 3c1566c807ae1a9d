"""The windows that open over the transcript. The run goes on behind them."""

from pathlib import Path
from typing import ClassVar, TypeVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Label, OptionList, Static

from speechapp.audio.devices import Device
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.formats.runs import Entry
from speechapp.formats.writers import WRITERS
from speechapp.jobs.live.dictation import COMMANDS
from speechapp.jobs.live.history import export

Answer = TypeVar("Answer")

FORMAT_NOTES = {
    "txt": "text in paragraphs",
    "srt": "subtitles",
    "vtt": "subtitles for the web",
    "tsv": "a table of segments",
    "json": "every word with its times",
}
HELP = """\
[b $text-primary]p[/] or [b $text-primary]space[/]  Pause or resume. Paused, it captures nothing.
[b $text-primary]c[/]           Copy the last segment, or what is selected.
[b $text-primary]a[/]           Copy all of the text.
[b $text-primary]e[/]           Export as text, subtitles, a table or JSON.
[b $text-primary]/[/]           Search.
[b $text-primary]d[/]           Choose the device.
[b $text-primary]t[/]           Show or hide the times.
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
            self._text += f"\n\nSay: {', '.join(COMMANDS)}."

    def compose(self) -> ComposeResult:
        yield framed(VerticalScroll(Static(self._text)), "Help", "esc close")


class DeviceDialog(Dialog[Device]):
    def __init__(self, devices: list[Device], current: str, picked: Device | None) -> None:
        """`current` is a name. Of several devices that have it, the one `picked` last time is marked."""
        super().__init__()
        self._devices = devices
        named = [index for index, device in enumerate(devices) if device.name == current]
        self._current = max(named, key=lambda index: devices[index] == picked, default=None)

    def compose(self) -> ComposeResult:
        rows = (
            Content.assemble("● " if index == self._current else "  ", printable(each.name), (f"  {each.note}", "dim"))
            for index, each in enumerate(self._devices)
        )
        choices = OptionList(*rows, compact=True)
        choices.highlighted = self._current or 0
        yield framed(Vertical(choices), "Listen to", "enter choose · esc cancel")

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(self._devices[event.option_index])


class ExportDialog(Dialog[Path]):
    """The name keeps the focus. The arrows choose the format, and so does typing its extension."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "step(-1)"), Binding("down,tab", "step(1)")]

    def __init__(self, entries: list[Entry], stem: str) -> None:
        super().__init__()
        self._entries = entries
        self._names = list(WRITERS)
        rows = (Content.assemble(f" {name:6}", (FORMAT_NOTES.get(name, ""), "dim")) for name in self._names)
        self._formats = OptionList(*rows, compact=True)
        self._formats.can_focus = False
        self._path = Input(f"{stem}.txt", select_on_focus=False)
        self._note = Label(id="note", markup=False)
        self._may_replace: Path | None = None

    def compose(self) -> ComposeResult:
        keys = "↑↓ format · enter export · esc cancel"
        yield framed(Vertical(self._formats, self._path, self._note), "Export", keys)

    def action_step(self, step: int) -> None:
        self._choose((self._formats.highlighted or 0) + step)

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self._choose(event.option_index)

    def on_input_changed(self) -> None:
        if (extension := self._path.value.rpartition(".")[2].lower()) in self._names:
            self._formats.highlighted = self._names.index(extension)
        try:
            self._tell(f"A name alone goes in {Path.cwd()}", is_problem=False)
        except OSError:
            self._tell("The working folder is gone. Give a full path.")

    def on_input_submitted(self) -> None:
        try:
            path = Path(self._path.value.strip()).expanduser().absolute()
            if path.is_dir():
                self._tell("That is a folder. Add a name for the file.")
            elif path.exists() and path != self._may_replace:
                self._may_replace = path
                self._tell("That file exists. Press enter again to replace it.")
            else:
                export(self._entries, path, self._names[self._formats.highlighted or 0])
                self.dismiss(path)
        except (SpeechappError, OSError, RuntimeError) as error:  # the last is for `~someone` who is unknown
            self._tell(str(error))

    def _choose(self, index: int) -> None:
        stem, dot, extension = self._path.value.rpartition(".")
        stem = stem if dot and extension.lower() in self._names else self._path.value
        self._path.value = f"{stem}.{self._names[index % len(self._names)]}"
        self._path.cursor_position = len(self._path.value)

    def _tell(self, text: str, is_problem: bool = True) -> None:
        self._note.update(printable(text))
        self._note.set_class(is_problem, "problem")
