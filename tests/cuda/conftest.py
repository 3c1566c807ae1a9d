"""A test that takes `device` runs twice: in the simulator, and on a real GPU. A process can do only one of the two."""

import functools

import pytest

from speechapp.engine.cuda import NoGpuError
from speechapp.engine.cuda.discovery import open_device


@functools.cache
def real_device():
    """Or why there is none. One that is there but cannot be opened fails the tests."""
    try:
        return open_device()
    except NoGpuError as error:
        return f"needs an NVIDIA GPU: {error.cause}"


@pytest.fixture
def gpu_device():
    if isinstance(device := real_device(), str):
        pytest.skip(device)
    device.enter()
    return device


@pytest.fixture(params=["simulator", pytest.param("gpu", marks=pytest.mark.gpu)])
def device(request):
    if request.param == "gpu":
        return request.getfixturevalue("gpu_device")
    if not isinstance(real_device(), str):
        pytest.skip("the kernels are compiled for the GPU here; set CUDA_VISIBLE_DEVICES= for the simulator")
    from tests.cuda.simulator import SimulatedDevice

    return SimulatedDevice()
