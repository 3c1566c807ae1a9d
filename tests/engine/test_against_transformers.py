"""Our networks against transformers', with real checkpoints and with small seeded ones of every shape."""

import json

import numpy as np
import pytest

from speechapp import Recognizer, SpeechappError
from speechapp.engine.checkpoint import Checkpoint
from speechapp.engine.gpt2 import checkpoint as gpt2
from speechapp.engine.kernels.workspace import Workspace
from speechapp.models.catalogue import BUILT_IN, LANGUAGE
from speechapp.models.hub import Download
from speechapp.models.loading import load_network
from speechapp.recognition.ctc.language_model import LanguageModel
from tests.clips import samples_of

torch = pytest.importorskip("torch", reason="needs the train extra")
transformers = pytest.importorskip("transformers", reason="needs the train extra")

WINDOW = samples_of("no_pause")[:80_000]


def their_logits(model, window):
    with torch.no_grad():
        return (
            model.eval()(torch.tensor((window - window.mean()) / np.sqrt(window.var() + 1e-7))[None]).logits[0].numpy()
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "fixture", "agreement"), [("large", "recognizer", 0.99), ("base", "base_recognizer", 0.96)]
)
def test_real_checkpoints(request, name, fixture, agreement):
    int8, source = request.getfixturevalue(fixture), BUILT_IN[name]
    request.getfixturevalue("own_cache")
    ours = Recognizer(name, precision="float32")
    theirs = transformers.Wav2Vec2ForCTC.from_pretrained(Download(source).file("config.json").parent)
    for window in (WINDOW[:23_456], WINDOW):
        np.testing.assert_allclose(ours.logits(window), their_logits(theirs, window), atol=0.01)
    windows = np.resize(samples_of("no_pause"), (4, len(WINDOW)))  # in one alone, a single frame is 0.4%
    expected = np.array([their_logits(theirs, window) for window in windows])
    assert expected.shape == (4, 249, 32)
    assert np.mean(np.argmax([int8.logits(window) for window in windows], -1) == expected.argmax(-1)) >= agreement


def test_only_the_one_sharp_attention_layer_stays_float32(recognizer):
    layers = load_network(BUILT_IN["large"]).encoder.layers
    assert [i for i, layer in enumerate(layers) if layer.attention.query_key_value.scale is None] == [21]


def save_seeded(folder, dtype=torch.float32, shard="1GB", **settings):
    torch.manual_seed(0)
    small = {
        "conv_dim": [24] * 7,
        "hidden_size": 36,
        "num_attention_heads": 3,
        "intermediate_size": 50,
        "vocab_size": 9,
    }
    small |= {"num_hidden_layers": 2, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 4}
    model = transformers.Wav2Vec2ForCTC(transformers.Wav2Vec2Config(**small | settings))
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.to(dtype).save_pretrained(folder, max_shard_size=shard)
    (folder / "vocab.json").write_text(json.dumps({"<pad>": 0, "|": 1, "A": 2}))
    (folder / "preprocessor_config.json").write_text(json.dumps({"do_normalize": True}))
    return model.float()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True, "vocab_size": 4096},
        {"conv_bias": True, "num_conv_pos_embeddings": 7, "hidden_act": "relu", "layer_norm_eps": 0.01},
        {"conv_dim": [8, 16, 12], "conv_kernel": [20, 9, 8], "conv_stride": [10, 4, 4], "dtype": torch.float16},
        {"dtype": torch.bfloat16, "shard": "20KB"},
    ],
)
def test_any_shape_in_a_folder(own_cache, tmp_path, settings):
    expected = their_logits(save_seeded(tmp_path / "model", **settings), WINDOW)
    np.testing.assert_allclose(Recognizer(tmp_path / "model", precision="float32").logits(WINDOW), expected, atol=1e-3)
    assert np.std(Recognizer(tmp_path / "model").logits(WINDOW) - expected) < 0.1 * expected.std()


def test_a_folder_that_changes_is_packed_again(own_cache, tmp_path):
    for size in (9, 11):
        save_seeded(tmp_path / "model", vocab_size=size)
        assert Recognizer(tmp_path / "model").logits(WINDOW).shape == (249, size)
    assert len(list(tmp_path.glob("cache/models/*/*.packed"))) == 1


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config.json", {"architectures": ["HubertForCTC"]}, "HubertForCTC"),
        ("config.json", {"hidden_size": 48}, "config.json implies"),
        ("config.json", {"num_hidden_layers": 3}, "no tensor"),
        ("config.json", {"add_adapter": True}, "adapter"),
        ("config.json", {"hidden_act": "mish"}, "mish"),
        ("preprocessor_config.json", {"sampling_rate": 8000}, "8000 Hz"),
        ("config.json", b"{", "not JSON"),
        ("model.safetensors", b"cut short", "damaged"),
        ("model.safetensors", None, "no model.safetensors"),
        ("vocab.json", None, "no vocab.json"),
    ],
)
def test_anything_else_gets_a_line_that_says_why(own_cache, tmp_path, file, change, cause):
    save_seeded(tmp_path / "model")
    path = tmp_path / "model" / file
    if change is None:
        path.unlink()
    else:
        path.write_bytes(
            change if isinstance(change, bytes) else json.dumps(json.loads(path.read_text()) | change).encode()
        )
    with pytest.raises(SpeechappError, match=cause) as error:
        Recognizer(tmp_path / "model")
    assert str(tmp_path) in str(error.value)
    assert "\n" not in str(error.value)


def test_the_language_model():
    work = Workspace(2)
    language = LanguageModel(load_network(LANGUAGE))
    folder = Download(LANGUAGE).file("model.safetensors").parent
    theirs = transformers.GPT2LMHeadModel.from_pretrained(folder).eval()
    sentences = ("they walked down to the", "river after dinner", "river bank", "liver after dinner")
    context, *texts = (sum(map(language.tokenize, sentence.split()), ()) for sentence in sentences)

    for text, ours in zip(texts, language.score(context, texts, work), strict=True):
        tokens = torch.tensor([*language.start, *context, *text])
        with torch.no_grad():
            result = theirs(tokens[None], output_hidden_states=True)
        expected = result.logits[0, :-1].log_softmax(-1)[range(len(tokens) - 1), tokens[1:]]
        np.testing.assert_allclose(ours, expected[-len(text) :], atol=0.5)

    exact = gpt2.read(Checkpoint(folder), int8=False)
    for depth in (1, 5):
        states = exact.states(tokens.tolist(), range(-1, len(tokens) - 1), work, depth)
        np.testing.assert_allclose(states, result.hidden_states[depth][0], atol=0.01)
