import tempfile

import pytest

from tests.server.fake import FakeRecognizer
from tests.server.serving import serving


@pytest.fixture
def fake():
    recognizer = FakeRecognizer()
    yield recognizer
    recognizer.scripted.running.set()


@pytest.fixture
def uploads(tmp_path, monkeypatch):
    """The temporary folder of any server that the test starts."""
    folder = tmp_path / "temporary"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def server(fake, uploads):
    with serving(fake) as running:
        yield running
