"""Whole windows on the GPU against the CPU."""

from concurrent.futures import ThreadPoolExecutor

import jiwer
import numpy as np
import pytest

from speechapp import Recognizer
from speechapp.engine.kernels.workspace import Workspace
from tests.clips import samples_of
from tests.cuda.seeded import DESIGNS, network, noise

pytestmark = pytest.mark.usefixtures("gpu")


def on_the_gpu(frontend, encoder):
    from speechapp.engine.cuda.acoustic import GpuModel

    model = GpuModel(frontend, encoder)
    return lambda window: model.logits(model.features(window))


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize(("int8", "tolerance"), [(False, 1e-4), (True, 0.05)])
def test_windows_of_any_length(design, int8, tolerance):
    """Lengths come again, with other samples, after the buffers that they were recorded with are outgrown."""
    frontend, encoder = network(design, int8)
    logits, work = on_the_gpu(frontend, encoder), Workspace()
    for seed, samples in enumerate([400, 3_333, 400, 80_000, 3_334, 41_234, 80_000, 400]):
        window = noise(samples, seed)
        expected, result = encoder.logits(frontend.features(window, work), work), logits(window)
        assert result.shape == expected.shape
        assert np.abs(result - expected).mean() < tolerance * expected.std()


@pytest.mark.parametrize("design", DESIGNS)
def test_a_recording_gives_the_same_bits_on_any_thread(design):
    logits, window = on_the_gpu(*network(design, int8=True)), noise(20_000)
    first = logits(window)
    with ThreadPoolExecutor(1) as pool:
        np.testing.assert_array_equal(pool.submit(logits, window).result(), first)


def test_a_real_model_hears_the_same_words(base_recognizer):
    on_gpu, samples = Recognizer("base", gpu=True), samples_of("meeting")
    best_letters = [each.logits(samples[:80_000]).argmax(axis=1) for each in (on_gpu, base_recognizer)]
    assert np.mean(np.equal(*best_letters)) >= 0.97
    ours, theirs = (each.transcribe(samples, greedy=True, verbatim=True) for each in (on_gpu, base_recognizer))
    assert jiwer.wer(theirs.text, ours.text) < 0.05
