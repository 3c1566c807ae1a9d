"""Real checkpoints and real speech on a real GPU."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from speechapp import Recognizer, SpeechappError
from speechapp.engine.cuda.agreement import relative_error
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.parakeet.features import normalise
from tests.clips import RATE, samples_of

pytestmark = [pytest.mark.gpu, pytest.mark.usefixtures("gpu_device")]


def on_gpu(model):
    try:
        return Recognizer(model, backend="cuda")
    except SpeechappError as error:
        if "download failed" not in str(error):
            raise
        pytest.skip(str(error))


@pytest.mark.parametrize("model", ["parakeet", "whisper-tiny", "whisper", "base", "large"])
def test_callers_at_once_get_the_words_of_float32_on_the_cpu(model):
    ours, cpu = on_gpu(model), Recognizer(model, precision="float32", backend="cpu")
    clips = [samples_of(name) for name in ("clip", "no_pause", "visitor")]
    with ThreadPoolExecutor(len(clips)) as pool:
        found, expected = (" ".join(each.text for each in pool.map(r.transcribe, clips)).split() for r in (ours, cpu))
    assert Levenshtein.distance(found, expected) <= 0.02 * len(expected) > 0


def test_parakeets_encoder_is_within_one_percent_up_to_its_longest_window():
    network, work, speech = on_gpu("parakeet")._models.first.network, Workspace(4), samples_of("meeting")
    windows = [normalise(network.log_mel(np.resize(speech, seconds * RATE), work)) for seconds in (31, 20, 17)]
    results = network.readouts_of_each(windows, [(len(network.layers), network.projection)], work)
    for features, (frames,) in zip(windows, results, strict=True):
        assert relative_error(frames, network.cpu.encode(features, work)) < 0.01
