"""A very small Whisper with seeded weights, saved as transformers saves one, and what it computes, in float64 NumPy."""

import json

import numpy as np
from safetensors.numpy import save_file

from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Norm
from speechapp.engine.layers import causal_mask
from speechapp.engine.whisper.tokens import AS_BYTES
from tests.kernels import twins

WIDTH, HEADS, WIDE, BANDS, FRAMES, LAYERS = 48, 2, 80, 20, 60, 2
SPECIAL = ("endoftext", "startoftranscript", "en", "ja", "translate", "transcribe", "startofprev", "notimestamps")
TOKENS = 256 + len(SPECIAL)
CONFIG = {
    "architectures": ["WhisperForConditionalGeneration"],
    "activation_function": "gelu",
    "d_model": WIDTH,
    "num_mel_bins": BANDS,
    "max_source_positions": FRAMES,
    "max_target_positions": 24,
    "vocab_size": TOKENS,
} | {
    f"{part}_{name}": value
    for part in ("encoder", "decoder")
    for name, value in (("layers", LAYERS), ("attention_heads", HEADS), ("ffn_dim", WIDE))
}


def seeded_tensors():
    weights = {
        "encoder.conv1": (WIDTH, BANDS, 3),
        "encoder.conv2": (WIDTH, WIDTH, 3),
        "encoder.embed_positions": (FRAMES, WIDTH),
        "decoder.embed_positions": (CONFIG["max_target_positions"], WIDTH),
        "decoder.embed_tokens": (TOKENS, WIDTH),
    }
    for part, blocks in (("encoder", ["self_attn"]), ("decoder", ["self_attn", "encoder_attn"])):
        weights[f"{part}.layer_norm"] = (WIDTH,)
        for layer in (f"{part}.layers.{index}" for index in range(LAYERS)):
            weights |= {f"{layer}.fc1": (WIDE, WIDTH), f"{layer}.fc2": (WIDTH, WIDE)}
            weights |= {f"{layer}.{block}_layer_norm": (WIDTH,) for block in (*blocks, "final")}
            weights |= {f"{layer}.{block}.{x}_proj": (WIDTH, WIDTH) for block in blocks for x in ("q", "k", "v", "out")}
    rng, tensors = np.random.default_rng(0), {}
    for name, shape in weights.items():
        tensors[f"model.{name}.weight"] = 0.15 * rng.standard_normal(shape) + (len(shape) == 1)
        if "embed" not in name and "k_proj" not in name:
            tensors[f"model.{name}.bias"] = 0.15 * rng.standard_normal(shape[0])
    return {name: tensor.astype(np.float16) for name, tensor in tensors.items()}


def save_seeded(folder, generation=None, shards=1, **config):
    """In float16, and with a slow tokenizer's files."""
    tensors, letters = seeded_tensors(), {byte: chr(letter) for letter, byte in AS_BYTES.items()}
    for shard in range(shards):
        name = f"model-{shard + 1:05}-of-{shards:05}" if shards > 1 else "model"
        save_file(dict([*tensors.items()][shard::shards]), folder / f"{name}.safetensors")
    files = {
        "config": CONFIG | config,
        "generation_config": generation,
        "vocab": {letters.get(byte, chr(byte)): byte for byte in range(256)},
        "added_tokens": {f"<|{name}|>": 256 + index for index, name in enumerate(SPECIAL)},
    }
    for name, content in files.items():
        if content:
            (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


class Twin:
    def __init__(self):
        self.tensors = {name[len("model.") :]: tensor.astype(float) for name, tensor in seeded_tensors().items()}

    def linear(self, x, name):
        return x @ self.tensors[f"{name}.weight"].T + self.tensors.get(f"{name}.bias", 0)

    def norm(self, x, name):
        return twins.layer_norm(x, Norm(self.tensors[f"{name}.weight"], self.tensors[f"{name}.bias"]))

    def attention(self, x, name, source=None, mask=None):
        x = self.norm(x, f"{name}_layer_norm")
        keys, values = (self.linear(x if source is None else source, f"{name}.{part}_proj") for part in "kv")
        mixed = twins.attention(self.linear(x, f"{name}.q_proj"), keys, values, HEADS, mask)
        return self.linear(mixed, f"{name}.out_proj")

    def feed_forward(self, x, layer):
        wide = self.linear(self.norm(x, f"{layer}.final_layer_norm"), f"{layer}.fc1")
        return self.linear(twins.activate(wide, Activation.GELU), f"{layer}.fc2")

    def encode(self, x):
        for name, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            padded, weight = np.pad(x, ((1, 1), (0, 0))), self.tensors[f"{name}.weight"]
            taps = sum(padded[tap : tap + len(x) : stride] @ weight[:, :, tap].T for tap in range(3))
            x = twins.activate(taps + self.tensors[f"{name}.bias"], Activation.GELU)
        x = x + self.tensors["encoder.embed_positions.weight"]
        for layer in (f"encoder.layers.{index}" for index in range(LAYERS)):
            x = x + self.attention(x, f"{layer}.self_attn")
            x = x + self.feed_forward(x, layer)
        return self.norm(x, "encoder.layer_norm")

    def scores(self, tokens, states):
        """After each token, with no cache."""
        x = self.tensors["decoder.embed_tokens.weight"][tokens]
        x = x + self.tensors["decoder.embed_positions.weight"][: len(x)]
        for layer in (f"decoder.layers.{index}" for index in range(LAYERS)):
            x = x + self.attention(x, f"{layer}.self_attn", mask=causal_mask(len(x)))
            x = x + self.attention(x, f"{layer}.encoder_attn", states)
            x = x + self.feed_forward(x, layer)
        return self.linear(self.norm(x, "decoder.layer_norm"), "decoder.embed_tokens")
