"""The lines under the transcript. They are told the status several times a second, and redraw only if they change."""

from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.content import Content
from textual.reactive import var
from textual.widgets import Static

from speechapp.formats.display import printable
from speechapp.jobs.live.events import Status
from speechapp.progress import Step
from speechapp.times import clock, duration

METER_CELLS = 15
METER_RANGE_DB = 60
LOUD_CELL = 13  # from -8 dB
BEHIND_SECONDS = 3.0
BAR_CELLS = 16
FRAME_SECONDS = 1 / 6
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class Field(Static):
    """Its size is fixed by the style sheet, so a change needs no new layout."""

    ALLOW_SELECT = False
    _shown: object = None

    def show(self, content: Content) -> None:
        if (content.plain, content.spans) != self._shown:
            self._shown = (content.plain, content.spans)
            self.update(content, layout=False)


class StatusLine(Horizontal):
    def compose(self) -> ComposeResult:
        self._fields = [Field(id=name) for name in ("state", "source", "meter", "elapsed", "lag")]
        yield from self._fields

    def show(self, status: Status, finished: bool) -> None:
        state, source, meter, elapsed, lag = self._fields
        label, look = _state(status, finished)
        state.show(Content(label))
        if not state.has_class(look):
            state.set_classes(look)
        source.show(Content(printable(status.source)))
        meter.show(_meter(status.decibels, status.clipping) if look in ("speech", "listening") else _meter(-99, False))
        elapsed.show(Content(clock(status.seconds)))
        behind = status.lag > BEHIND_SECONDS
        lag.show(Content.styled(f"lag {duration(status.lag)}", "bold $text-warning" if behind else ""))


class LoadingLine(Field):
    """Shows `step`, or hides if there is none. However often that is set, it draws only at its own pace."""

    step: var[Step | None] = var(None)
    _frame = 0

    def on_mount(self) -> None:
        self.watch_step()
        self._draw()
        self.set_interval(FRAME_SECONDS, self._draw)

    def watch_step(self) -> None:
        self.display = self.step is not None

    def _draw(self) -> None:
        if self.step is None:
            return
        self._frame += 1
        parts = [(SPINNER[self._frame % len(SPINNER)], "$text-primary"), (f" {printable(self.step.name)}", "")]
        if self.step.total:
            share = min(self.step.done / self.step.total, 1)
            done = round(share * BAR_CELLS)
            parts += [(f"  {'━' * done}", "$text-primary"), ("─" * (BAR_CELLS - done), "dim"), (f" {share:.0%}", "")]
        self.show(Content.assemble(*parts))


def _state(status: Status, finished: bool) -> tuple[str, str]:
    if finished:
        return "■ Finished", "idle"
    if status.stopping:
        return "◌ Finishing", "idle"
    if status.paused:
        return "‖ Paused", "paused"
    if status.device_lost:
        return "× No audio", "lost"
    return ("● Speech", "speech") if status.hearing_speech else ("○ Listening", "listening")


def _meter(decibels: float, clipping: bool) -> Content:
    lit = min(max(round((1 + decibels / METER_RANGE_DB) * METER_CELLS), 0), METER_CELLS)
    if clipping:
        return Content.styled("■" * (METER_CELLS - 5) + " CLIP", "bold $text-error")
    return Content.assemble(
        ("■" * min(lit, LOUD_CELL), "$text-success"),
        ("■" * (lit - LOUD_CELL), "$text-warning"),
        ("·" * (METER_CELLS - lit), "dim"),
    )
