"""The speaker network on the engine's kernels, against the one that is trained."""

import numpy as np
import pytest

from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.speaker.features import compress, mel_filters, power_spectra
from speechapp.engine.speaker.network import SpeakerNetwork
from tests.clips import samples_of


@pytest.mark.slow
@pytest.mark.parametrize("length", [6400, 16_161])
def test_an_exported_network_gives_what_pytorch_does(tmp_path, length):
    torch = pytest.importorskip("torch")
    from training.speakers.network import Network, export

    torch.manual_seed(0)
    samples, network = samples_of("hello")[4000:][:length], Network()
    features = torch.from_numpy(compress(power_spectra(samples) @ mel_filters().T))[None]
    with torch.no_grad():
        network(torch.cat([features, features / 2]))  # so that the batch norms have statistics to fold in
        expected = network.eval()(features)[0].numpy()
    export(network, tmp_path / "network.safetensors")
    ours = SpeakerNetwork.read(tmp_path / "network.safetensors")(samples, Workspace()).mean(axis=0)
    assert np.linalg.norm(ours - expected) < 0.01 * np.linalg.norm(expected)
