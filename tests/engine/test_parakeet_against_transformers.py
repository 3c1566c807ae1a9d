"""Parakeet's features, encoder, tokens and durations against transformers'."""

import json

import numpy as np
import pytest

from speechapp import Recognizer, SpeechappError
from speechapp.engine.checkpoint import Checkpoint
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.parakeet import checkpoint
from speechapp.engine.parakeet.features import normalise
from speechapp.models.catalogue import PARAKEET
from speechapp.models.hub import Download
from speechapp.models.loading import load_network
from speechapp.recognition.transducer.search import greedy_tokens
from tests.clips import RATE, samples_of

torch = pytest.importorskip("torch", reason="needs the train extra")
transformers = pytest.importorskip("transformers", reason="needs the train extra")

from tests.engine.seeded_parakeet import save_seeded  # noqa: E402

WORK = Workspace(2)


def theirs(model, extractor, samples):
    """The encoder's frames, and each token with its frame and duration."""
    inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt")
    blank, outputs = model.config.blank_token_id, model.joint.head.out_features
    decoding = {"decoder_start_token_id": blank, "suppress_tokens": list(range(blank + 1, outputs))}  # the durations
    with torch.no_grad():
        encoded = model.encoder(**inputs)
        frames = model.encoder_projector(encoded.last_hidden_state)[0, : encoded.attention_mask.sum()].numpy()
        result = model.generate(**inputs, return_dict_in_generate=True, max_new_tokens=1000, **decoding)
    ids, durations = result.sequences[0].tolist(), result.durations[0].tolist()
    steps = zip(ids, np.cumsum([0, *durations]).tolist(), durations, strict=False)
    return frames, [step for step in steps if step[0] != model.config.blank_token_id]


def ours(network, samples):
    frames = network.encode(normalise(network.log_mel(samples, WORK)), WORK)
    return frames, [
        (token.id, token.frame, token.duration) for token in greedy_tokens(network.transducer, frames, WORK)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    "encoder",
    [
        {},
        {"attention_bias": False, "convolution_bias": False, "scale_input": False, "conv_kernel_size": 5},
        {"subsampling_factor": 4, "num_attention_heads": 1},
    ],
)
def test_a_seeded_model_gives_the_same_tokens_and_durations(tmp_path, encoder):
    model, extractor = save_seeded(tmp_path, **encoder)
    exact, int8 = (checkpoint.read(Checkpoint(tmp_path), int8) for int8 in (False, True))
    for length in (3000, 20_321, 61_000):
        samples = samples_of("no_pause")[8000:][:length]
        (frames, tokens), (expected_frames, expected) = ours(exact, samples), theirs(model, extractor, samples)
        np.testing.assert_allclose(frames, expected_frames, atol=2e-3)
        assert tokens == expected
        assert np.std(ours(int8, samples)[0] - frames) < 0.1 * frames.std()
    assert len(tokens) > 5


def test_any_folder_with_the_architecture_can_be_used(own_cache, tmp_path):
    save_seeded(tmp_path / "model")
    text = Recognizer(tmp_path / "model").transcribe(samples_of("clip"), hints=["Abe Dal"]).text
    assert text
    assert "<unk>" not in text


@pytest.mark.parametrize("change", [{"subsampling_conv_stride": 3}, {"num_key_value_heads": 1}, {"hidden_size": 48}])
def test_any_other_shape_gets_a_line_that_says_why(own_cache, tmp_path, change):
    save_seeded(tmp_path / "model")
    config = json.loads((tmp_path / "model/config.json").read_text())
    config["encoder_config"] |= change
    (tmp_path / "model/config.json").write_text(json.dumps(config))
    with pytest.raises(SpeechappError, match=r"built in|implies"):
        Recognizer(tmp_path / "model")


@pytest.mark.slow
def test_the_real_model_gives_the_same_tokens_and_durations(parakeet):
    folder = Download(PARAKEET).file("config.json").parent
    model = transformers.ParakeetForTDT.from_pretrained(folder).eval()
    extractor, exact = (
        transformers.ParakeetFeatureExtractor(feature_size=128),
        checkpoint.read(Checkpoint(folder), False),
    )
    for name in ("clip", "numbers"):
        (frames, tokens), (expected_frames, expected) = (
            ours(exact, samples_of(name)),
            theirs(model, extractor, samples_of(name)),
        )
        np.testing.assert_allclose(frames, expected_frames, atol=0.01 * expected_frames.std())
        assert tokens == expected

    long = np.concatenate([samples_of("meeting"), samples_of("no_pause")])[: 30 * RATE]
    in_int8, in_float32 = (
        [token for token, _, _ in ours(network, long)[1]] for network in (load_network(PARAKEET), exact)
    )
    assert [exact.pieces[token].lower() for token in in_int8 if exact.pieces[token] not in ".,"] == [
        exact.pieces[token].lower() for token in in_float32 if exact.pieces[token] not in ".,"
    ]
