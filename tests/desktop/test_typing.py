"""Text on its way into a real window, on X11 and on Wayland."""

import os
import random
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from Xlib import X

from speechapp.desktop import base, wayland
from speechapp.desktop.base import DesktopError
from speechapp.desktop.delivery import Delivery
from speechapp.desktop.x11 import selection
from tests.desktop.desktops import running
from tests.live.driving import wait_until

on_x11 = pytest.mark.parametrize("screen", ["x11"], indirect=True)
on_sway = pytest.mark.parametrize("screen", ["sway"], indirect=True)

TEXT = (
    "-n \"Lazy\" 'quartz' $(whoami) `id` @ ^ ~ 3.50 €: Größe, École, à côté, İzmir, Łódź.\n"
    "Съешь же ещё этих мягких французских булок, да выпей чаю. "
    "今日は天気がいいので、駅まで歩いて図書館へ本を返しに行きました。𠮷"
)


@on_x11
def test_every_layout_gives_exactly_the_text_with_caps_lock_or_without(screen, window, desktop):
    layouts = [["us"], ["de"], ["fr"], ["us", "-variant", "dvorak"], ["ru", "-variant", ""]]
    for count, layout in enumerate(layouts, 1):
        screen.run("setxkbmap", *layout)
        screen.tap("Caps_Lock")
        locks = screen.modifiers()
        desktop.type(TEXT)
        window.gets(TEXT * count)
        assert screen.modifiers() == locks == (X.LockMask if count % 2 else 0)


@on_x11
def test_the_second_of_two_layouts_types_both_scripts_and_the_layout_is_left_as_it_was(screen, window, desktop):
    screen.run("setxkbmap", "us,ru", "-option", "grp:sclk_toggle")
    screen.tap("Scroll_Lock")
    before = screen.display.get_keyboard_mapping(8, 248)
    desktop.type("Привет, world 1.")
    desktop.close()
    screen.tap("q")
    window.gets("Привет, world 1.й")
    assert screen.display.get_keyboard_mapping(8, 248) == before


@on_sway
def test_another_keyboards_layout_caps_lock_and_ctrl_change_nothing(screen, window, desktop):
    screen.run("swaymsg", "-q", "input type:keyboard xkb_layout de")
    with running("wtype", "-s", "100", "-M", "capslock", "-k", "1", "-M", "ctrl", "-s", "60000"):
        window.gets("1")
        desktop.type(TEXT)
        window.gets(f"1{TEXT}")


@on_x11
@pytest.mark.parametrize("let_go", [True, False])
def test_modifiers_that_are_still_down_make_no_shortcut_and_do_not_stick(screen, window, desktop, monkeypatch, let_go):
    monkeypatch.setattr(base, "MODIFIER_SECONDS", 60 if let_go else 0.2)
    screen.press("Control_L", "Alt_L")
    with ThreadPoolExecutor() as pool:
        pool.submit(desktop.type, "quit")
        if let_go:
            time.sleep(0.2)
            assert window.text == ""
            screen.release("Control_L", "Alt_L")
    window.gets("quit")
    assert screen.modifiers() == 0


def test_a_slow_application_pastes_the_new_text_and_an_image_is_back_afterwards(screen, window, desktop):
    screen.copy(image := random.Random(0).randbytes(1_500_000), "image/png")
    with ThreadPoolExecutor() as pool:
        with window.frozen():
            pasting = pool.submit(desktop.paste, TEXT)
            time.sleep(1.2)
        pasting.result()
    window.gets(TEXT)
    assert screen.clipboard("image/png") == image


def test_what_the_user_copies_during_a_paste_stays(screen, window, desktop, monkeypatch):
    screen.copy(b"old")
    for module in (wayland, selection):
        monkeypatch.setattr(module, "REREAD_SECONDS", 1)
    with ThreadPoolExecutor() as pool:
        pool.submit(desktop.paste, "dictated")
        window.gets("dictated")
        screen.copy(b"new")
    assert screen.clipboard() == b"new"


def test_a_clipboard_whose_owner_does_not_answer_is_left_alone(screen, window, desktop, monkeypatch, tmp_path):
    for module in (wayland, selection):
        monkeypatch.setattr(module, "OWNER_SECONDS", 0.2)
    (old := tmp_path / "old").write_text("old")
    with old.open() as source, running(*screen.clipboard_owner, stdin=source) as owner:
        wait_until(lambda: screen.clipboard() == b"old")
        owner.send_signal(signal.SIGSTOP)
        desktop.paste("dictated")
        owner.send_signal(signal.SIGCONT)
        window.gets("dictated")
        assert screen.clipboard() == b"old"


def test_an_empty_clipboard_is_empty_again(screen, window, desktop):
    desktop.paste("secret")
    window.gets("secret")
    wait_until(lambda: screen.clipboard() == b"", 5)


def test_two_texts_join_with_one_space_in_one_window_and_none_in_the_next(screen, desktop):
    delivery = Delivery(desktop, "type", pytest.fail, pytest.fail)
    with screen.window() as window:
        for text in ("One.", "Two", ", three.\n", "晴れ。", "雨。"):
            delivery.deliver(text)
        window.gets("One. Two, three.\n晴れ。雨。")
        with screen.window() as other:
            delivery.deliver("Four.")
            other.gets("Four.")


@pytest.mark.parametrize("output", ["type", "paste"])
def test_with_no_window_the_text_goes_to_the_clipboard_and_the_user_is_told(screen, desktop, output):
    Delivery(desktop, output, (told := []).append, pytest.fail).deliver("Größe")
    wait_until(lambda: screen.clipboard() == "Größe".encode(), 5)
    assert told == ["no window has the focus. The text is on the clipboard"]


def test_a_paste_that_is_not_taken_is_an_error(screen, window, desktop, monkeypatch):
    for module in (wayland, selection):
        monkeypatch.setattr(module, "PASTE_SECONDS", 0.2)
    with window.frozen(), pytest.raises(DesktopError, match="did not take"):
        desktop.paste("lost")


@on_sway
@pytest.mark.parametrize(
    ("tool", "usage", "keys"),
    [
        ("dotool", "", "key shift+insert"),
        ("ydotool", "recorder", "key shift+insert"),
        ("ydotool", "", "key 42:1 110:1"),
    ],
)
def test_tools_that_press_keys_by_position_are_only_used_to_paste(
    window, desktop, tmp_path, monkeypatch, tool, usage, keys
):
    """The stand-in has the real wtype press the keys, since there is no /dev/uinput to be had."""
    press = f"{shutil.which('wtype')} -s 100 -M shift -k Insert"
    scripts = {"wtype": "exit 1", "dotool": "exit 1"}
    scripts[tool] = f'case "$*$(cat)" in help) echo {usage};; "{keys}"*) {press};; esac'
    for name, script in scripts.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    desktop.type("Größe")
    window.gets("Größe")
