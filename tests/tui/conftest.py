import pytest

from tests.live.fixtures import begin, data, engine, plug_in, talker  # noqa: F401


@pytest.fixture
def anyio_backend():
    return "asyncio"
