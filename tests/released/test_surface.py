"""The commands, flags and Python names that a release documented still exist."""

import functools
import json
from pathlib import Path

import click
import pytest

import speechapp
from speechapp.cli.main import speechapp as root

COMMANDS = json.loads(Path(__file__).with_name("stored").joinpath("surface.json").read_bytes())["commands"]
PYTHON_NAMES = {
    "Recognizer": "transcribe stream align logits letters languages",
    "Stream": "feed partial flush finish",
    "Transcript": "text segments words language load save format",
    "Segment": "text start end words speaker starts_paragraph subtitle",
    "Word": "word start end probability",
    "SpeechappError": "",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_has_its_flags(name):
    command = functools.reduce(
        lambda group, word: group.get_command(click.Context(group), word), name.split()[1:], root
    )
    assert {flag for each in command.params for flag in each.opts + each.secondary_opts} >= set(COMMANDS[name]["flags"])


@pytest.mark.parametrize("name", PYTHON_NAMES)
def test_a_class_has_its_members(name):
    kind = getattr(speechapp, name)
    assert {*dir(kind), *getattr(kind, "__dataclass_fields__", ())} >= set(PYTHON_NAMES[name].split())
