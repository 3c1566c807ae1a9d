"""The global key on X11."""

import threading
import time

import pytest

from speechapp.desktop.base import DesktopError, KeyActions
from speechapp.desktop.chords import parse_chord
from speechapp.desktop.x11.hotkey import Hotkey
from tests.desktop.desktops import HOTKEY
from tests.live.driving import wait_until


def watch(chord, on_press=lambda: None):
    seen = []
    actions = KeyActions(lambda: (seen.append("press"), on_press()), lambda: seen.append("release"), list, list)
    Hotkey(parse_chord(chord), actions)
    return seen


def test_repeats_that_are_read_late_are_still_one_press_and_the_next_is_another(x11):
    seen = watch("ctrl+alt+space", (caught_up := threading.Event()).wait)
    x11.press(*HOTKEY)
    time.sleep(0.8)  # the server repeats a key after 0.66 s
    x11.release(*HOTKEY)
    time.sleep(0.1)
    x11.tap(*HOTKEY)
    caught_up.set()
    wait_until(lambda: len(seen) >= 4)
    time.sleep(0.1)
    assert seen == ["press", "release"] * 2


def test_a_modifier_alone_can_be_the_key(x11):
    seen = watch("ctrl_r")
    x11.tap("Control_R")
    wait_until(lambda: seen == ["press", "release"])


def test_a_key_that_another_program_has_taken_is_reported(x11):
    watch("super+d")
    with pytest.raises(DesktopError, match=r"taken super\+d.*--key"):
        watch("Win+D")
