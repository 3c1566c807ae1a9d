"""The clipboard, borrowed for a paste.

On X11 its owner hands the data to each reader in turn, so the owner knows when the application has read it. Whatever
was there is then served again, in all its formats, for as long as the program runs.
"""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

from Xlib import X, Xatom, error
from Xlib.protocol.event import SelectionNotify

from speechapp.desktop.base import MANAGER_SECONDS, OWNER_SECONDS, PASTE_SECONDS, REREAD_SECONDS, DesktopError, wait_for
from speechapp.desktop.x11.connection import connect, events

TEXT_TARGETS = ("UTF8_STRING", "text/plain;charset=utf-8")
NOT_DATA = ("TARGETS", "TIMESTAMP", "MULTIPLE", "SAVE_TARGETS", "DELETE", "INSERT_PROPERTY", "INSERT_SELECTION")
PRIVATE = "x-kde-passwordManagerHint"  # clipboard managers keep no history of what offers this
CHUNK = 200_000  # bytes; a request holds at most 256 kB, and more is sent in steps
STRANGER_SECONDS = 2.0  # a reader that is not the focused window may be its helper, or may be a clipboard manager


class Data(NamedTuple):
    type: int
    format: int  # bits in an item
    value: Any


class Selection:
    def __init__(self) -> None:
        self._display, self._reader = connect(), connect()
        self._atom = self._display.get_atom
        self._window, self._inbox = (
            each.screen().root.create_window(0, 0, 1, 1, 0, X.CopyFromParent, event_mask=X.PropertyChangeMask)
            for each in (self._display, self._reader)
        )
        self._clipboard = self._atom("CLIPBOARD")
        self._offered: dict[int, Data] = {}
        self._readers: list[int] = []  # the windows that have read the data
        self._transfers: dict[tuple[int, int], Data] = {}  # what is left to send, for each window and property
        threading.Thread(target=self._serve, name="clipboard", daemon=True).start()

    def copy(self, text: str) -> None:
        self._offer(self._as_targets(text))

    def paste(self, text: str, focused: int, press: Callable[[], None]) -> bool:
        """False if the clipboard was not to be had: its owner does not answer, or the user copied something first."""
        try:
            saved = self._offered if self._is_ours() else self._read_all()
        except TimeoutError:
            return False
        self._offer(self._as_targets(text) | {self._atom(PRIVATE): Data(Xatom.STRING, 8, b"secret")})
        try:
            time.sleep(MANAGER_SECONDS)
            was_read, self._readers = bool(self._readers), []
            press()
            if not wait_for(lambda: self._readers or not self._is_ours(), PASTE_SECONDS):
                raise DesktopError("the window did not take the paste")
            own_bits = self._display.display.info.resource_id_mask  # the rest of a window's id is its program's
            if self._readers:
                wait_for(lambda: any(each | own_bits == focused | own_bits for each in self._readers), STRANGER_SECONDS)
                time.sleep(REREAD_SECONDS)
            return was_read or bool(self._readers)
        finally:
            if self._is_ours():
                self._offer(saved)

    def _as_targets(self, text: str) -> dict[int, Data]:
        targets = {self._atom(name): Data(self._atom(name), 8, text.encode()) for name in TEXT_TARGETS}
        return targets | {Xatom.STRING: Data(Xatom.STRING, 8, text.encode("latin-1", "replace"))}

    def _is_ours(self) -> bool:
        return self._display.get_selection_owner(self._clipboard) == self._window

    def _offer(self, targets: dict[int, Data]) -> None:
        self._offered, self._readers = targets, []
        owner = self._window if targets else self._display.create_resource_object("window", X.NONE)
        owner.set_selection_owner(self._clipboard, X.CurrentTime)
        self._display.sync()

    def _read_all(self) -> dict[int, Data]:
        listing, skipped = self._read(self._atom("TARGETS")), set(map(self._atom, NOT_DATA))
        targets = listing.value if listing and listing.format == 32 else ()
        return {target: data for target in targets if target not in skipped and (data := self._read(target))}

    def _read(self, target: int) -> Data | None:
        inbox = self._atom("SPEECHAPP_INBOX")

        def take(has_come: Callable[[Any], bool]) -> Any:
            event = next(filter(has_come, events(self._reader, OWNER_SECONDS)), None)
            if event is None:
                raise TimeoutError
            return self._inbox.get_property(inbox, X.AnyPropertyType, 0, 2**28, delete=True)

        self._inbox.convert_selection(self._clipboard, target, inbox, X.CurrentTime)
        piece = take(lambda event: event.type == X.SelectionNotify and event.target == target)
        if piece is None or piece.property_type != self._atom("INCR"):
            return piece and Data(piece.property_type, piece.format, piece.value)
        pieces = []
        while (piece := take(lambda event: getattr(event, "state", None) == X.PropertyNewValue)) and piece.value:
            pieces.append(piece)
        return Data(pieces[0].property_type, 8, b"".join(bytes(each.value) for each in pieces)) if pieces else None

    def _serve(self) -> None:
        with suppress(error.ConnectionClosedError):
            while True:
                event = self._display.next_event()
                if event.type == X.SelectionRequest:
                    self._answer(event)
                elif event.type == X.PropertyNotify and event.state == X.PropertyDelete:
                    self._send_more(event.window, event.atom)
                self._display.flush()

    def _answer(self, request: Any) -> None:
        window, target, place = request.requestor, request.target, request.property or request.target
        if target == self._atom("TARGETS"):
            window.change_property(place, Xatom.ATOM, 32, [target, *self._offered])
        elif (data := self._offered.get(target)) is None:
            place = X.NONE
        elif len(data.value) > CHUNK:
            window.change_attributes(event_mask=X.PropertyChangeMask)
            window.change_property(place, self._atom("INCR"), 32, [len(data.value)])
            self._transfers[window.id, place] = data
        else:
            window.change_property(place, *data)
        if place and target not in (self._atom("TARGETS"), self._atom(PRIVATE)):
            self._readers.append(window.id)
        answer = {"selection": request.selection, "target": target, "property": place}
        window.send_event(SelectionNotify(time=request.time, requestor=window, **answer))

    def _send_more(self, window: Any, place: int) -> None:
        """An empty piece ends a transfer."""
        if data := self._transfers.pop((window.id, place), None):
            window.change_property(place, data.type, data.format, data.value[:CHUNK])
            if data.value:
                self._transfers[window.id, place] = data._replace(value=data.value[CHUNK:])
