"""Whisper's stages against NumPy twins, and the whole against what transformers gave for whisper-tiny."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speechapp.engine import CheckpointError
from speechapp.engine.checkpoint import Checkpoint
from speechapp.engine.kernels.cached_attention import KeyValueCache
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.whisper import checkpoint
from speechapp.engine.whisper.calibration import Calibration
from speechapp.engine.whisper.decoder import Rows
from speechapp.engine.whisper.network import FRAME_SAMPLES
from speechapp.models.catalogue import find_source
from speechapp.models.loading import load_network
from speechapp.recognition.whisper.alignment import median_filtered, token_starts, warp
from speechapp.recognition.whisper.search import Batch, Hypothesis
from tests.clips import RATE, samples_of
from tests.kernels import twins
from tests.whisper import reference
from tests.whisper.seeded import BANDS, FRAMES, TOKENS, WIDTH, Twin, save_seeded

WORK = Workspace(2)
PRECISIONS = pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-4), (True, 0.05)])


def error(ours, theirs):
    return np.linalg.norm(ours - theirs) / np.linalg.norm(theirs)


def read(folder, int8=False):
    return checkpoint.read(Checkpoint(folder), int8)


def scores_in_one_step(decoder, tokens, states):
    zeros, audio = np.zeros(len(tokens), int), decoder.audio_caches([states], WORK)
    rows = Rows(np.array(tokens), zeros, np.arange(len(tokens)), zeros, zeros, zeros + len(states))
    return decoder.scores(decoder.step(rows, decoder.text_caches(1, len(tokens)), audio, WORK)[0], WORK)


@PRECISIONS
@settings(max_examples=15)
@given(heads=st.integers(1, 3), size=st.sampled_from([5, 24, 64]), first=st.integers(0, 40), count=st.integers(1, 40))
def test_cached_attention_is_attention_over_a_span(int8, tolerance, heads, size, first, count):
    rng, width, cache = np.random.default_rng(0), heads * size, KeyValueCache.empty(2, heads, 80, int8)
    kept, queries = rng.standard_normal((2, 80, 2 * width), np.float32), rng.standard_normal((2, width), np.float32)
    WORK.write_cache(kept.reshape(160, -1), cache, np.arange(160) // 80, np.arange(160) % 80)
    spans, out = np.array([[1, first, first + count], [0, 0, 80]]), np.empty_like(queries)
    weights = WORK.cached_attention(queries, cache, *spans.T.copy(), out)
    for row, (sequence, start, stop) in enumerate(spans):
        keys, values = np.split(kept[sequence, start:stop], 2, axis=1)
        assert error(out[row], twins.attention(queries[row : row + 1], keys, values, heads)[0]) < tolerance
        assert weights[row, :, start:stop].sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_a_position_outside_the_cache_is_refused():
    with pytest.raises(ValueError, match="do not fit"):
        WORK.write_cache(np.zeros((1, 8), np.float32), KeyValueCache.empty(1, 1, 4, True), np.array([0]), np.array([4]))


@PRECISIONS
def test_the_encoder_matches_its_twin(tmp_path, int8, tolerance):
    features = np.random.default_rng(1).standard_normal((2 * FRAMES, BANDS), np.float32)
    network = read(save_seeded(tmp_path, shards=3), int8)
    assert error(network.encoder(features, WORK), Twin().encode(features)) < tolerance


def test_merged_silence_is_exact_where_its_frames_are_alike(tmp_path):
    encoder = read(save_seeded(tmp_path)).encoder
    encoder = replace(encoder, positions=encoder.positions[np.arange(FRAMES).clip(max=5)], sinks=np.array([52]))
    features = np.random.default_rng(1).standard_normal((2 * FRAMES, BANDS), np.float32)
    features[10:] = 0
    counts = dict(zip(*encoder.merged_frames(5), strict=True))
    assert (len(counts) < FRAMES - 10, counts[52], sum(counts.values())) == (True, 1, FRAMES)
    assert error(encoder(features, WORK, 5)[:5], encoder(features, WORK)[:5]) < 0.002


@PRECISIONS
def test_steps_of_several_windows_match_a_twin_with_no_cache(tmp_path, int8, tolerance):
    rng, decoder = np.random.default_rng(2), read(save_seeded(tmp_path), int8).decoder
    states, tokens = rng.standard_normal((3, FRAMES, WIDTH), np.float32), rng.integers(TOKENS, size=(3, 9))
    audio, text, each, steps = decoder.audio_caches(states, WORK), decoder.text_caches(3, 9), np.arange(3), []
    for position in range(9):
        rows = Rows(tokens[:, position].copy(), each, np.full(3, position), each, 0 * each, np.full(3, FRAMES))
        steps.append(decoder.scores(decoder.step(rows, text, audio, WORK)[0], WORK).copy())
    for window, ours in enumerate(np.stack(steps, axis=1)):
        assert error(ours, Twin().scores(tokens[window], states[window])) < tolerance
        assert (ours == scores_in_one_step(decoder, tokens[window], states[window])).all()


@pytest.mark.parametrize("heads", [None, [[1, 0], [25, 3]]], ids=["none", "its teacher's"])
def test_with_no_alignment_heads_the_upper_layers_serve(tmp_path, heads):
    layers = read(save_seeded(tmp_path, {"alignment_heads": heads})).decoder.layers
    assert [layer.alignment_heads for layer in layers] == [(), ((0, 1),)]


def test_calibration_finds_a_frame_that_is_far_larger_than_the_rest():
    x = np.random.default_rng(0).standard_normal((100, WIDTH), np.float32)
    x[[3, 70]] *= 30
    assert Calibration(x, 10, WORK).sinks().tolist() == [68, 69, 70, 71, 72]


def test_a_checkpoint_of_the_wrong_shape_is_refused(tmp_path):
    with pytest.raises(CheckpointError, match=r"fc1\.weight has shape"):
        read(save_seeded(tmp_path, encoder_ffn_dim=99))


def test_the_median_filter_matches_numpy():
    x = np.random.default_rng(3).standard_normal((40, 200))
    around = np.lib.stride_tricks.sliding_window_view(np.pad(x, ((0, 0), (3, 3)), "reflect"), 7, axis=1)
    assert (median_filtered(x) == np.median(around, axis=2)).all()


@settings(max_examples=30)
@given(rows=st.integers(1, 9), frames=st.integers(1, 20))
def test_warping_matches_the_textbook(rows, frames):
    costs = np.random.default_rng([rows, frames]).standard_normal((rows, frames))
    paths = {(-1, -1): (0, [])}
    for row, frame in np.ndindex(rows, frames):
        steps = [(row - 1, frame - 1), (row - 1, frame), (row, frame - 1)]
        total, starts = min(paths[step] for step in steps if step in paths)
        paths[row, frame] = (total + costs[row, frame], starts if len(starts) > row else [*starts, frame])
    assert warp(costs) == paths[rows - 1, frames - 1][1]


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("int8", 0.15)])
def test_whisper_tiny_gives_what_transformers_gave(whisper_tiny, precision, tolerance):
    network, theirs = load_network(find_source("whisper-tiny"), precision), np.load(reference.RECORDED)
    samples, (*tokens, _) = samples_of(reference.CLIP), theirs["tokens"].tolist()
    assert error(network.features(samples, WORK)[:: reference.FRAME_STEP], theirs["features"]) < 1e-5
    states = network.encoder(network.features(samples, WORK), WORK)
    assert error(states[:: reference.FRAME_STEP], theirs["states"]) < tolerance
    scores = scores_in_one_step(network.decoder, tokens, states)
    assert error(scores[:, :: reference.TOKEN_STEP], theirs["scores"]) < tolerance

    heard = Hypothesis(0, tokens[:4], len(samples) // FRAME_SAMPLES)
    Batch(network, [states], WORK).search([heard])
    assert heard.tokens == tokens[4:]
    # transformers times a token by the step that reads it, which is the step that chooses the next.
    ends = np.array(token_starts(np.stack(heard.attention))[2:]) / RATE
    assert np.median(np.abs(ends - theirs["times"][5:-1])) <= 0.04
