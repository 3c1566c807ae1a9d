import pytest

from speechapp.engine.cuda import require_gpu
from speechapp.errors import SpeechappError


@pytest.fixture(scope="session")
def gpu():
    try:
        require_gpu()
    except SpeechappError as error:
        pytest.skip(str(error))
    from speechapp.engine.cuda.workspace import GpuWorkspace

    return GpuWorkspace()
