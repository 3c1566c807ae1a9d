import signal

import pytest
from hypothesis import HealthCheck, settings

import speechapp

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, as nohup does with a hang-up. The commands that the tests
# interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
if hasattr(signal, "SIGHUP"):
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def own_data_folder(tmp_path_factory, monkeypatch):
    """No test may touch the saved runs of whoever runs it, or go by their choice of model."""
    monkeypatch.delenv("SPEECHAPP_MODEL", raising=False)
    monkeypatch.setenv("SPEECHAPP_DATA", str(tmp_path_factory.mktemp("data")))


def load_or_skip(model):
    try:
        return speechapp.Recognizer(model)
    except speechapp.SpeechappError as error:
        if "download failed" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.fixture(scope="session")
def recognizer():
    return load_or_skip("large")


@pytest.fixture(scope="session")
def parakeet():
    return load_or_skip("parakeet")


@pytest.fixture(scope="session")
def whisper_tiny():
    return load_or_skip("whisper-tiny")


@pytest.fixture(scope="session")
def base_recognizer():
    return speechapp.Recognizer("base")
