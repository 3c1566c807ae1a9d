"""Whole networks, kernel by kernel, against the CPU's. In each batch the windows differ in length."""

import numpy as np
import pytest

from speechapp.engine.cuda.agreement import relative_error
from speechapp.engine.cuda.batching import Gpu
from speechapp.engine.cuda.parakeet import CudaParakeet
from speechapp.engine.cuda.wav2vec2 import CudaWav2Vec2
from speechapp.engine.cuda.whisper import CudaWhisper, on_cpu
from speechapp.engine.kernels.workspace import Workspace
from speechapp.recognition.transducer.readouts import readouts
from speechapp.recognition.transducer.search import greedy_tokens_of_each
from speechapp.recognition.whisper.search import Batch, Hypothesis
from tests.cuda import seeded

pytestmark = pytest.mark.slow

WORK = Workspace()


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def assert_close(found, expected):
    assert found.shape == expected.shape
    assert relative_error(found, expected) < 0.005


def test_parakeets_encoder(device, tmp_path):
    cpu = seeded.parakeet(tmp_path, num_mel_bins=8, num_hidden_layers=1)
    windows, taps = [noise(57, 8), noise(33, 8)], [(0, None)]
    results = CudaParakeet.of(cpu, Gpu(device)).readouts_of_each(windows, [*taps, (1, cpu.projection)], WORK)
    for features, found in zip(windows, results, strict=True):
        for ours, expected in zip(found, readouts(cpu, features, taps, WORK), strict=True):
            assert_close(ours, expected)


def test_parakeets_greedy_search(device, tmp_path):
    cpu = seeded.parakeet(tmp_path)
    windows, bias = [3 * noise(frames, 8) for frames in (12, 1, 8)], np.zeros(cpu.transducer.tokens, np.float32)
    bias[0], bias[-1] = -np.inf, 2
    transducers = CudaParakeet.of(cpu, Gpu(device)).transducer, cpu.transducer
    found, expected = (greedy_tokens_of_each(each, windows, WORK, bias) for each in transducers)
    assert [len(tokens) > 1 for tokens in found] == [True, False, True]
    for ours, theirs in zip(
        *([token for tokens in each for token in tokens] for each in (found, expected)), strict=True
    ):
        assert (ours.id, ours.frame, ours.duration) == (theirs.id, theirs.frame, theirs.duration)
        assert ours.probability == pytest.approx(theirs.probability, abs=0.005)
        np.testing.assert_array_equal(ours.prediction.output, theirs.prediction.output)


def test_whispers_encoder(device, tmp_path):
    cpu, windows = seeded.whisper(tmp_path, frames=7), [noise(14, 8), noise(10, 8)]
    for features, found in zip(
        windows, CudaWhisper.of(cpu, Gpu(device)).encoder.states_of_each(windows, WORK), strict=True
    ):
        assert_close(found, on_cpu(cpu.encoder, features, WORK))


def test_whispers_decoder(device, tmp_path):
    cpu, windows = seeded.whisper(tmp_path, frames=5, positions=5), [noise(5, 16), -noise(5, 16)]

    def heard(network):
        batch, prompt = Batch(network, windows, WORK), [cpu.tokens.start, cpu.tokens.no_timestamps]
        batch.search(hypotheses := [Hypothesis(window, prompt, frames=5) for window in range(2)])
        return hypotheses, batch.language_scores(["en", "de"])

    (found, languages), (expected, their_languages) = heard(CudaWhisper.of(cpu, Gpu(device))), heard(cpu)
    assert_close(languages, their_languages)
    assert max(len(each.tokens) for each in found) == 4
    for ours, theirs in zip(found, expected, strict=True):
        assert ours.tokens == theirs.tokens
        assert_close(np.array(ours.log_probabilities), np.array(theirs.log_probabilities))
        assert_close(np.array(ours.attention), np.array(theirs.attention))


@pytest.mark.parametrize("is_large", [False, True])
def test_wav2vec2(device, tmp_path, is_large):
    cpu, windows = seeded.wav2vec2(tmp_path, is_large, strides=(2, 2, 2)), [noise(70), noise(51)]
    network = CudaWav2Vec2.of(cpu, Gpu(device))
    features = network.frontend.features_of_each(windows, WORK)
    for window, found, logits in zip(windows, features, network.encoder.logits_of_each(features, WORK), strict=True):
        assert_close(found, expected := cpu.frontend.features(window, WORK))
        assert_close(logits, cpu.encoder.logits(expected, WORK))
