"""What holds for every command."""

import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from speechapp.cli.main import speechapp
from speechapp.cli.terminal.console import quiet_c_libraries
from tests.batch.commands import SPEECHAPP


@pytest.mark.parametrize(
    ("line", "flag"),
    [
        ("transcribe --hints a x.wav --hints=b", "--hints"),
        ("convert x.json -oa --output-dir b", "--output-dir"),
        ("transcribe --model base x.wav --model large", "--model"),
        ("history export -o a -o b", "--output"),
        ("--theme dark --theme light", "--theme"),
    ],
)
def test_a_second_value_for_a_flag_is_refused(line, flag):
    result = CliRunner().invoke(speechapp, line.split())
    assert result.exit_code == 2 and f"{flag} is given 2 times" in result.stderr


def test_the_same_value_twice_or_a_name_like_a_flag_is_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line = "convert --max-lines 1 --max-lines 1 -- --max-lines=2"
    assert "--max-lines=2: no such file" in CliRunner().invoke(speechapp, line.split()).stderr


@pytest.mark.parametrize("module", ["dataclasses", "click", "speechapp.cli.commands.transcribe"])
def test_ctrl_c_during_the_imports_is_quiet(module):
    program = f"""
import runpy, sys
class Interrupter:
    def find_spec(self, name, *rest):
        if name == {module!r}:
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupter())
runpy.run_module("speechapp", run_name="__main__")
"""
    result = subprocess.run([sys.executable, "-c", program, "transcribe", "a.wav"], capture_output=True)
    assert (result.returncode, result.stderr) == (130, b"")


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")
@pytest.mark.parametrize("name", ["txt", "srt", "json"])
def test_control_characters_do_not_reach_a_terminal(name, tmp_path):
    segment = {"start": 0, "end": 2, "text": "Hi \x1b[2J\x07\x9b there", "speaker": "\x1b]0;Ann"}
    (tmp_path / "a.json").write_text(json.dumps({"segments": [segment]}))
    ours, theirs = os.openpty()
    subprocess.run([*SPEECHAPP, "convert", tmp_path / "a.json", "-f", name], stdout=theirs, check=True)
    os.close(theirs)
    shown = os.read(ours, 4096).decode()
    os.close(ours)
    assert "there" in shown and not set(shown) & set("\x1b\x07\x9b")


def test_windows_keeps_the_handle_of_its_standard_error(monkeypatch):
    moved = []
    with monkeypatch.context() as windows:
        windows.setattr("sys.platform", "win32")
        windows.setattr("os.dup2", lambda *descriptors: moved.append(descriptors))
        with quiet_c_libraries():
            pass
    assert not moved


def test_what_is_no_command_gets_the_one_that_was_meant():
    for word, meant in (("transcrbe", "transcribe"), (__file__, "transcribe FILE")):
        result = CliRunner().invoke(speechapp, [word])
        assert result.exit_code == 2 and f"`speechapp {meant}`" in result.stderr
    assert "...\n" not in CliRunner().invoke(speechapp, ["--help"]).stdout.partition("Commands:")[2]


def test_an_output_that_looks_like_a_file_is_explained_and_a_dash_prints(run, tmp_path):
    (tmp_path / "a.srt").write_text("1\n00:00:01,000 --> 00:00:02,000\nHello.\n")
    assert run("convert", "a.srt", "-o", "-").stdout == "Hello.\n"
    assert "-o names a folder; for one file, use -f vtt > b.vtt" in run("convert", "a.srt", "-o", "b.vtt").stderr
