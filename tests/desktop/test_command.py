"""`speechapp dictate` as a process: a sound server plays, keys are pressed, and a real window gets the text."""

import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from speechapp.cli.main import speechapp
from speechapp.desktop import control
from speechapp.desktop.control import ask, control_folder
from speechapp.desktop.control_server import answering, only_instance
from speechapp.desktop.current import examine_desktop
from tests.clips import text_of
from tests.desktop.desktops import HOTKEY, READY
from tests.live.driving import REAL, Command, plain_words, run_command, saved_texts, wait_until


@contextmanager
def dictating(*arguments, **options):
    with Command("dictate", *arguments, **options) as command:
        wait_until(lambda: command.has_said(READY) or command.process.poll())
        assert command.has_said(READY), command.errors
        yield command


def presses(command):
    return command.errors.count("speechapp: listening\n")


def is_recording():
    return bool(subprocess.run(["pactl", "list", "short", "source-outputs"], capture_output=True).stdout)


def test_holding_the_key_types_a_recording_on_x11(x11, server, parakeet):
    with x11.window() as window, dictating(program=REAL) as dictate:
        assert not is_recording()
        x11.press(*HOTKEY)
        wait_until(lambda: presses(dictate))
        server.play("clip", "room")
        x11.release(*HOTKEY)
        wait_until(lambda: ask("status") == (0, "ready"))
        window.gets(" ".join(saved_texts()))
        assert plain_words(window.text) == text_of("clip").split()
        assert not is_recording()


def test_the_key_repeats_escape_cancels_and_neither_reaches_the_window(x11, server):
    x11.tap("Caps_Lock")
    with x11.window() as window, dictating() as dictate:
        x11.press(*HOTKEY)
        wait_until(lambda: presses(dictate) == 1)
        server.say("five six", "room", pause=0)  # the X server repeats the key after 0.66 s
        x11.tap("Escape")
        x11.release(*HOTKEY)
        wait_until(lambda: dictate.has_said("stopped"))
        time.sleep(0.1)  # any sooner than a hand can, the next press would be the key repeating
        x11.press(*HOTKEY)
        wait_until(lambda: presses(dictate) == 2)
        server.say("| good morning", "room", pause=0.2)
        x11.release("space")  # the modifiers stay down
        window.gets("good morning")
        x11.release(*HOTKEY)
        x11.tap("Escape")
        window.gets("good morning\x1b")
        assert presses(dictate) == 2


def test_toggle_with_another_key_which_doctor_finds_taken_and_logging_out_ends_it(x11, server):
    with dictating("--toggle", "--key", "F9", "--output", "stdout") as dictate:
        x11.tap("F9")
        wait_until(lambda: presses(dictate))
        server.say("| one two", "room", pause=0.2)
        x11.tap("F9")
        wait_until(lambda: dictate.output == ["one two\n"])
        assert "is running" in next(each.detail for each in examine_desktop() if each.subject == "Hotkey")
        x11.close()
        assert dictate.wait() == 130


def test_a_binding_to_toggle_types_two_presses_with_one_space_on_sway(sway, server):
    with sway.window() as window, dictating() as dictate:
        assert dictate.has_said("Bind one to `speechapp dictate toggle`")
        for count, text in enumerate(("good morning", "one two"), 1):
            assert run_command("dictate", "toggle", program=REAL).returncode == 0
            wait_until(lambda count=count: presses(dictate) == count)
            server.say(f"| {text}", "room", pause=0.2)
            assert run_command("dictate", "toggle", program=REAL).returncode == 0
        window.gets("good morning one two")


def test_wayland_with_no_typing_tool_says_what_to_install_and_uses_the_clipboard(sway, server, tmp_path):
    for program in ("wl-copy", "wl-paste", "cat", "rm", "pactl"):
        (tmp_path / program).symlink_to(shutil.which(program))
    with dictating(env={"PATH": str(tmp_path)}) as dictate:
        assert dictate.has_said("Install wtype")
        assert ask("start") == (0, "")
        server.say("| one two", "room", pause=0.2)
        ask("stop")
        wait_until(lambda: sway.clipboard() == b"one two")


def test_there_is_one_at_a_time_and_a_crash_leaves_nothing_in_the_way(server):
    def says(*arguments):
        result = run_command("dictate", *arguments, text=True)
        return result.returncode, result.stdout + result.stderr

    not_running = (1, "speechapp: dictation is not running; start it with `speechapp dictate`\n")
    assert says("toggle") == not_running
    with dictating("--output", "stdout"):
        assert says("status") == (0, "ready\n")
        assert says() == (1, "speechapp: dictation is running already; `speechapp dictate toggle` talks to it\n")
        assert stat.S_IMODE(control_folder().stat().st_mode) == 0o700
    assert (control_folder() / "socket").exists() and says("status") == not_running
    with dictating("--output", "stdout") as dictate:
        ask("start")
        server.say("| one two", "room", pause=0.2)
        dictate.process.terminate()
        assert dictate.wait() == 130
    assert dictate.output == ["one two\n"] and saved_texts() == ["one two"]


def test_the_several_signals_of_logging_out_lose_no_text(server):
    with dictating("--output", "stdout", env={"SCRIPTED_SLOWNESS": "1.5"}) as dictate:
        ask("start")
        server.say("one two", "room", pause=0.2)
        dictate.process.terminate()
        wait_until(lambda: dictate.has_said("stopped"))
        dictate.process.send_signal(signal.SIGHUP)
        dictate.wait()
    assert dictate.output == ["one two\n"] and saved_texts() == ["one two"]


def test_toggle_imports_no_library():
    command = [sys.executable, "-X", "importtime", "-m", "speechapp", "dictate", "toggle"]
    imports = subprocess.run(command, capture_output=True, text=True).stderr
    assert "speechapp.desktop.control" in imports
    assert not any(name in imports for name in ("click", "numpy", "platformdirs", "speechapp.cli"))


def test_where_there_are_no_unix_sockets_a_request_needs_the_secret(monkeypatch):
    monkeypatch.setattr(control, "HAS_UNIX_SOCKETS", False)
    with only_instance(), answering(lambda action: (0, action)):
        assert ask("status") == (0, "status")
        path = control_folder() / control.PORT_FILE
        path.write_text(f"{path.read_text().split()[0]} guess")
        assert control.run_action("status") == 1


def test_a_folder_whose_path_is_too_long_for_a_socket_works(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / ("long" * 30)))
    here = Path.cwd()
    with only_instance(), answering(lambda action: (0, action)):
        assert ask("stop") == (0, "stop")
    assert Path.cwd() == here


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--key", "ctrl+alt"], "does not end in a key"),
        (["--key", "hyper+a"], "modifiers"),
        (["--key", "shift+a"], "needed for typing"),
        (["stop", "--toggle"], "no options"),
    ],
)
def test_bad_arguments_get_their_cause(arguments, message):
    result = CliRunner().invoke(speechapp, ["dictate", *arguments])
    assert result.exit_code == 2 and message in result.output


@pytest.mark.parametrize(
    ("kind", "typing", "hotkey"), [("x11", "XTEST", "is free"), ("sway", "wtype", "dictate toggle")]
)
def test_doctor_says_what_works_on_this_desktop(request, kind, typing, hotkey):
    request.getfixturevalue(kind)
    findings = {each.subject: each.detail + each.cure for each in examine_desktop()}
    assert typing in findings["Typing"] and hotkey in findings["Hotkey"]
