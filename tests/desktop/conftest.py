from contextlib import closing

import pyperclip
import pytest

from speechapp.desktop.current import current_desktop
from tests.desktop.desktops import DESKTOP_VARIABLES, Sway, XServer
from tests.live.fixtures import data, engine, plug_in  # noqa: F401
from tests.live.sound_server import server  # noqa: F401


@pytest.fixture(autouse=True)
def own_session(tmp_path, monkeypatch):
    """No test may reach the desktop, or the dictation, of whoever runs it."""
    for name in DESKTOP_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(pyperclip, "copy", pyperclip.lazy_load_stub_copy)  # it keeps to the first program it finds
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", "disabled:")
    monkeypatch.setenv("YDOTOOL_SOCKET", str(tmp_path / "none"))


def start(kind, monkeypatch):
    if missing := kind.missing():
        pytest.skip(f"needs {', '.join(missing)}")
    with kind() as screen:
        for name, value in screen.variables.items():
            monkeypatch.setenv(name, value)
        yield screen


@pytest.fixture
def x11(own_session, monkeypatch):
    yield from start(XServer, monkeypatch)


@pytest.fixture
def sway(own_session, monkeypatch):
    yield from start(Sway, monkeypatch)


@pytest.fixture(params=["x11", "sway"])
def screen(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def window(screen):
    with screen.window() as window:
        yield window


@pytest.fixture
def desktop(screen):
    with closing(current_desktop()) as desktop:
        yield desktop
