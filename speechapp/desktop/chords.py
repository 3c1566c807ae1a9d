"""A key with its modifiers, as `--key` names it."""

from dataclasses import dataclass
from string import ascii_lowercase, digits

from speechapp.errors import InvalidInputError

DEFAULT_KEY = "ctrl+alt+space"
MODIFIERS = ("ctrl", "alt", "shift", "super")
ALIASES = {"control": "ctrl", "option": "alt", "cmd": "super", "command": "super", "win": "super"}
# Our names, which are also pynput's, and X11's.
KEYS = {
    **{name: name for name in ("space", *ascii_lowercase, *digits)},
    **{f"f{number}": f"F{number}" for number in range(1, 21)},
    **{name: name.title() for name in ("insert", "pause", "scroll_lock", "menu", "home", "end")},
    **{"ctrl_r": "Control_R", "alt_r": "Alt_R", "shift_r": "Shift_R", "cmd_r": "Super_R"},
}


@dataclass(frozen=True)
class Chord:
    modifiers: frozenset[str]
    key: str

    @property
    def own_modifier(self) -> str | None:
        """The modifier that the key is itself, as the right Ctrl is."""
        name = self.key.removesuffix("_r")
        return ALIASES.get(name, name) if name != self.key else None

    def __str__(self) -> str:
        return "+".join([*(name for name in MODIFIERS if name in self.modifiers), self.key])


def parse_chord(text: str) -> Chord:
    *modifiers, key = (ALIASES.get(name := part.strip(" <>"), name) for part in text.lower().split("+"))
    if unknown := [name for name in modifiers if name not in MODIFIERS]:
        raise InvalidInputError(f"{unknown[0]!r} is not one of the modifiers {', '.join(MODIFIERS)}")
    if key not in KEYS:
        named = ", ".join(name for name in KEYS if len(name) > 3 or name == "end")
        raise InvalidInputError(f"{text!r} does not end in a key: a letter, a digit, f1 to f20, {named}")
    if (len(key) == 1 or key == "space") and set(modifiers) <= {"shift"}:
        raise InvalidInputError(f"{text!r} is needed for typing; add ctrl, alt or super")
    return Chord(frozenset(modifiers), key)
