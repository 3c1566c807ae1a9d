"""The live screen: it shows a run's events and status, and turns keys into calls on the run."""

import asyncio
import queue
import signal
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from textual import work
from textual.binding import Binding, BindingType
from textual.content import Content
from textual.message import Message
from textual.worker import get_current_worker

from speechapp.audio.devices import Device, input_devices
from speechapp.audio.microphone import Microphone
from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.formats.runs import Record, Rename, Scratch, Title
from speechapp.jobs.live.events import Event, Finished, Hearing, Notice, Partial, Ready, Status
from speechapp.jobs.live.interrupts import Interrupts
from speechapp.jobs.live.run import LiveRun
from speechapp.jobs.live.run_text import RunText
from speechapp.models.catalogue import SPEECH_MODELS, find_source, is_here
from speechapp.models.choice import chosen_model, save_choice
from speechapp.progress import Step
from speechapp.times import clock, duration
from speechapp.transcript import Note, Segment, Transcript
from speechapp.tui.dialogs import ChoiceDialog, HelpDialog, RenameDialog, TextDialog
from speechapp.tui.status import BEHIND_SECONDS, StatusLine
from speechapp.tui.transcript_app import Command, TranscriptApp, bindings
from speechapp.tui.transcript_view import TranscriptView

STATUS_SECONDS = 1 / 6  # drawing holds the GIL, which the engine needs between kernels

COMMANDS = [
    Command("p,space", "pause", "Pause", "Pause: capture nothing"),
    Command("p,space", "resume", "Resume", "Resume capturing"),
    Command("c", "copy_last", "Copy", "Copy the last segment"),
    Command("a", "copy_all", "All", "Copy all of the text"),
    Command("e", "export", "Export", "Export to a file"),
    Command("slash", "search", "Search", "Search the transcript"),
    Command("d", "choose_device", "Device", "Choose the device"),
    Command("n", "rename", "", "Name a speaker"),
    Command("M", "mark", "", "Mark this moment, with a note or none"),
    Command("T", "set_title", "", "Give the run a title"),
    Command("m", "choose_model", "", "Choose the model"),
    Command("r", "review", "", "Review: finish, then listen and correct"),
    Command("t", "toggle_times", "Times", "Show or hide the times"),
    Command("question_mark,f1", "help", "Help", "Help"),
    Command("q", "quit", "Quit", "Quit"),
]


@dataclass
class RunEvent(Message):
    event: Event


