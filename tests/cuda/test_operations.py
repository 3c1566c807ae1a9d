"""Each of the GPU's operations against the CPU's."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import pack
from speechapp.engine.kernels.workspace import Norm, Workspace
from speechapp.engine.layers import pack_convolution, patches, project, side_by_side
from speechapp.errors import SpeechappError

CPU = Workspace()

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
sizes = st.integers(1, 20) | st.sampled_from([31, 32, 33, 63, 64, 65, 130, 257, 600])
activations = st.sampled_from(Activation)
quick = settings(max_examples=60)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def on_a_grid(rng, rows, columns):
    """Values that quantise with no doubt, where others could round either way on the two machines."""
    x = rng.integers(-100, 155, (rows, columns))
    x[:, 0], x[:, -1] = -100, 154
    return np.float32(x / 64 * rng.choice([0.25, 1], (rows, 1)))


def assert_alike(gpu, operation, *arrays, tolerance=2e-4):
    """Run `operation` on both, with each array inside a border of NaN, which shows any read or write past an edge."""
    fields = [np.pad(x, ((1, 1), (4, 4 + -x.shape[1] % 4)), constant_values=np.nan) for x in arrays]
    copies = [gpu.upload(field, gpu.buffer(f"field {i}", *field.shape)) for i, field in enumerate(fields)]
    for work, wholes in ((CPU, fields), (gpu, copies)):
        operation(work, *(whole[1:-1, 4 : 4 + x.shape[1]] for whole, x in zip(wholes, arrays, strict=True)))
    for field, copy in zip(fields, copies, strict=True):
        np.testing.assert_allclose(gpu.download(copy), field, atol=tolerance, rtol=tolerance)


@quick
@given(seeds, sizes, sizes, sizes, activations, st.booleans(), st.booleans())
@example(np.random.default_rng(0), 249, 4096, 1024, Activation.GELU, True, True)
@example(np.random.default_rng(0), 249, 8192, 64, Activation.GELU, True, False)
def test_linear(gpu, rng, rows, inputs, outputs, activation, add, int8):
    layer = pack(normal(rng, outputs, inputs) / inputs**0.5, normal(rng, outputs), int8=int8)
    x, before = on_a_grid(rng, rows, inputs), normal(rng, rows, outputs)
    assert_alike(gpu, lambda work, x, out: work.linear(x, layer, out, activation=activation, add=add), x, before)


@pytest.mark.parametrize("value", [0, 1, -1])
def test_the_largest_codes_do_not_overflow(gpu, value):
    layer, x = pack(np.ones((5, 8192)), int8=True), np.full((3, 8192), value, np.float32)
    np.testing.assert_allclose(gpu.download(project(x, layer, gpu, "out")), 8192 * value, rtol=1e-5)


@quick
@given(seeds, sizes, sizes, st.integers(1, 5), st.integers(1, 5))
def test_a_convolution_reads_overlapping_rows(gpu, rng, frames, channels, kernel, stride):
    convolution = pack_convolution(normal(rng, 7, channels, kernel), None, stride)
    x = normal(rng, frames + kernel, channels)
    copy = gpu.upload(x, gpu.buffer("x", *x.shape))
    result = gpu.download(project(patches(copy, convolution), convolution.linear, gpu, "out"))
    np.testing.assert_allclose(result, project(patches(x, convolution), convolution.linear, CPU, "out"), atol=1e-3)


@quick
@given(seeds, sizes, sizes, activations)
def test_layer_norm_in_place(gpu, rng, rows, width, activation):
    norm = Norm(normal(rng, width), normal(rng, width), epsilon=0.01)
    assert_alike(gpu, lambda work, x: work.layer_norm(x, norm, x, activation), 3 * normal(rng, rows, width) + 5)


@quick
@given(seeds, sizes, st.integers(1, 3), st.sampled_from([4, 12, 64, 80, 132]), st.sampled_from([1, 6]))
def test_attention(gpu, rng, frames, heads, size, level):
    wide, out = level * normal(rng, frames, 3 * heads * size), normal(rng, frames, heads * size)
    assert_alike(gpu, lambda work, x, out: work.attention(*side_by_side(x, 3), heads, out), wide, out, tolerance=1e-3)


@quick
@given(seeds, sizes, sizes, st.integers(0, 9), st.integers(0, 9))
def test_pad(gpu, rng, rows, width, before, after):
    x, out = normal(rng, rows, width), normal(rng, before + rows + after, width)
    assert_alike(gpu, lambda work, x, out: work.pad(x, before, out), x, out, tolerance=0)


def test_heads_that_cannot_be_loaded_four_at_a_time_are_refused(gpu):
    with pytest.raises(SpeechappError, match="heads are 6 wide"):
        gpu.attention(*side_by_side(gpu.buffer("x", 5, 36), 3), 2, gpu.buffer("out", 5, 12))
