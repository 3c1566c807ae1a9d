import pytest
from click.testing import CliRunner

from speechapp.cli.main import speechapp
from tests.batch.commands import Counted


@pytest.fixture
def model(base_recognizer, monkeypatch):
    """Every command in this process gets the session's real `base` model, and its use is counted."""
    counted = Counted(base_recognizer)
    monkeypatch.setattr("speechapp.recognition.recognizer.Recognizer", counted.load)
    return counted


@pytest.fixture
def run(model, tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=None):
        model.loads = model.seconds = 0
        return CliRunner().invoke(speechapp, list(map(str, arguments)), input=stdin, catch_exceptions=False)

    return run
