"""Each kernel against its twin, on the path that this process chose. test_paths.py repeats this file on the others."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Depthwise, Norm, pack, pack_position_keys, round_position_keys, unpack_rows
from speechapp.engine.kernels.targets import TARGET
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.layers import causal_mask, pack_convolution, patches, project
from speechapp.engine.wav2vec2.position import pack_wide_convolution
from tests.kernels import twins

ALONE, TEAM = Workspace(1), Workspace(3)

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
sizes = st.integers(1, 20) | st.sampled_from([31, 32, 33, 63, 64, 65, 127, 130, 257])
levels = st.sampled_from([1e-12, 1e-3, 1.0, 30.0, 1e12])
activations = st.sampled_from(Activation)
quick = settings(max_examples=60)


def normal(rng, *shape):
    return rng.standard_normal(shape, np.float32)


def fenced(x):
    """A copy of x inside a border of NaN, which shows any read or write past an edge."""
    field = np.full((len(x) + 2, x.shape[1] + 37), np.nan, np.float32)
    field[1:-1, 3 : 3 + x.shape[1]] = x
    return field[1:-1, 3 : 3 + x.shape[1]]


def fence_is_whole(x):
    return np.isnan(x.base).sum() == x.base.size - x.size


def as_quantised(x, norm=None):
    codes, scale, zero = ALONE.quantise(x, norm)
    return twins.dequantise(codes[:, : x.shape[1]], scale, zero, TARGET.lowest_code)


@quick
@given(seeds, sizes, sizes, sizes, activations, st.booleans(), st.booleans())
@example(np.random.default_rng(0), 600, 70, 130, Activation.GELU, True, True)
@example(np.random.default_rng(0), 600, 70, 130, Activation.GELU, True, False)
def test_linear_matches_its_twin(rng, rows, inputs, outputs, activation, add, int8):
    x, before, bias = fenced(normal(rng, rows, inputs)), normal(rng, rows, outputs), normal(rng, outputs)
    layer = pack(normal(rng, outputs, inputs), bias, int8=int8)
    weight = unpack_rows(layer, np.arange(outputs))[:, :inputs]
    expected = twins.activate(
        (as_quantised(x) if int8 else x.astype(float)) @ weight.T + bias + add * before, activation
    )
    out = TEAM.linear(x, layer, fenced(before), activation=activation, add=add)
    np.testing.assert_allclose(out, expected, atol=2e-4)
    assert fence_is_whole(out)


@quick
@given(seeds, st.integers(15, 300), st.sampled_from([50, 64, 192, 640, 2304]), sizes, activations, st.booleans())
def test_a_row_gets_the_same_bits_among_many_as_alone(rng, rows, inputs, outputs, activation, add):
    """With AMX, many rows go to the matrix unit and a single one does not."""
    x, before = fenced(normal(rng, rows, inputs)), normal(rng, rows, outputs)
    layer = pack(normal(rng, outputs, inputs), normal(rng, outputs), int8=True)
    together = TEAM.linear(x, layer, fenced(before), activation=activation, add=add)
    for row in range(rows):
        ALONE.linear(x[row : row + 1], layer, before[row : row + 1], activation=activation, add=add)
    np.testing.assert_array_equal(together, before)
    assert fence_is_whole(together)


@quick
@given(seeds, sizes, sizes, st.sampled_from(["positive", "negative", "signs", "spikes"]), st.booleans())
@example(np.random.default_rng(0), 4096, 17, "positive", True)
def test_extreme_codes_never_saturate(rng, inputs, outputs, kind, highest):
    weight = {
        "positive": np.ones((outputs, inputs)),
        "negative": -np.ones((outputs, inputs)),
        "signs": rng.choice([-1.0, 1.0], (outputs, inputs)),
        "spikes": rng.standard_cauchy((outputs, inputs)),
    }[kind]
    x = np.ones((7, inputs), np.float32) if highest else rng.choice(np.float32([-1, 1]), (7, inputs))
    layer = pack(weight, int8=True)
    expected = as_quantised(x) @ unpack_rows(layer, np.arange(outputs))[:, :inputs].T
    assert np.all(np.abs(project(x, layer, TEAM, "out") - expected) <= 1e-5 * np.abs(weight).sum(axis=1))


@quick
@given(seeds, sizes, sizes, levels)
def test_packed_weights_are_within_half_a_step(rng, inputs, outputs, level):
    weight = normal(rng, outputs, inputs) * level
    layer = pack(weight, int8=True)
    assert np.all(np.abs(unpack_rows(layer, np.arange(outputs))[:, :inputs] - weight) <= 0.501 * layer.scale[:, None])
    assert np.all(layer.scale <= np.abs(weight).max(axis=1) / 15)
    np.testing.assert_array_equal(unpack_rows(pack(weight), np.arange(outputs)), weight)


@quick
@given(seeds, sizes, sizes, levels, st.sampled_from([0, 5, -5]))
def test_quantising_is_within_half_a_step_and_keeps_zero(rng, rows, width, level, offset):
    x = (normal(rng, rows, width) + offset) * level * (rng.random((rows, width)) < 0.8)
    back = as_quantised(fenced(x))
    step = (x.max(axis=1, initial=0) - x.min(axis=1, initial=0)) / 254
    assert np.all(np.abs(back - x) <= 0.501 * step[:, None])
    assert not back[x == 0].any()


@quick
@given(seeds, sizes, sizes, levels, activations)
def test_layer_norm_matches_its_twin(rng, rows, width, level, activation):
    x, norm = fenced(normal(rng, rows, width) * level), Norm(normal(rng, width), normal(rng, width))
    plain = twins.layer_norm(x, norm)
    assert np.abs(as_quantised(x, norm) - plain).max() <= np.abs(plain).max() / 250
    np.testing.assert_allclose(TEAM.layer_norm(x, norm, x, activation), twins.activate(plain, activation), atol=1e-4)
    assert fence_is_whole(x)


def test_layer_norm_survives_a_large_offset_and_a_flat_row():
    x = np.stack([1000 + normal(np.random.default_rng(0), 100), np.full(100, 3, np.float32)])
    norm = Norm(np.ones(100, np.float32), np.zeros(100, np.float32))
    np.testing.assert_allclose(ALONE.layer_norm(x, norm, x.copy()), twins.layer_norm(x, norm), atol=1e-3)


@pytest.mark.parametrize("activation", Activation)
def test_activations_are_accurate_over_their_whole_range(activation):
    x = np.float32([*np.linspace(-12, 12, 4001), 1e-30, 100, -100, 1e10, -1e10])[:, None]
    out = project(x, pack(np.ones((1, 1))), ALONE, "out", activation=activation)
    np.testing.assert_allclose(out, twins.activate(x, activation), atol=1e-6, rtol=1e-6)


@quick
@given(seeds, sizes, sizes, st.integers(1, 3), sizes, st.sampled_from([0.1, 1.0, 8.0]), st.booleans())
def test_attention_matches_its_twin(rng, length, count, heads, size, level, causal):
    count = length if causal else count
    q, k, v = (fenced(normal(rng, rows, heads * size) * level) for rows in (length, count, count))
    mask = causal_mask(length) if causal else None
    out = TEAM.attention(q, k, v, heads, fenced(np.zeros(q.shape)), mask)
    np.testing.assert_allclose(out, twins.attention(q, k, v, heads, mask), atol=3e-4 * level)
    assert fence_is_whole(out)


@quick
@given(seeds, sizes, sizes, st.integers(1, 3), sizes, st.sampled_from([1e-6, 1.0, 1e6]), st.sampled_from("-mp"))
@example(np.random.default_rng(0), 7, 1500, 1, 64, 1.0, "-")
def test_attention_in_16_bits_is_close_to_its_twin(rng, length, count, heads, size, level, term):
    count = count if term == "-" else length
    q, k, v = (normal(rng, rows, heads * size) for rows in (length, count, count))
    q, k, v, mask, positions = fenced(q * level), fenced(k / level), fenced(v * level), None, None
    added = mask = causal_mask(length) if term == "m" else None
    if term == "p":
        keys, offsets = normal(rng, 2 * length + 9, heads * size) / level, normal(rng, heads, size) * level
        added, positions = twins.position_scores(q, keys, offsets), pack_position_keys(keys, offsets)
        positions = round_position_keys(positions) if TARGET.has_pair_product else positions
    out = TEAM.attention(q, k, v, heads, fenced(np.zeros(q.shape)), mask, positions, rounded=True)
    np.testing.assert_allclose(out, twins.attention(q, k, v, heads, added), atol=6e-3 * level)
    assert fence_is_whole(out)


@pytest.mark.parametrize("size", [1, 2, 64, 128, 257])
def test_attention_in_16_bits_does_not_overflow_when_every_value_is_the_largest(size):
    x = np.ones((300, size), np.float32)
    x[150:] = -1
    out = ALONE.attention(x, x, x, 1, np.empty_like(x), rounded=True)
    np.testing.assert_allclose(out, twins.attention(x, x, x, 1), atol=6e-3)


@quick
@given(seeds, st.integers(1, 9), sizes, st.sampled_from([0.1, 5.0, 1e6]))
def test_an_lstm_cell_matches_its_twin(rng, rows, width, level):
    gates, cell = fenced(normal(rng, rows, 4 * width) * level), fenced(normal(rng, rows, width))
    expected_cell, expected = twins.lstm_cell(gates, cell)
    hidden = TEAM.lstm_cell(gates, cell, fenced(np.zeros(cell.shape)))
    np.testing.assert_allclose([cell, hidden], [expected_cell, expected], atol=1e-5)
    assert fence_is_whole(cell)
    assert fence_is_whole(hidden)


@quick
@given(seeds, sizes, st.integers(0, 20), st.integers(1, 3), sizes)
def test_relative_attention_matches_its_twin(rng, length, spare, heads, size):
    q, k, v = (fenced(normal(rng, length, heads * size)) for _ in range(3))
    position_keys, offsets = normal(rng, 2 * (length + spare) - 1, heads * size), normal(rng, heads, size)
    out = TEAM.attention(
        q, k, v, heads, fenced(np.zeros(q.shape)), positions=pack_position_keys(position_keys, offsets)
    )
    expected = twins.attention(q, k, v, heads, twins.position_scores(q, position_keys, offsets))
    np.testing.assert_allclose(out, expected, atol=3e-4)
    assert fence_is_whole(out)


@quick
@given(
    seeds,
    sizes,
    st.integers(1, 7),
    sizes,
    st.sampled_from([(9, 1), (3, 3)]),
    st.integers(1, 2),
    st.booleans(),
    activations,
)
def test_a_depthwise_convolution_matches_its_twin(rng, frames, bands, channels, kernel, stride, centred, activation):
    x, layer = normal(rng, frames, bands, channels), Depthwise(normal(rng, *kernel, channels), normal(rng, channels))
    rows, top = -(-frames // stride), -(kernel[0] // 2) * centred
    out = np.full((rows, -(-bands // stride), channels + 5), np.nan, np.float32)
    TEAM.depthwise(x, layer, out[..., :channels], stride, top, activation)
    expected = twins.activate(twins.depthwise(x, layer.taps, layer.bias, stride, top, rows), activation)
    np.testing.assert_allclose(out[..., :channels], expected, atol=2e-5)
    assert np.isnan(out[..., channels:]).all()


@quick
@given(seeds, sizes, sizes, st.sampled_from([0.1, 5.0, 1e6]))
def test_the_gated_linear_unit_matches_its_twin(rng, rows, width, level):
    values, gates = fenced(normal(rng, rows, width)), fenced(normal(rng, rows, width) * level)
    expected = values * twins.sigmoid(gates)
    np.testing.assert_allclose(TEAM.gated_linear_unit(values, gates, values), expected, atol=1e-5)
    assert fence_is_whole(values)


@quick
@given(seeds, sizes, sizes, levels)
def test_log_sum_exp_matches_its_twin(rng, rows, width, level):
    x = fenced(normal(rng, rows, width) * level)
    np.testing.assert_allclose(TEAM.log_sum_exp(x), twins.log_sum_exp(x), atol=1e-5, rtol=1e-6)


@quick
@given(seeds, st.integers(1, 40), st.integers(1, 9), st.integers(1, 10), st.integers(1, 5))
def test_a_convolution_is_a_product_over_patches(rng, frames, channels, kernel, stride):
    x, weight = normal(rng, frames, channels), normal(rng, 5, channels, kernel)
    convolution = pack_convolution(weight, None, stride)
    expected = [np.einsum("kc,ock->o", x[i : i + kernel], weight) for i in range(0, frames - kernel + 1, stride)]
    out = project(patches(x, convolution), convolution.linear, TEAM, "out")
    np.testing.assert_allclose(out, np.reshape(expected, (-1, 5)), atol=1e-4)


@quick
@given(seeds, sizes, st.integers(1, 9), st.sampled_from([1, 7, 16, 17, 31, 128]), activations, st.booleans())
def test_a_wide_convolution_keeps_its_small_taps_beside_a_huge_middle_one(
    rng, frames, channels, kernel, activation, int8
):
    x, weight, bias = normal(rng, frames, channels), normal(rng, 5, channels, kernel), normal(rng, 5)
    weight[:, :, kernel // 2] *= 1000
    padded = np.pad(x.astype(float), ((kernel // 2, kernel), (0, 0)))
    expected = [np.einsum("kc,ock->o", padded[i : i + kernel], weight) + bias for i in range(frames)]
    out = fenced(np.zeros((frames, 5)))
    pack_wide_convolution(weight, bias, int8).convolve(fenced(x), out, activation, TEAM)
    tolerance = 0.15 * np.sqrt(channels * kernel) if int8 else 0.01
    np.testing.assert_allclose(out, twins.activate(expected, activation), atol=tolerance)
    assert fence_is_whole(out)


def test_neither_the_number_of_threads_nor_deferring_changes_a_bit():
    rng = np.random.default_rng(0)
    x, layer = normal(rng, 300, 192), pack(normal(rng, 192, 192), int8=True)

    def layers(work):
        y = x
        for _ in range(20):
            y = project(y, layer, work, "y", Norm(x[0] / 20, x[1] / 20), Activation.GELU)
            y = work.attention(y, y, y, 3, work.frames("mixed", *y.shape), rounded=True)
            y = work.linear(x, layer, y, add=True)
        return y

    expected = layers(ALONE)
    for work in (TEAM, Workspace(16)):
        with work.deferred():
            result = layers(work)
        np.testing.assert_array_equal(result, expected)


def test_a_bias_makes_up_for_rounding_at_the_usual_input():
    rng = np.random.default_rng(0)
    weight, usual = normal(rng, 70, 90), normal(rng, 90)
    layer = pack(weight, int8=True, usual_input=usual)
    np.testing.assert_allclose(
        unpack_rows(layer, np.arange(70))[:, :90] @ usual + layer.bias, weight @ usual, atol=1e-4
    )


@pytest.mark.parametrize("x", [np.ones((4, 9), np.float32), np.ones((8, 4), np.float32).T])
def test_arrays_that_do_not_fit_never_reach_compiled_code(x):
    with pytest.raises(ValueError, match="do not fit"):
        project(x, pack(np.ones((3, 8))), ALONE, "out")
