"""The dialog that writes a transcript to a file."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Input, Label, OptionList

from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.formats.writers import FORMATS
from speechapp.jobs.review.exports import Exports
from speechapp.storage import free_name
from speechapp.transcript import Transcript
from speechapp.tui.dialogs import Dialog, framed


class ExportDialog(Dialog[Path]):
    """The name keeps the focus. The arrows choose the format, and so does typing its extension."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("up", "step(-1)"), Binding("down,tab", "step(1)")]

    def __init__(self, transcript: Callable[[], Transcript], stem: str, exports: Exports) -> None:
        """`transcript` is called at the last moment, since a live one grows while the dialog is open."""
        super().__init__()
        self._transcript, self._exports = transcript, exports
        self._names = list(FORMATS)
        rows = (Content.assemble(f" {name:6}", (FORMATS[name].description, "dim")) for name in self._names)
        self._formats = OptionList(*rows, compact=True)
        self._formats.can_focus = False
        self._path = Input(f"{stem}.txt")  # selected, so that typing replaces it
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
            name, format_name = self._path.value.strip(), self._names[self._formats.highlighted or 0]
            typed = Path(name).expanduser().absolute()
            path = typed if typed.suffix[1:].lower() in self._names else Path(f"{typed}.{format_name}")
            if name.endswith(("/", os.sep)) or typed.name != Path(name).name or name.endswith("..") or path.is_dir():
                self._tell("That is a folder. Add a name for the file.")
            elif cause := self._exports.why_kept(path):
                with self._path.prevent(Input.Changed):
                    self._path.value = str(Path(name).with_name(free_name(path).name))
                self._tell(f"{cause} Press enter to use this name instead.")
            elif path.exists() and path != self._may_replace:
                self._may_replace = path
                self._tell("That file exists. Press enter again to replace it.")
            else:
                self._exports.save(self._transcript(), path, format_name)
                self.dismiss(path)
        except (SpeechappError, OSError, RuntimeError) as error:  # the last is for `~someone` who is unknown
            self._tell(str(error))

    def _choose(self, index: int) -> None:
        stem, dot, extension = self._path.value.rpartition(".")
        stem = stem if dot and extension.lower() in self._names else self._path.value
        self._formats.highlighted = index % len(self._names)
        if stem:
            self._path.value = f"{stem}.{self._names[index % len(self._names)]}"
            self._path.select_all()

    def _tell(self, text: str, is_problem: bool = True) -> None:
        self._note.update(printable(text))
        self._note.set_class(is_problem, "problem")
