"""Tiny checkpoints of each family. A tensor is made up when the product's reader asks for it, with no torch."""

import json
import string

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from speechapp.engine.checkpoint import Checkpoint
from speechapp.engine.parakeet import checkpoint as parakeet_reader
from speechapp.engine.wav2vec2 import checkpoint as wav2vec2_reader
from speechapp.engine.whisper import checkpoint as whisper_reader

WIDTH = 16


class Seeded(Checkpoint):
    def __init__(self, folder, config):
        self.folder, self.config, self.made = folder, config, {}

    def __contains__(self, name):
        return name.endswith("weight_g") or "q_proj" in name  # Parakeet's layers need no other bias

    def tensor(self, name, *shape):
        if name not in self.made:
            shape = shape or (WIDTH,)
            noise = np.random.default_rng(list(name.encode())).standard_normal(shape, np.float32)
            if len(shape) > 1:
                self.made[name] = noise / np.float32(np.sqrt(noise[0].size) if "embed" not in name else 2)
            else:
                self.made[name] = 0.1 * noise + name.endswith(("weight", "running_var"))
        return self.made[name]


def saved(folder, reader, config, files):
    """The network in float32. The folder then holds its checkpoint."""
    for name, content in (files | {"config.json": config, "preprocessor_config.json": {}}).items():
        (folder / name).write_text(json.dumps(content), "utf-8")
    network = reader.read(source := Seeded(folder, config), int8=False)
    save_file(source.made, folder / "model.safetensors")
    return network


def parakeet(folder, **changes):
    pieces = ["<unk>", "▁", ".", *string.ascii_lowercase[:12], *(f"▁{letter}" for letter in "abcdef")]
    tokenizer = Tokenizer(models.BPE({piece: index for index, piece in enumerate(pieces)}, [], unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    encoder = {"hidden_size": WIDTH, "num_attention_heads": 2, "num_hidden_layers": 2, "intermediate_size": 24}
    encoder |= {"subsampling_conv_channels": 8, "subsampling_factor": 8, "num_mel_bins": 16, "conv_kernel_size": 9}
    config = {"architectures": ["ParakeetForTDT"], "decoder_hidden_size": 8, "num_decoder_layers": 2}
    config |= {"encoder_config": encoder | {"scale_input": False, "hidden_act": "silu"} | changes}
    config |= {"vocab_size": len(pieces) + 1, "blank_token_id": len(pieces), "durations": [0, 1, 2, 3, 4]}
    return saved(folder, parakeet_reader, config, {"tokenizer.json": json.loads(tokenizer.to_str())})


def whisper(folder, frames=100, positions=10):
    names = ["endoftext", "startoftranscript", "en", "de", "translate", "transcribe", "startofprev", "notimestamps"]
    pieces = [*string.ascii_lowercase[:9], *(f"Ġ{letter}" for letter in "abcd"), *(f"<|{name}|>" for name in names)]
    config = {"architectures": ["WhisperForConditionalGeneration"], "d_model": WIDTH, "num_mel_bins": 8}
    config |= {"vocab_size": len(pieces), "activation_function": "gelu", "suppress_tokens": [1]}
    config |= {"max_source_positions": frames, "max_target_positions": positions, "tie_word_embeddings": False}
    for part, depth in (("encoder", 1), ("decoder", 2)):
        config |= {f"{part}_layers": depth, f"{part}_attention_heads": 2, f"{part}_ffn_dim": 24}
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    return saved(folder, whisper_reader, config, {"tokenizer.json": {"model": {"vocab": vocabulary}}})


def wav2vec2(folder, is_large=False, strides=(10, 4, 8)):
    config = {"architectures": ["Wav2Vec2ForCTC"], "hidden_size": WIDTH, "num_attention_heads": 2, "vocab_size": 5}
    config |= {"conv_dim": [8, 16, 8], "conv_kernel": [10, 3, 2], "conv_stride": strides, "conv_bias": is_large}
    config |= {"feat_extract_norm": "layer" if is_large else "group", "do_stable_layer_norm": is_large}
    config |= {"num_hidden_layers": 1, "intermediate_size": 24, "layer_norm_eps": 1e-5, "pad_token_id": 0}
    config |= {"num_conv_pos_embeddings": 18 + is_large, "num_conv_pos_embedding_groups": 2}
    config |= {"hidden_act": "gelu", "feat_extract_activation": "gelu"}
    return saved(folder, wav2vec2_reader, config, {"vocab.json": {"<pad>": 0, "|": 1, "A": 2, "B": 3, "C": 4}})
