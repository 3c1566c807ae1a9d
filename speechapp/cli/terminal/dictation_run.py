"""Dictation from its start to its exit status: it joins the session to the desktop and to the control channel."""

import os
import signal
import sys
from contextlib import closing, suppress
from dataclasses import dataclass
from types import FrameType

from speechapp.audio.chime import chime
from speechapp.audio.microphone import Microphone
from speechapp.cli.terminal.console import (
    INTERRUPTED,
    complain,
    discard_output,
    exit_now,
    print_text,
    quiet_c_libraries,
)
from speechapp.cli.terminal.loading_bar import loading_progress
from speechapp.desktop.base import Desktop, DesktopError, KeyActions, wait_for
from speechapp.desktop.chords import Chord
from speechapp.desktop.control_server import answering, only_instance
from speechapp.desktop.current import current_desktop
from speechapp.desktop.delivery import Delivery
from speechapp.jobs.dictation.session import Session
from speechapp.jobs.dictation.transcription import warm_up
from speechapp.jobs.live.interrupts import Interrupts
from speechapp.jobs.live.options import LiveOptions
from speechapp.progress import Progress, Step

STDOUT = 1
START_HERTZ, STOP_HERTZ = 880, 587
LAST_TEXT_SECONDS = 30.0  # how long quitting waits for a text that is under way


@dataclass(frozen=True)
class Controls:
    key: Chord | None
    toggles: bool
    output: str
    limit: float
    sounds: bool


class Presenter:
    """The session's `Listener`."""

    def __init__(self, desktop: Desktop, controls: Controls) -> None:
        self.is_ready = False
        self._desktop, self._sounds = desktop, controls.sounds
        self._steps: set[str] = set()
        self._delivery = Delivery(desktop, controls.output, self.tell, lambda text: print_text(f"{text}\n"))
        self.deliver = self._delivery.deliver
        if controls.output in ("type", "paste"):
            try:
                desktop.typing_method()
            except DesktopError as error:
                self._delivery.output = "clipboard"
                self.tell(f"{error} Meanwhile, texts go to the clipboard.")

    def listening(self, is_listening: bool) -> None:
        self._desktop.catch_escape(is_listening)
        if self._sounds:
            chime(START_HERTZ if is_listening else STOP_HERTZ)
        _log("listening" if is_listening else "stopped")

    def show_step(self, step: Step, bars: Progress) -> None:
        """A model that is fetched later, for another language, holds up a text while no one watches the terminal."""
        if not self.is_ready:
            bars(step)
        elif step.fetches and step.name not in self._steps:
            self._steps.add(step.name)
            self.tell(f"{step.name}; the text comes after that")

    def tell(self, message: str) -> None:
        self._desktop.notify(message)
        _log(message)


class QuitSignals(Interrupts):
    """The first signal ends dictation, and a second Ctrl-C the wait for its last text. Logging out sends several."""

    def handle(self, number: int, frame: FrameType | None = None) -> None:
        is_first = not self.count
        super().handle(number)
        if is_first:
            raise KeyboardInterrupt


def run_dictation(device: str | None, options: LiveOptions, controls: Controls) -> None:
    """It ends by a signal, or with the desktop."""
    QuitSignals().__enter__()  # for good, since a late signal must not kill it either
    if sys.platform == "linux":  # xclip outlives us, and would hold a pipe open
        sys.stdout = os.fdopen(os.dup(STDOUT), "w", errors="replace")
        discard_output(STDOUT)
    with only_instance(), quiet_c_libraries(), closing(_find_desktop(controls)) as desktop:
        microphone, presenter = Microphone(device), Presenter(desktop, controls)
        session = Session(microphone, options, controls.limit, presenter)
        with suppress(KeyboardInterrupt), answering(lambda action: _answer(session, action)):
            how = _watch_key(desktop, session, controls)
            with loading_progress() as progress:
                recognizer = options.model.load(lambda step: presenter.show_step(step, progress))
                warm_up(recognizer, options)
            presenter.is_ready = True
            session.begin(recognizer)
            _log(f"ready: {how}")
            while not session.failed.wait(1):  # with no timeout, Windows would not deliver Ctrl-C
                pass
        if session.error:
            raise session.error
        with suppress(KeyboardInterrupt):
            session.quit()
            wait_for(lambda: session.state != "transcribing", LAST_TEXT_SECONDS)
    if session.state == "transcribing":
        exit_now(INTERRUPTED)
    raise KeyboardInterrupt


def _find_desktop(controls: Controls) -> Desktop:
    try:
        return current_desktop()
    except DesktopError:
        if controls.output != "stdout":
            raise
        return Desktop()


def _watch_key(desktop: Desktop, session: Session, controls: Controls) -> str:
    """Returns how the user dictates."""
    if controls.key is None:
        return "`speechapp dictate toggle` starts and stops"
    press, release = (session.toggle, lambda: None) if controls.toggles else (session.start, session.stop)
    try:
        desktop.watch_key(controls.key, KeyActions(press, release, session.cancel, _quit))
    except DesktopError as error:
        if desktop.has_global_keys:
            desktop.notify(str(error))
        return str(error)
    return f"{'press' if controls.toggles else 'hold'} {controls.key} and talk. Escape cancels"


def _answer(session: Session, action: str) -> tuple[int, str]:
    if action == "status":
        state = session.state
        return (1, "still loading the model") if state == "loading" else (0, state)
    if action == "start":
        (press := session.start()).begun.wait()
        return (1, press.problem) if press.cut_short else (0, "")
    {"stop": session.stop, "toggle": session.toggle, "cancel": session.cancel}[action]()
    return 0, ""


def _quit() -> None:
    signal.raise_signal(signal.SIGTERM)


def _log(message: str) -> None:
    with suppress(OSError):  # its terminal may have closed
        complain(message)
