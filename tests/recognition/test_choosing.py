"""Which model a command runs."""

import json
import sys

import click
import pytest
from click.testing import CliRunner

from speechapp import SpeechappError
from speechapp.cli.main import speechapp
from speechapp.cli.options import decoding_options, model_options
from speechapp.models.choice import save_choice, saved_choice, settings_path
from tests.live.terminal import Terminal


@click.command()
@model_options
@decoding_options
def show(model, decoding):
    click.echo(f"running {model.model}")


SHOW = [sys.executable, "-c", "from tests.recognition.test_choosing import show; show()"]


def model_for(*arguments):
    return CliRunner().invoke(show, arguments, catch_exceptions=False).output.removeprefix("running ").strip()


def test_the_flag_beats_the_variable_which_beats_the_saved_choice(monkeypatch):
    assert model_for() == "auto"
    assert CliRunner().invoke(speechapp, ["models", "use", "parakeet"]).exit_code == 0
    assert json.loads(settings_path().read_text()) == {"version": 1, "model": "parakeet"}
    assert model_for() == "parakeet"
    monkeypatch.setenv("SPEECHAPP_MODEL", "base")
    assert model_for() == "base"
    assert model_for("--model", "large") == "large"


def test_another_language_passes_over_a_saved_model_for_english():
    save_choice("base")
    assert [model_for("--language", code) for code in ("de", "DE-at", "en")] == ["auto", "auto", "base"]
    assert model_for("--language", "German") == "auto"


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("--model large --language de", "large does not know the language de; use the model auto"),
        ("--model whisper --translate", "whisper does not translate; use the model whisper-small, or auto"),
        ("--model turbo --translate", "model turbo: that Whisper is called whisper here"),
        ("--model medium.en --translate", "model medium.en: that Whisper is called openai/whisper-medium.en here"),
    ],
)
def test_a_named_model_that_will_not_do_is_refused_before_its_download(flags, cure):
    result = CliRunner().invoke(speechapp, ["transcribe", "a.wav", *flags.split()])
    assert (result.exit_code, result.stderr) == (1, f"speechapp: {cure}\n")


def test_the_default_can_be_chosen_again():
    save_choice("large")
    assert CliRunner().invoke(speechapp, ["models", "use", "auto"]).exit_code == 0
    assert model_for() == "auto"


def test_an_unsupported_language_gets_the_list():
    result = CliRunner().invoke(speechapp, ["transcribe", "a.wav", "--language", "xx"])
    assert result.exit_code != 0
    assert "cs, cy, da, de" in result.output
    assert len(result.output.splitlines()) == 1


@pytest.mark.parametrize("name", ["larg", "language", ""])
def test_what_is_no_speech_model_is_not_saved(name):
    assert CliRunner().invoke(speechapp, ["models", "use", name]).exit_code == 1
    assert saved_choice() is None


def test_damaged_settings_get_a_line_with_the_cure():
    settings_path().write_text("{")
    with pytest.raises(SpeechappError, match="models use"):
        saved_choice()
    assert CliRunner().invoke(speechapp, ["models", "use", "base"]).exit_code == 0


def test_a_newcomer_at_a_terminal_is_asked_nothing_and_told_nothing(tmp_path):
    no_models = dict.fromkeys(("SPEECHAPP_CACHE", "HF_HOME", "HF_HUB_CACHE"), str(tmp_path))
    with Terminal(program=SHOW, env=no_models) as terminal:
        assert terminal.wait() == 0
    assert terminal.raw.strip() == "running auto"
