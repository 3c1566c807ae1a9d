import pytest

from speechapp import SpeechappError
from tests.whisper.speaking import with_few_languages


class Shelf:
    """The models that `auto` can have, and those that it would have downloaded."""

    def __init__(self, parakeet, whisper):
        self.parakeet, self.whisper, self.asked = parakeet, whisper, []

    def load(self, source, precision, progress, may_download, backend):
        if source.name == "parakeet":
            return self.parakeet
        self.asked += [source.name] * may_download
        if not self.whisper:
            raise SpeechappError(f"model {source.name}: run `speechapp models fetch {source.name}`")
        return self.whisper


@pytest.fixture
def shelf(parakeet, whisper_tiny, monkeypatch):
    shelf = Shelf(parakeet._models.first, with_few_languages(whisper_tiny))
    monkeypatch.setattr("speechapp.recognition.recognizer.load_model", shelf.load)
    return shelf
