import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from speechapp import SpeechappError
from speechapp.engine.kernels.jit import compile_kernels
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.wav2vec2.gate import Gate
from speechapp.progress import no_progress
from speechapp.storage import asset_path

torch = pytest.importorskip("torch")
training = pytest.importorskip("training.gate.train")

ASSETS = [asset_path("gate-large.safetensors"), asset_path("gate-base.safetensors")]


@pytest.fixture(scope="module")
def work():
    compile_kernels(no_progress)
    return Workspace(2)


def features_of(frames):
    return np.random.default_rng(frames).normal(0, 0.05, (frames, 512)).astype(np.float32)


def twin_scores(path, features):
    tensors = {name: torch.tensor(array).float() for name, array in load_file(path).items()}
    x = torch.nn.functional.pad(torch.tensor(features).T, (0, 256 - len(features)))
    for index, pool in enumerate((1, 5, 5)):
        codes, zero, scale, bias = (
            tensors[f"convolutions.{index}.{n}"] for n in ("weight", "zero_point", "scale", "bias")
        )
        x = torch.max_pool1d(torch.conv1d(x, (codes - zero[:, None, None]) * scale[:, None, None], bias).relu(), pool)
    return (tensors["head.weight"] @ x.flatten() + tensors["head.bias"]).numpy()


@pytest.mark.parametrize("path", ASSETS, ids=lambda path: path.stem)
def test_scores_match_pytorch_at_every_length_whatever_came_before(path, work):
    gate = Gate.load(path)
    for frames in (249, 1, 248, 14, 100, 0):
        features = features_of(frames)
        assert gate.scores(features, work) == pytest.approx(twin_scores(path, features), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("path", ASSETS, ids=lambda path: path.stem)
def test_the_assets_have_the_specified_shape(path):
    tensors = load_file(path)
    weights = [tensors[f"convolutions.{index}.weight"] for index in range(3)]
    assert [weight.shape for weight in weights] == [(256, 512, 1), (128, 256, 5), (64, 128, 5)]
    assert all(weight.dtype == np.int8 for weight in weights)
    assert tensors["head.weight"].shape == (2, 576)


@pytest.mark.slow
def test_saving_keeps_the_odds_of_the_network_that_was_trained(tmp_path, work):
    torch.manual_seed(0)
    network, features = training.Network(), training.padded([torch.tensor(features_of(120))], 249)
    for _ in range(30):
        network(features)  # gives the batch norms something to fold
    training.save(network.eval(), 0.2, tmp_path / "gate.safetensors")
    no_speech, speech = Gate.load(tmp_path / "gate.safetensors").scores(features_of(120), work)
    assert speech - no_speech == pytest.approx(network(features).item() - np.log(0.2 / 0.8), rel=0.02)


def test_a_gate_of_another_version_is_refused(tmp_path):
    save_file(load_file(ASSETS[0]), tmp_path / "gate.safetensors", metadata={"version": "2"})
    with pytest.raises(SpeechappError, match="version"):
        Gate.load(tmp_path / "gate.safetensors")
