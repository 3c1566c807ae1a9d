"""Fixtures for the tests of live runs and of their screen."""

import sys

import pytest

from speechapp.audio import portaudio
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.live.run import LiveRun
from tests.live.driving import Talker, wait_until
from tests.live.fake_sounddevice import FakeSounddevice
from tests.live.scripted import ScriptedRecognizer


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    """A data folder with no runs of other tests in it."""
    monkeypatch.setenv("SPEECHAPP_DATA", str(tmp_path / "data"))
    return tmp_path / "data"


@pytest.fixture
def engine():
    return ScriptedRecognizer()


@pytest.fixture
def talker():
    return Talker()


@pytest.fixture
def plug_in(monkeypatch):
    """Call it with the machine's hardware."""
    libraries = []

    def install(*hardware, **options):
        libraries.append(FakeSounddevice(*hardware, **options))
        monkeypatch.setitem(sys.modules, "sounddevice", libraries[-1])

    yield install
    for library in libraries:
        library.unjam.set()
    wait_until(lambda: not portaudio.is_in_use())


@pytest.fixture
def begin(engine, plug_in):
    """Call it with a source and options to start a run, which is ended after the test."""
    runs = []

    def start(source, load=engine.load, **options):
        runs.append(LiveRun(source, LiveOptions(**options), load))
        runs[-1].start()
        return runs[-1]

    yield start
    engine.running.set()
    for run in runs:
        run.stop()
        wait_until(run.finished.is_set)
