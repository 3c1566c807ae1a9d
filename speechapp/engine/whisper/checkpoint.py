"""Reads transformers' WhisperForConditionalGeneration, a layer at a time. Its names and quirks stop at this file."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speechapp.engine import CheckpointError
from speechapp.engine.checkpoint import Checkpoint, read_json
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.cached_attention import HEAD_SIZE
from speechapp.engine.kernels.packing import BLOCK, Linear, Norm, pack
from speechapp.engine.kernels.workspace import Workspace
from speechapp.engine.layers import Attention, CrossAttention, FeedForward, TransformerLayer, pack_convolution
from speechapp.engine.whisper.calibration import Calibration, Weights, probe_samples
from speechapp.engine.whisper.decoder import Decoder, DecoderLayer
from speechapp.engine.whisper.encoder import Encoder
from speechapp.engine.whisper.features import LogMel
from speechapp.engine.whisper.network import FRAME_SAMPLES, Tokens, Whisper
from speechapp.engine.whisper.tokens import read_tokens

FILES = (("tokenizer.json", "vocab.json"), ("tokenizer.json", "added_tokens.json"))
OPTIONAL_FILES = ("generation_config.json",)
TOKENS_PACKED_AT_ONCE = 64 * BLOCK  # packing makes several copies of its input, and the whole matrix is 265 MB


def check(config: dict[str, Any]) -> None:
    if (size := config.get("d_model", 0) // config.get("decoder_attention_heads", 1)) > HEAD_SIZE:
        raise CheckpointError(f"its decoder has heads of {size}, and only those of up to {HEAD_SIZE} are built in")
    if config.get("scale_embedding"):
        raise CheckpointError("it scales its embedding, which is not built in")


def read(source: Checkpoint, int8: bool) -> Whisper:
    path = source.folder / OPTIONAL_FILES[0]
    generation = read_json(path) if path.exists() else {}
    tokens = read_tokens(source.folder, {"vocab_size": source.setting("vocab_size")} | source.config | generation)
    decoder = read_decoder(Part(source, "decoder", int8), generation.get("alignment_heads") or [])
    part = Part(source, "encoder", int8)
    # The checkpoints with a cut-down decoder, turbo and the distilled ones, were trained further on transcripts alone.
    translates = bool(tokens.languages) and len(decoder.layers) >= part.setting("layers")
    log_mel, language = LogMel.of(source.setting("num_mel_bins")), tuned_language(generation, tokens)
    network = Whisper(log_mel, read_encoder_ends(part), decoder, tokens, language, translates)
    if int8:
        return replace(network, encoder=with_calibrated_layers(network, part))
    layers = tuple(map(part.layer, range(part.setting("layers"))))
    return replace(network, encoder=replace(network.encoder, layers=layers))


def tuned_language(generation: dict[str, Any], tokens: Tokens) -> str | None:
    """config.json is not asked: that of OpenAI's multilingual checkpoints forces English."""
    if isinstance(language := generation.get("language"), str):
        return language.strip("<|>").lower()
    forced = {token for _, token in generation.get("forced_decoder_ids") or ()}
    return next((code for code, token in tokens.languages.items() if token in forced), None)


