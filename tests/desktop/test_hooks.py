"""The part of macOS's and Windows' hotkey that can be run anywhere."""

from types import SimpleNamespace

import pytest

from speechapp.desktop import base
from speechapp.desktop.base import KeyActions
from speechapp.desktop.chords import parse_chord
from speechapp.desktop.hooks import KeyFilter

KEY, ESCAPE, OTHER = 1, 2, 3


def watching(chord):
    seen = []
    actions = KeyActions(*(lambda name=name: seen.append(name) for name in ("press", "release", "escape", "closed")))
    return KeyFilter(parse_chord(chord), KEY, ESCAPE, actions), seen


@pytest.mark.parametrize(("chord", "modifiers"), [("Ctrl+Option+Space", {"ctrl", "alt"}), ("cmd_r", {"super"})])
def test_a_key_that_repeats_is_one_press_even_if_its_modifiers_go_up_first(chord, modifiers):
    keys, seen = watching(chord)
    assert all([keys.takes(KEY, True, lambda: modifiers), keys.takes(KEY, True, set), keys.takes(KEY, False, set)])
    assert seen == ["press", "release"]


def test_applications_keep_every_other_key_and_escape_between_dictations():
    keys, seen = watching("ctrl+space")
    assert not any(keys.takes(code, is_down, set) for code in (KEY, ESCAPE, OTHER) for is_down in (True, False))
    keys.catches_escape = True
    assert keys.takes(ESCAPE, True, set) and keys.takes(ESCAPE, False, set)
    assert seen == ["escape"]


@pytest.mark.parametrize(
    ("hotkey", "modifier", "types"), [(0, 1.9, True), (0, 2.2, False), (5.95, 6.2, True), (6, 9, False)]
)
def test_typing_waits_2_seconds_for_modifiers_from_the_release_of_the_hotkey(monkeypatch, hotkey, modifier, types):
    """The numbers are when each goes up."""
    waits = []
    monkeypatch.setattr(base, "time", SimpleNamespace(monotonic=lambda: sum(waits), sleep=waits.append))
    assert base.wait_for_release(lambda: sum(waits) < hotkey, lambda: sum(waits) < modifier) == types
