"""The review screen: it shows a transcript, and turns keys into calls on its editor and its player."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.message import Message

from speechapp.errors import SpeechappError
from speechapp.formats.display import printable
from speechapp.formats.reading_speed import characters_per_second
from speechapp.jobs.review.cursor import UNSURE, Cursor, is_fast_cue, next_unsure, word_at
from speechapp.jobs.review.documents import Document, NeedsCopyError, RunDocument, TranscriptFile
from speechapp.jobs.review.editor import Editor
from speechapp.jobs.review.listening import Listening
from speechapp.jobs.review.recordings import Transcribed, Transcription
from speechapp.progress import Step
from speechapp.times import clock, timestamp
from speechapp.transcript import Transcript, milliseconds
from speechapp.tui.dialogs import ChoiceDialog, RenameDialog, TextDialog
from speechapp.tui.review.dialogs import CopyDialog, HelpDialog, ReplaceDialog, SegmentEditor, SpeakerDialog
from speechapp.tui.review.view import FAST_MARK, ReviewView
from speechapp.tui.status import Field
from speechapp.tui.transcript_app import Command, TranscriptApp, bindings
from speechapp.tui.transcript_view import CLOSING_MARKS

CUE_STEP = 0.1  # seconds
TICK_SECONDS = 1 / 20  # the shortest words last about two ticks

COMMANDS = [
    Command("space,p", "play", "Play", "Play from this word, or pause"),
    Command("b", "rewind", "", "Go back 3 s"),
    Command("minus", "slower", "", "Play more slowly"),
    Command("plus,equals_sign", "faster", "", "Play faster"),
    Command("tab", "next_unsure", "Unsure", "Play around the next unsure word"),
    Command("shift+tab", "last_unsure", "", "Play around the unsure word before"),
    Command("enter", "edit", "Edit", "Edit this segment"),
    Command("r", "replace", "Replace", "Replace a phrase everywhere"),
    Command("s", "split", "", "Split the segment before this word"),
    Command("J", "join", "", "Join the next segment to this one"),
    Command("w", "set_speaker", "", "Say who speaks this segment"),
    Command("n", "rename", "Name", "Rename a speaker"),
    Command("R", "remember", "", "Remember a speaker's voice"),
    Command("M", "note", "", "Add, change or delete a note at this word"),
    Command("f", "next_fast", "", "Go to the next cue that is too fast to read"),
    Command("left_square_bracket", "start_earlier", "", "Start this cue earlier"),
    Command("right_square_bracket", "start_later", "", "Start this cue later"),
    Command("left_curly_bracket", "end_earlier", "", "End this cue earlier"),
    Command("right_curly_bracket", "end_later", "", "End this cue later"),
    Command("u,ctrl+z", "undo", "Undo", "Undo"),
    Command("U,ctrl+y", "redo", "", "Redo"),
    Command("O", "restore", "", "Go back to the original"),
    Command("V", "versions", "", "Go back to an earlier version"),
    Command("T", "set_title", "", "Give the run a title"),
    Command("slash", "search", "", "Search the transcript"),
    Command("e", "export", "Export", "Export to a file"),
    Command("c", "copy_segment", "", "Copy this segment, or the selection"),
    Command("a", "copy_all", "", "Copy all of the text"),
    Command("t", "toggle_times", "", "Show or hide the times"),
    Command("question_mark,f1", "help", "Help", "Help"),
    Command("q", "quit", "Quit", "Quit"),
]
ANYWHERE = {"undo", "redo", "restore", "versions", "search", "export", "copy_all", "toggle_times", "help", "quit"}


@dataclass
class News(Message):
    """From the thread that transcribes: a step of loading, more text, the finished file, or why there is none."""

    news: Step | Transcribed | TranscriptFile | Exception


class ReviewApp(TranscriptApp[ReviewView]):
    CSS_PATH: ClassVar[list[str]] = ["../app.tcss", "review.tcss"]  # type: ignore[assignment]
    BINDINGS: ClassVar[list[BindingType]] = [
        *bindings(COMMANDS),
        *(Binding(str(number), f"give_to({number})", show=False) for number in range(1, 10)),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(
        self, source: Document | Transcription, listening: Listening, theme: str | None = None, at: Cursor | None = None
    ) -> None:
        """With `at`, it opens at that word and plays around it."""
        self._fields = [Field(id=name) for name in ("state", "source", "position")]
        super().__init__(ReviewView(self._cursor_moved), Horizontal(*self._fields, id="playing"), COMMANDS, theme)
        self.listening = listening
        self.editor: Editor | None = None  # there is none while the recording is being transcribed
        self.error: Exception | None = None
        self.transcribing: threading.Thread | None = None
        self.loading_line.step = Step("Starting") if isinstance(source, Transcription) else None
        self.exports.opened_at = time.time()
        self._source, self._at = source, at
        self._may_remember: str | None = None
        self._file_name = source.target.name if isinstance(source, Transcription) else source.name

    def on_mount(self) -> None:
        self.call_after_refresh(self._begin)  # once the width is known, so that the text is wrapped only once

    def _begin(self) -> None:
        if isinstance(self._source, Transcription):
            self._show_summary()
            self.transcribing = threading.Thread(target=self._transcribe, args=(self._source,), daemon=True)
            self.transcribing.start()
        else:
            self._open(self._source)
        self.call_after_refresh(self._start_listening)
        self.set_interval(TICK_SECONDS, self._tick)

    def _start_listening(self) -> None:
        self.listening.start()
        if self._at and self.view.segments:
            self.view.put_cursor(self._at)
            self.listening.play_around(self.view.word)

    def _transcribe(self, transcription: Transcription) -> None:
        def progress(step: Step) -> None:
            self.post_message(News(step))

        try:
            for news in transcription.run(progress):
                if not self.post_message(News(news)):
                    return  # the screen has closed
            self.post_message(News(TranscriptFile(transcription.target)))
        except Exception as error:
            self.post_message(News(error))

    def on_news(self, message: News) -> None:
        match news := message.news:
            case Step():
                self.loading_line.step = news
            case Transcribed():
                self.loading_line.step = Step(
                    "Transcribing. You can read and listen meanwhile", news.seconds, news.total
                )
                if news.segments:
                    self.view.show([*self.view.segments, *news.segments])
                    self.refresh_bindings()
                for warning in news.warnings:
                    self.tell(warning, seconds=15)
            case TranscriptFile():
                self.loading_line.step = None
                self._open(news)
            case _:
                self.error = news
                self.exit()

    def _open(self, document: Document) -> None:
        reading_at = self.view.word.start if self.view.segments else None
        self.editor = Editor(document)
        self.view.show_placeholder("There are no words in it.")
        self.view.language = self.editor.text.language
        self.view.show(self.editor.text.entries, self.editor.text.notes)
        if reading_at is not None and self.view.segments:  # speakers' labels may have split the segments
            self.view.put_cursor(word_at(self.view.segments, reading_at), scroll=False)
        for warning in document.warnings if isinstance(document, TranscriptFile) else ():
            self.tell(warning, seconds=15)
        if isinstance(document, TranscriptFile) and self.editor.left_for_original():
            self.tell("This is the original. Press u to have your edits back.", seconds=15)
        self._show_summary()
        self.refresh_bindings()

    def _show_summary(self) -> None:
        words = self.transcript().words
        counts = [f"{len(words):,} word{'s' * (len(words) != 1)}"]
        if unsure := sum(word.probability < UNSURE for word in words):
            counts.append(f"{unsure:,} unsure")
        if fast := sum(is_fast_cue(segment, self.view.language) for segment in self.view.segments):
            counts.append(f"{fast:,} too fast {FAST_MARK}")
        title = self.editor.text.title if self.editor else ""
        self.view.border_title = Content(printable(" · ".join(filter(None, [title, self._file_name]))))
        self.view.border_subtitle = " · ".join([*counts, "edits are saved as you go"]) if self.editor else ""

    def _tick(self) -> None:
        segments, position = self.view.segments, self.listening.position()
        spoken = word_at(segments, position) if segments and position is not None else None
        self.view.light(spoken, with_cursor=not self.listening.is_excerpt)
        state, source, place = self._fields
        doing = "‖ Paused" if position is None else "◌ Reading" if self.listening.waiting else "▶ Playing"
        state.show(Content(doing if self.listening.speed == 1 else f"{doing} {self.listening.speed:g}×"))
        state.set_class(position is not None, "playing")
        source.show(Content(self._cue_times() + printable(self.listening.audio.name if self.listening.audio else "")))
        if segments:
            now = self.view.word.start if position is None else position
            place.show(Content(f"{clock(now)} / {clock(max(segments[-1].end, now))}"))
        self.show_warnings([self.listening.problem])

    def _cue_times(self) -> str:
        segment = self.view.segments[self.view.cursor.segment] if self.view.segments else None
        if not (segment and segment.subtitle):
            return ""
        start, end = (
            timestamp(milliseconds(time)).removeprefix("00:") for time in (segment.subtitle.start, segment.subtitle.end)
        )
        return f"{start} → {end}  {characters_per_second(segment):.0f} cps  "

    def transcript(self) -> Transcript:
        return self.editor.transcript if self.editor else Transcript(tuple(self.view.segments))

    def export_stem(self) -> str:
        return Path(self._file_name).stem

    def is_possible(self, action: str) -> bool:
        if action == "set_title":
            return bool(self.editor and isinstance(self.editor.document, RunDocument))
        needs_a_word = action not in ANYWHERE and any(action == command.action for command in COMMANDS)
        return not needs_a_word or bool(self.view.segments)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_command = action == "give_to" or any(action == command.action for command in COMMANDS)
        keys_are_taken = len(self.screen_stack) > 1 or self.is_searching
        return not (is_command and keys_are_taken) and super().check_action(action, parameters)

    # Listening

    def _cursor_moved(self) -> None:
        if self.listening.is_excerpt:
            self.listening.pause()
        elif self.listening.position() is not None:
            self.listening.play_from(self.view.word.start)

    def action_play(self) -> None:
        if self.listening.position() is None or self.listening.is_excerpt:
            self.view.put_cursor(self.view.cursor)
            self.listening.play_from(self.view.word.start)
        else:
            self.listening.pause()

    def action_rewind(self) -> None:
        self.view.put_cursor(word_at(self.view.segments, self.listening.go_back(self.view.word)))

    def action_slower(self) -> None:
        self.listening.change_speed(-1)

    def action_faster(self) -> None:
        self.listening.change_speed(1)

    def action_next_fast(self) -> None:
        fast = [at for at, each in enumerate(self.view.segments) if is_fast_cue(each, self.view.language)]
        if fast:
            self.view.put_cursor(Cursor(next((at for at in fast if at > self.view.cursor.segment), fast[0]), 0))
            self._cursor_moved()
        else:
            self.tell("No cue is too fast to read.")

    def action_next_unsure(self, direction: int = 1) -> None:
        if cursor := next_unsure(self.view.segments, self.view.cursor, direction):
            self.view.put_cursor(cursor)
            self.listening.play_around(self.view.word)
        else:
            self.tell(f"There is no unsure word {'after' if direction > 0 else 'before'} this one.")

    def action_last_unsure(self) -> None:
        self.action_next_unsure(-1)

    def on_segment_editor_listen(self) -> None:
        self.listening.play_segment(self.view.segments[self.view.cursor.segment])

    # Editing

    def _ready_to_edit(self) -> Editor | None:
        """Playing stops, since it would carry the cursor off."""
        if self.editor is None:
            self.tell("You can edit as soon as the whole recording is transcribed.")
        else:
            self.listening.pause()
            self.view.put_cursor(self.view.cursor)
        return self.editor

    def _edit(self, change: Callable[[Editor], object], then: Callable[[], object] = lambda: None) -> None:
        """`then` is called once the change is saved, which may be in a copy that the user has agreed to."""

        def again(in_a_copy: bool | None) -> None:
            if in_a_copy:
                self.call_later(self._edit, change, then)

        if not (editor := self._ready_to_edit()):
            return
        try:
            change(editor)
        except SpeechappError as error:
            if isinstance(error, NeedsCopyError) and isinstance(file := editor.document, TranscriptFile):
                dialog = CopyDialog(str(error), error.offered, partial(file.continue_in, transcript=editor.transcript))
                self.push_screen(dialog, again)
            else:
                self.tell(f"Not done: {error}", is_problem=True, seconds=8)
            return
        self._file_name = editor.document.name
        self.view.show(editor.text.entries, editor.text.notes)
        self._show_summary()
        self.refresh_bindings()
        then()

    def _edit_with(self, change: Callable[[Editor, str, str], object], answer: tuple[str, str] | None) -> None:
        """With a dialog's old and new text, unless it was cancelled."""
        if answer:
            self._edit(lambda editor: change(editor, *answer))

    def action_edit(self) -> None:
        def save(text: str, then: Callable[[], object]) -> None:
            self._edit(lambda editor: editor.set_text(index, text), then)

        index = self.view.cursor.segment
        if self._ready_to_edit():
            text = self.view.segments[index].text
            self.push_screen(SegmentEditor(text, self.view.cursor_span(), self.view.segment_region(), save))

    def action_replace(self) -> None:
        def replace(editor: Editor, phrase: str, replacement: str) -> None:
            count = editor.replace_everywhere(phrase, replacement)
            self.tell(f"Replaced in {count} place{'s' * (count != 1)}." if count else f"Found no “{phrase}”.")

        if editor := self._ready_to_edit():
            offered = self.screen.get_selected_text() or self.view.word.word.strip().strip(CLOSING_MARKS + '"“”')
            dialog = ReplaceDialog(offered, editor.count)
            self.push_screen(dialog, partial(self._edit_with, replace))

    def action_split(self) -> None:
        cursor = self.view.cursor
        self._edit(lambda editor: editor.split(cursor), partial(self.view.put_cursor, Cursor(cursor.segment + 1, 0)))

    def action_join(self) -> None:
        self._edit(lambda editor: editor.join(self.view.cursor.segment))

    def action_note(self) -> None:
        """A note from a live run need not be at a word's start, so it belongs to the word that is nearest before it."""

        def written(text: str | None) -> None:
            if text is not None and not (own and text and text == own.text):
                self._edit(lambda editor: editor.set_note(own.start if own else self.view.word.start, text))

        if editor := self._ready_to_edit():
            here = (
                note for note in editor.text.notes if word_at(editor.segments, note.start + 0.001) == self.view.cursor
            )
            own = next(here, None)
            self.push_screen(TextDialog("Note (empty deletes it)" if own else "Note", own.text if own else ""), written)

    def action_start_earlier(self) -> None:
        self._move_cue(start=-CUE_STEP)

    def action_start_later(self) -> None:
        self._move_cue(start=CUE_STEP)

    def action_end_earlier(self) -> None:
        self._move_cue(end=-CUE_STEP)

    def action_end_later(self) -> None:
        self._move_cue(end=CUE_STEP)

    def _move_cue(self, start: float = 0.0, end: float = 0.0) -> None:
        def play() -> None:
            if cue := self.view.segments[index].subtitle:
                self.listening.play_cue_edge(cue, at_end=bool(end))

        index = self.view.cursor.segment
        self._edit(lambda editor: editor.move_cue(index, start, end), play)

    def action_set_speaker(self) -> None:
        def chosen(name: str | None) -> None:
            if name is not None:
                self._edit(lambda editor: editor.set_speaker(index, name or None))

        index = self.view.cursor.segment
        if editor := self._ready_to_edit():
            self.push_screen(SpeakerDialog(editor.speakers, editor.segments[index].speaker), chosen)

    def action_give_to(self, number: int) -> None:
        """Go on to the next segment too, so that labelling takes one key for each."""
        index = self.view.cursor.segment
        if not (editor := self._ready_to_edit()):
            return
        if number > len(editor.speakers):
            self.tell(f"There is no speaker {number} yet. Press w to name one.")
        else:
            go_on = partial(self.view.put_cursor, Cursor(index + 1, 0))
            self._edit(lambda editor: editor.set_speaker(index, editor.speakers[number - 1]), go_on)

    def action_rename(self) -> None:
        def rename(names: tuple[str, str] | None) -> None:
            if names:
                self._edit(lambda editor: editor.rename_speaker(*names), partial(self._offer_to_remember, names[1]))

        if not (editor := self._ready_to_edit()):
            return
        if not editor.speakers:
            self.tell("No one is named yet. Press w to say who speaks a segment.")
            return
        dialog = RenameDialog(editor.speakers, editor.segments[self.view.cursor.segment].speaker)
        self.push_screen(dialog, rename)

    def _offer_to_remember(self, name: str) -> None:
        """A voice is personal data, so it takes a key that nothing else has made a habit."""
        if self.listening.audio:
            self._may_remember = name
            self.tell(f"Press R to remember {name}'s voice, so that --speakers names them from now on.", seconds=12)

    def action_remember(self) -> None:
        def chosen(index: int | None) -> None:
            if index is not None and self.listening.audio:
                self.run_worker(partial(self._remember, speakers[index], self.listening.audio), thread=True)

        if not (editor := self._ready_to_edit()):
            return
        if not (speakers := editor.speakers) or not self.listening.audio:
            self.tell("That needs the recording, and a named speaker.")
            return
        wanted = (
            self._may_remember
            if self._may_remember in speakers
            else self.view.segments[self.view.cursor.segment].speaker
        )
        rows = [(name, "a few seconds of it stay on this computer") for name in speakers]
        current = speakers.index(wanted) if wanted in speakers else None
        self.push_screen(ChoiceDialog("Remember the voice of", rows, current), chosen)

    def _remember(self, name: str, audio: Path) -> None:
        from speechapp.recognition.speakers.voices import remember_speaker  # it imports NumPy and PyAV

        said = [segment for segment in self.view.segments if segment.speaker == name]
        try:
            remember_speaker(name, audio, said, self.listening.track)
            self.tell(f"{name}'s voice is remembered, until `speechapp voices forget`.")
        except (SpeechappError, OSError) as error:
            self.tell(f"Not remembered: {error}", is_problem=True, seconds=8)

    def action_undo(self) -> None:
        self._step_back(Editor.undo, "Undid")

    def action_redo(self) -> None:
        self._step_back(Editor.redo, "Redid")

    def _step_back(self, step: Callable[[Editor], tuple[str, int | None]], verb: str) -> None:
        def show() -> None:
            name, index = done[0]
            self.view.put_cursor(
                self.view.cursor if index is None or index == self.view.cursor.segment else Cursor(index, 0)
            )
            self.tell(f"{verb} {name}.")

        done: list[tuple[str, int | None]] = []
        self._edit(lambda editor: done.append(step(editor)), show)

    def action_restore(self) -> None:
        told = "This is the original again. Press u to have your edits back, now or another day."
        self._edit(Editor.restore_original, partial(self.tell, told, seconds=8))

    def action_versions(self) -> None:
        def chosen(index: int | None) -> None:
            if index is not None:
                self._edit(lambda editor: editor.restore(versions[index]))

        if editor := self._ready_to_edit():
            if versions := editor.document.versions():
                self.push_screen(
                    ChoiceDialog("Earlier versions", [(each.kind, each.detail) for each in versions]), chosen
                )
            else:
                self.tell("It has not been edited, so it has no earlier version.")

    def action_set_title(self) -> None:
        def chosen(title: str | None) -> None:
            if title is not None:
                self._edit(lambda editor: editor.set_title(title))

        if editor := self._ready_to_edit():
            self.push_screen(TextDialog("Title", editor.text.title), chosen)

    def action_export(self) -> None:
        document = self.editor and self.editor.document
        self.exports.open_file = document.path if isinstance(document, TranscriptFile) else None
        super().action_export()

    def action_search(self) -> None:
        self.listening.pause()
        super().action_search()

    def action_copy_segment(self) -> None:
        self.copy_selection_or(self.view.segments[self.view.cursor.segment].text, "the segment")

    def action_help(self) -> None:
        self.push_screen(HelpDialog())