class LiveApp(TranscriptApp[TranscriptView]):
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings(COMMANDS),
        Binding("ctrl+p", "command_palette", "More", priority=True),
        Binding("ctrl+c", "interrupt", show=False, priority=True),
    ]

    def __init__(self, live: LiveRun, theme: str | None = None, interrupts: Interrupts | None = None) -> None:
        self._status_line = StatusLine()
        super().__init__(TranscriptView(), self._status_line, COMMANDS, theme)
        self.live = live
        self.text = RunText()  # as far as the events have been read; the run's own belongs to another thread
        self.wants_review = False
        self.last_notices: list[str] = []  # those that came too late to be read on the screen
        self.loading_line.step = Step("Starting")
        self._partials: dict[str | None, Segment | None] = {}
        self._interrupts = interrupts or Interrupts(live)
        self._hearing: Hearing | None = None
        self._picked: Device | None = None
        self._shown_warnings: tuple[str, ...] = ()
        self._finished = self._quitting = False
        self._counts: list[int] = []  # of the words in each entry

    def transcript(self) -> Transcript:
        return self.text.transcript

    def export_stem(self) -> str:
        return self.live.saved.name if self.live.saved else "transcript"

    def on_mount(self) -> None:
        self._show_summary()
        self._show_status()
        self.set_interval(STATUS_SECONDS, self._show_status)
        self.call_after_refresh(self.live.start)  # loading the engine would hold up the first picture
        self._forward_events()

    @work(thread=True)
    def _forward_events(self) -> None:
        while not get_current_worker().is_cancelled:
            try:
                self.post_message(RunEvent(self.live.events.get(timeout=0.2)))
            except queue.Empty:
                continue

    def on_run_event(self, message: RunEvent) -> None:
        match event := message.event:
            case Step():
                self.loading_line.step = event
            case Hearing():
                self.loading_line.step, self._hearing = None, event
                self._show_summary()
            case Ready():
                pass
            case Partial():
                self._partials[event.party] = event.segment
                self._show_partials()
            case Notice():
                self.tell(event.text, seconds=15)
                self.last_notices += [event.text] if self._quitting else []
            case Finished():
                self._finished = True
                self._quitting |= event.error is not None
                self.refresh_bindings()
                self._show_summary()
                self._show_status()
            case _:
                self._show_record(event)

    def _show_record(self, record: Record) -> None:
        if isinstance(record, Segment | Scratch):
            self._partials.pop(None, None)  # with one device, a final itself replaces the partial
        first = self.text.apply(record)
        self._show_partials()
        self.view.show(self.text.entries, self.text.notes)
        counts = [len(entry.words) if isinstance(entry, Segment) else 0 for entry in self.text.entries[first:]]
        self._counts[first:] = counts
        self._show_summary()

    def _show_partials(self) -> None:
        partials = sorted(filter(None, self._partials.values()), key=lambda partial: partial.start)
        self.view.show_partials([replace(each, speaker=self.text.name_of(each.speaker)) for each in partials])

    def on_transcript_view_following_changed(self) -> None:
        self._show_summary()

    def _show_status(self) -> None:
        status = self.live.status()
        self._quitting |= self._interrupts.count > 0
        if self._interrupts.impatient or (self._quitting and self._finished):
            self.exit()
        self._status_line.show(status, self._finished)
        self.view.show_placeholder(self._placeholder(status))
        if (warnings := self._warnings(status)) != self._shown_warnings:
            self._shown_warnings = warnings
            self.show_warnings(warnings)
            self._show_summary()  # it says whether the text is being saved

    def _placeholder(self, status: Status) -> str:
        if self._finished:
            return "No speech was heard."
        if status.paused:
            return "Paused. Press p to resume."
        if self.live.is_replay or status.stopping or status.device_lost:
            return ""
        if self.loading_line.step:
            return "Go ahead: what you say now is kept until the model is ready."
        return "Catching up…" if status.lag > BEHIND_SECONDS else "Start talking."

    def _warnings(self, status: Status) -> tuple[str, ...]:
        if not self._quitting:
            return status.warnings
        rest = "for the next start" if self.live.is_recoverable else "unwritten"
        return (f"Finishing the last {duration(status.lag)} of audio. q again leaves it {rest}.",)

    def _show_summary(self) -> None:
        heading = [self.text.title or "speechapp"]
        if self._hearing:
            heading += [Path(self._hearing.model).name, f"language: {self._hearing.language or 'any'}"]
        self.view.border_title = Content(printable(" · ".join(heading)))
        words = sum(self._counts)
        parts = [f"{words:,} word{'s' * (words != 1)}", "autosave on" if self.live.is_saved else "not saving"]
        offers = {
            "↓ End to follow": not self.view.following,
            "r to review": self._finished and self.is_possible("review"),
            "n to name": bool(self.view.speakers),
        }
        self.view.border_subtitle = " · ".join([*(offer for offer, is_on in offers.items() if is_on), *parts])

    def is_possible(self, action: str) -> bool:
        if action in ("pause", "resume", "choose_device") and self._finished:
            return False
        if action in ("pause", "resume"):
            return self.live.status().paused == (action == "resume")
        if action == "rename":
            return bool(self.view.speakers)
        if action == "review":
            return self.live.is_saved and any(self._counts) and not self._quitting
        if action == "set_title":
            return self.live.saved is not None
        return action != "choose_device" or isinstance(self.live.sources[0], Microphone)

    def action_pause(self) -> None:
        self.live.pause(True)
        self.refresh_bindings()

    def action_resume(self) -> None:
        self.live.pause(False)
        self.refresh_bindings()

    def action_copy_last(self) -> None:
        self.copy_selection_or("".join(last.text for last in self.text.transcript.segments[-1:]), "the last segment")

    @work(exclusive=True, group="device")
    async def action_choose_device(self) -> None:
        try:
            sources, several = self.live.sources, len(self.live.sources) > 1
            labels = (self.text.name_of(party.label) or "" for party in self.live.parties)
            rows = [(label, source.name) for label, source in zip(labels, sources, strict=True)]
            party = await self.push_screen_wait(ChoiceDialog("Change the device of", rows)) if several else 0
            if party is None:
                return
            devices = await asyncio.to_thread(input_devices, rescan=True)
            named = [index for index, device in enumerate(devices) if device.name == sources[party].name]
            current = max(named, key=lambda index: devices[index] == self._picked, default=None)
            rows = [(device.name, device.note) for device in devices]
            if (index := await self.push_screen_wait(ChoiceDialog("Listen to", rows, current))) is not None:
                device = devices[index]
                numbered_alike = device in await asyncio.to_thread(input_devices)  # a lost device causes rescans
                wanted = str(device.number) if numbered_alike else device.name  # two devices may share a name
                self.live.switch(await asyncio.to_thread(Microphone, wanted, several), party)
                self._picked = device
        except SpeechappError as error:
            self.tell(str(error), is_problem=True)

    @work
    async def action_rename(self) -> None:
        latest = self.text.transcript.segments[-1].speaker
        if names := await self.push_screen_wait(RenameDialog(self.view.speakers, latest)):
            await self._amend(Rename(*names))

    @work
    async def action_mark(self) -> None:
        """The mark is saved at once, and a note for it may follow."""
        mark = Note(round(self.live.status().seconds, 3))
        await self._amend(mark)
        if text := await self.push_screen_wait(TextDialog(f"Marked at {clock(mark.start)}. Add a note?")):
            await self._amend(Note(mark.start, text))

    @work
    async def action_set_title(self) -> None:
        if (title := await self.push_screen_wait(TextDialog("Title", self.text.title))) is not None:
            await self._amend(Title(title))

    @work
    async def action_choose_model(self) -> None:
        rows = [
            (f"{model.name:8} {model.download:>6}{' ' if is_here(model.name) else '↓'}", model.strengths)
            for model in SPEECH_MODELS
        ]
        names = [model.name for model in SPEECH_MODELS]
        running = find_source(self.live.options.model.model).name
        dialog = ChoiceDialog(
            "Model for the next start (↓ needs a download)", rows, names.index(running) if running in names else None
        )
        if (index := await self.push_screen_wait(dialog)) is None:
            return
        try:
            saved, used = save_choice(names[index]), chosen_model()
            note = (
                f"The next start uses {saved}." if used == saved else f"Saved, but SPEECHAPP_MODEL={used} overrides it."
            )
            self.tell(note)
        except SpeechappError as error:
            self.tell(str(error), is_problem=True)

    async def action_review(self) -> None:
        self.wants_review = True
        await self.action_quit()

    async def _amend(self, record: Rename | Note | Title) -> None:
        try:
            await asyncio.to_thread(self.live.amend, record)
        except SpeechappError as error:
            self.tell(str(error), is_problem=True)

    def action_help(self) -> None:
        self.push_screen(HelpDialog(self.live.saved is not None, self.live.options.dictation))

    async def action_quit(self) -> None:
        if self._quitting or self.live.is_fetching:
            self.exit()
        self._quitting = True
        self.live.stop()
        self._show_status()

    async def action_interrupt(self) -> None:
        self._interrupts.handle(signal.SIGINT)
        await self.action_quit()