@dataclass(frozen=True)
class Part:
    """The encoder's tensors, or the decoder's."""

    source: Checkpoint
    name: str
    int8: bool

    @property
    def width(self) -> int:
        return int(self.source.setting("d_model"))

    def setting(self, name: str) -> int:
        return int(self.source.setting(f"{self.name}_{name}"))

    def tensor(self, name: str, *shape: int) -> np.ndarray:
        return self.source.tensor(f"model.{self.name}.{name}", *shape)

    def norm(self, name: str) -> Norm:
        return self.source.norm(f"model.{self.name}.{name}", self.width)

    def weights(self, name: str, outputs: int, inputs: int) -> Weights:
        return self.source.joined([f"model.{self.name}.{name}"], outputs, inputs)

    def packed(self, weights: Weights) -> Linear:
        return pack(*weights, int8=self.int8)

    def projections(self, block: str, letters: str) -> Weights:
        """Some of an attention's q, k and v, side by side. The keys have no bias."""
        weights = [self.tensor(f"{block}.{letter}_proj.weight", self.width, self.width) for letter in letters]
        biases = [
            np.zeros(self.width) if letter == "k" else self.tensor(f"{block}.{letter}_proj.bias", self.width)
            for letter in letters
        ]
        return np.concatenate(weights), np.concatenate(biases)

    def unpacked_layer(self, index: int) -> tuple[int, tuple[Norm, Norm], tuple[Weights, ...], Activation]:
        """Its heads, its norms and products in the order of their use, and its activation."""
        name, width, wide = f"layers.{index}", self.width, self.setting("ffn_dim")
        norms = self.norm(f"{name}.self_attn_layer_norm"), self.norm(f"{name}.final_layer_norm")
        products = (
            self.projections(f"{name}.self_attn", "qkv"),
            self.weights(f"{name}.self_attn.out_proj", width, width),
            self.weights(f"{name}.fc1", wide, width),
            self.weights(f"{name}.fc2", width, wide),
        )
        return self.setting("attention_heads"), norms, products, self.source.activation("activation_function")

    def layer(self, index: int) -> TransformerLayer:
        heads, norms, products, activation = self.unpacked_layer(index)
        query_key_value, output, expand, contract = map(self.packed, products)
        attention, feed_forward = Attention(heads, query_key_value, output), FeedForward(expand, contract, activation)
        return TransformerLayer(attention, norms[0], feed_forward, norms[1])


def read_encoder_ends(part: Part) -> Encoder:
    """All but its layers."""
    source, width = part.source, part.width
    first = pack_convolution(*source.joined(["model.encoder.conv1"], width, source.setting("num_mel_bins"), 3))
    second = pack_convolution(*source.joined(["model.encoder.conv2"], width, width, 3), stride=2)
    positions = part.tensor("embed_positions.weight", source.setting("max_source_positions"), width)
    return Encoder((first, second), positions, (), part.norm("layer_norm"))


def with_calibrated_layers(network: Whisper, part: Part) -> Encoder:
    encoder, work, samples = network.encoder, Workspace(), probe_samples()[: network.window_samples // 2]
    x = encoder.embed(network.features(samples, work), np.arange(len(encoder.positions)), work)
    calibration = Calibration(x, len(samples) // FRAME_SAMPLES, work)
    layers = tuple(calibration.layer(*part.unpacked_layer(index)) for index in range(part.setting("layers")))
    return replace(encoder, layers=layers, sinks=calibration.sinks())


def read_decoder(part: Part, alignment_heads: list[list[int]]) -> Decoder:
    source, width, depth, heads = part.source, part.width, part.setting("layers"), part.setting("attention_heads")
    embedding = read_token_matrix(part, "model.decoder.embed_tokens.weight")
    tied = source.config.get("tie_word_embeddings", True)

    def groups(index: int) -> tuple[tuple[int, ...], ...]:
        # A distilled checkpoint may still list the heads of its teacher.
        if alignment_heads and all(0 <= layer < depth and 0 <= head < heads for layer, head in alignment_heads):
            return tuple((head,) for layer, head in alignment_heads if layer == index)
        return (tuple(range(heads)),) if index >= depth // 2 else ()

    def layer(index: int) -> DecoderLayer:
        own, name = part.layer(index), f"layers.{index}.encoder_attn"
        output = part.packed(part.weights(f"{name}.out_proj", width, width))
        query, key_value = (part.packed(part.projections(name, letters)) for letters in ("q", "kv"))
        return DecoderLayer(
            own.attention,
            own.attention_norm,
            CrossAttention(heads, query, key_value, output),
            part.norm(f"{name}_layer_norm"),
            own.feed_forward,
            own.feed_forward_norm,
            groups(index),
        )

    return Decoder(
        embedding,
        part.tensor("embed_positions.weight", source.setting("max_target_positions"), width),
        tuple(map(layer, range(depth))),
        part.norm("layer_norm"),
        embedding if tied else read_token_matrix(part, "proj_out.weight"),
    )


def read_token_matrix(part: Part, name: str) -> Linear:
    weight = part.source.tensor(name, part.source.setting("vocab_size"), part.width)
    starts = range(0, len(weight), TOKENS_PACKED_AT_ONCE)
    slices = [vars(pack(weight[start : start + TOKENS_PACKED_AT_ONCE], int8=part.int8)) for start in starts]
    present = [field for field, value in slices[0].items() if value is not None]
    return Linear(**{field: np.concatenate([each[field] for each in slices]) for field in present})
