"""What opens over the list of recordings."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from speechapp.formats.display import printable
from speechapp.jobs.review.bulk_edits import Preview
from speechapp.tui.dialogs import Dialog, framed

CONTEXT = 24  # characters before the change in an example
EXAMPLE = 66  # characters in all


class PreviewDialog(Dialog[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "dismiss(True)", show=False)]

    def __init__(self, previews: Sequence[Preview], folder: Path) -> None:
        super().__init__()
        self._previews, self._folder = previews, folder

    def compose(self) -> ComposeResult:
        parts: list[tuple[str, str]] = []
        for each in self._previews:
            if each.problem:
                parts.append((f"{printable(each.problem)}\n", "$text-warning"))
                continue
            name = each.path.relative_to(self._folder) if each.path.is_relative_to(self._folder) else each.path
            same = next(
                (at for at, pair in enumerate(zip(each.before, each.after, strict=False)) if pair[0] != pair[1]), 0
            )
            before, after = (printable(text[max(same - CONTEXT, 0) :][:EXAMPLE]) for text in (each.before, each.after))
            parts += [
                (f"{printable(str(name))}  {each.count}×\n", "bold"),
                (f"  - {before}\n", "dim"),
                (f"  + {after}\n", ""),
            ]
        title = summary(sum(each.count for each in self._previews), sum(bool(each.count) for each in self._previews))
        text = Static(Content.assemble(*parts).rstrip())
        yield framed(VerticalScroll(text, classes="wide"), f"Change {title}?", "enter change them · esc cancel")


def summary(places: int, files: int) -> str:
    return f"{places:,} place{'s' * (places != 1)} in {files:,} transcript{'s' * (files != 1)}"
