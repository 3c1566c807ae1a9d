"""The three requests of the X Keyboard Extension that typing needs. python-xlib has none of them."""

from typing import Any

from Xlib.display import Display
from Xlib.protocol import rq

CORE_KEYBOARD = 0x100


def _request(minor: int, *fields: Any) -> Any:
    return rq.Struct(rq.Card8("opcode"), rq.Opcode(minor), rq.RequestLength(), *fields)


def _reply(*fields: Any) -> Any:
    return rq.Struct(rq.ReplyCode(), rq.Pad(1), rq.Card16("sequence_number"), rq.ReplyLength(), *fields)


class UseExtension(rq.ReplyRequest):
    _request = _request(0, rq.Card16("major"), rq.Card16("minor"))
    _reply = _reply(rq.Pad(24))


class GetState(rq.ReplyRequest):
    _request = _request(4, rq.Card16("device"), rq.Pad(2))
    _reply = _reply(rq.Pad(1), rq.Card8("held"), rq.Pad(1), rq.Card8("locked"), rq.Card8("group"), rq.Pad(19))


class LatchLockState(rq.Request):
    _request = _request(5, rq.Card16("device"), rq.Card8("affected"), rq.Card8("locked"), rq.Pad(8))


class Xkb:
    def __init__(self, display: Display) -> None:
        self._address = {"display": display.display, "opcode": display.query_extension("XKEYBOARD").major_opcode}
        UseExtension(**self._address, major=1, minor=0)

    def state(self) -> GetState:
        """The masks of the modifiers that are `held` and `locked`, and the layout's number, `group`."""
        return GetState(**self._address, device=CORE_KEYBOARD)

    def lock(self, affected: int, locked: int) -> None:
        LatchLockState(**self._address, device=CORE_KEYBOARD, affected=affected, locked=locked)
