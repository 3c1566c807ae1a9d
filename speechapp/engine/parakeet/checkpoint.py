"""Reads transformers' ParakeetForTDT. Its names and quirks go no further than this file."""

import math
from functools import partial
from typing import Any

import numpy as np

from speechapp.engine import CheckpointError
from speechapp.engine.checkpoint import PREPROCESSING_FILES, SAMPLING_RATE, Checkpoint, Tensors, read_json
from speechapp.engine.kernels.packing import Depthwise, Linear, Norm, pack, pack_position_keys, round_position_keys
from speechapp.engine.kernels.targets import TARGET
from speechapp.engine.layers import Attention, FeedForward, fingerprint
from speechapp.engine.mel import mel_filters
from speechapp.engine.parakeet.calibration import in_int8, load_statistics
from speechapp.engine.parakeet.conformer import ConformerLayer, ConvolutionBlock
from speechapp.engine.parakeet.features import LogMel
from speechapp.engine.parakeet.network import Parakeet
from speechapp.engine.parakeet.subsampling import KERNEL, STRIDE, Separable, Subsampling
from speechapp.engine.parakeet.transducer import Lstm, Transducer

FILES = (("tokenizer.json",), PREPROCESSING_FILES[::-1])
LONGEST_WINDOW = 31 * SAMPLING_RATE  # samples. Position keys are projected once, for distances up to this
FIXED_SETTINGS = {
    "subsampling_conv_kernel_size": KERNEL,
    "subsampling_conv_stride": STRIDE,
    "subsampler_hidden_act": "relu",
}


def check(config: dict[str, Any]) -> None:
    encoder = config.get("encoder_config") or {}
    expected = FIXED_SETTINGS | {"num_key_value_heads": encoder.get("num_attention_heads")}
    for name, value in expected.items():
        if encoder.get(name, value) != value:
            raise CheckpointError(f"its {name} is {encoder[name]}, and only {value} is built in")
    if config.get("hidden_act", "relu") != "relu":
        raise CheckpointError(f"its hidden_act is {config['hidden_act']}, and only relu is built in")


def read(source: Checkpoint, int8: bool) -> Parakeet:
    setting = partial(source.setting, "encoder_config")
    log_mel, subsampling = read_log_mel(source), read_subsampling(source, int8)
    encodings = sinusoids(math.ceil(LONGEST_WINDOW / log_mel.hop / subsampling.factor), setting("hidden_size"))
    names = [f"encoder.layers.{index}" for index in range(setting("num_hidden_layers"))]
    identity = fingerprint(source.norm(f"{name}.norm_self_att") for name in names)
    statistics = load_statistics(identity)
    return Parakeet(
        log_mel,
        subsampling,
        tuple(read_layer(source, index, encodings, int8, statistics) for index in range(len(names))),
        source.linear("encoder_projector", source.setting("decoder_hidden_size"), setting("hidden_size")),
        read_transducer(source, int8),
        read_pieces(source),
        (source.folder / "tokenizer.json").read_text("utf-8"),
        identity,
    )


def read_log_mel(source: Checkpoint) -> LogMel:
    settings: dict[str, Any] = {"hop_length": 160, "n_fft": 512, "win_length": 400, "preemphasis": 0.97}
    settings |= source.preprocessing()
    size, length = settings["n_fft"], settings["win_length"]
    spare = size - length
    filters = mel_filters(source.setting("encoder_config", "num_mel_bins"), size, SAMPLING_RATE)
    angles = 2 * np.pi / size * np.outer(np.arange(size // 2 + 1), np.arange(length) + spare // 2)
    fourier = np.concatenate([np.cos(angles), np.sin(angles)]) * np.hanning(length)
    heard = np.flatnonzero(np.tile(filters, 2).any(axis=0))  # no band has the lowest and the highest frequency
    products = pack(fourier[heard]), pack(np.tile(filters, 2)[:, heard])
    return LogMel(settings["hop_length"], settings["preemphasis"] or 0.0, size // 2 - spare // 2, *products)


def read_subsampling(source: Checkpoint, int8: bool) -> Subsampling:
    setting, name = partial(source.setting, "encoder_config"), "encoder.subsampling"
    channels, width, factor = (
        setting("subsampling_conv_channels"),
        setting("hidden_size"),
        setting("subsampling_factor"),
    )

    def convolution(index: int, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        weight, bias = source.joined([f"{name}.layers.{index}"], channels, *shape)
        return weight.reshape(channels, -1), bias

    def separable(index: int) -> Separable:
        taps, bias = convolution(index, 1, KERNEL, KERNEL)
        depthwise = Depthwise(np.ascontiguousarray(taps.T).reshape(KERNEL, KERNEL, channels), bias)
        return Separable(depthwise, pack(*convolution(index + 1, channels, 1, 1), int8=int8))

    taps, bias = convolution(0, 1, KERNEL, KERNEL)
    first = pack(taps.reshape(channels, KERNEL, KERNEL).transpose(0, 2, 1).reshape(channels, -1), bias)
    stages = tuple(separable(2 + 3 * stage) for stage in range(int(math.log2(factor)) - 1))  # a ReLU lies between
    weight, bias = source.joined([f"{name}.linear"], width, channels * (setting("num_mel_bins") // factor))
    by_band = weight.reshape(width, channels, -1).transpose(0, 2, 1).reshape(width, -1)
    scale = math.sqrt(width) if setting("scale_input") else 1.0
    return Subsampling(first, stages, pack(by_band * scale, bias * scale, int8=int8))


def sinusoids(frames: int, width: int) -> np.ndarray:
    """[sine or cosine, distance, width / 2], for the distances from 0 to `frames - 1`."""
    angles = np.arange(frames)[:, None] / 10_000 ** (np.arange(0, width, 2) / width)
    return np.stack([np.sin(angles), np.cos(angles)]).astype(np.float32)


def position_keys(encodings: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """[distance, width], from the longest down to its negative. Sines and cosines alternate in the weight's inputs."""
    odd, even = (encodings[part] @ weight[:, part::2].copy().T for part in range(2))
    return np.concatenate([(even + odd)[::-1], (even - odd)[1:]])


def read_layer(
    source: Checkpoint, index: int, encodings: np.ndarray, int8: bool, statistics: Tensors | None
) -> ConformerLayer:
    setting, name = partial(source.setting, "encoder_config"), f"encoder.layers.{index}"
    width, wide, heads = setting("hidden_size"), setting("intermediate_size"), setting("num_attention_heads")
    activation = source.activation("encoder_config", "hidden_act")

    def weights(part: str, *shape: int) -> tuple[np.ndarray, np.ndarray]:
        """[outputs, inputs], and the bias, which most checkpoints leave out."""
        weight, bias = source.tensor(f"{name}.{part}.weight", *shape), f"{name}.{part}.bias"
        return weight.reshape(shape[0], -1), source.tensor(bias, shape[0]) if bias in source else np.zeros(shape[0])

    def product(key: str, weight: np.ndarray, bias: np.ndarray, norm_name: str = "") -> tuple[Linear, Any]:
        """With the norm that feeds it, which calibration may change. `key` is its place in a `ConformerLayer`."""
        norm = source.norm(f"{name}.{norm_name}", width) if norm_name else None
        return in_int8(weight, bias, norm, statistics, f"{index}.{key}") if int8 else (pack(weight, bias), norm)

    def half_feed_forward(key: str, part: str) -> tuple[FeedForward, Norm]:
        expand, norm = product(f"{key}.expand", *weights(f"{part}.linear1", wide, width), f"norm_{part}")
        weight, bias = weights(f"{part}.linear2", width, wide)
        return FeedForward(expand, product(f"{key}.contract", weight / 2, bias / 2)[0], activation), norm

    def attention() -> tuple[Attention, Norm]:
        # score = (q + u) · k + (q + v) · r. With u in the queries' bias, the rest is (q + u) · r + (v − u) · r.
        weight, bias = map(
            np.concatenate, zip(*(weights(f"self_attn.{x}_proj", width, width) for x in "qkv"), strict=True)
        )
        u, v = (source.tensor(f"{name}.self_attn.bias_{x}", heads, width // heads) for x in "uv")
        bias[:width] += u.ravel()
        keys = position_keys(encodings, source.tensor(f"{name}.self_attn.relative_k_proj.weight", width, width))
        positions = pack_position_keys(keys, v - u)
        if int8 and TARGET.has_pair_product:
            positions = round_position_keys(positions)
        query_key_value, norm = product("attention.query_key_value", weight, bias, "norm_self_att")
        output, _ = product("attention.output", *weights("self_attn.o_proj", width, width))
        return Attention(heads, query_key_value, output, positions), norm

    def convolution() -> tuple[ConvolutionBlock, Norm]:
        taps, bias = weights("conv.depthwise_conv", width, 1, setting("conv_kernel_size"))
        norm = source.norm(f"{name}.conv.norm", width)
        mean, variance = (source.tensor(f"{name}.conv.norm.running_{part}", width) for part in ("mean", "var"))
        gain = norm.gain / np.sqrt(variance + norm.epsilon)
        folded = Depthwise(
            np.ascontiguousarray(taps.T * gain)[:, None], ((bias - mean) * gain + norm.bias).astype(np.float32)
        )
        expand, norm = product("convolution.expand", *weights("conv.pointwise_conv1", 2 * width, width, 1), "norm_conv")
        output, _ = product("convolution.output", *weights("conv.pointwise_conv2", width, width, 1))
        return ConvolutionBlock(expand, folded, activation, output), norm

    return ConformerLayer(
        *half_feed_forward("first_feed_forward", "feed_forward1"),
        *attention(),
        *convolution(),
        *half_feed_forward("second_feed_forward", "feed_forward2"),
        source.norm(f"{name}.norm_out", width),
    )


def read_transducer(source: Checkpoint, int8: bool) -> Transducer:
    width, tokens, durations = (source.setting(name) for name in ("decoder_hidden_size", "vocab_size", "durations"))

    def gates(part: str) -> Linear:
        weight = source.tensor(f"decoder.lstm.weight_{part}", 4 * width, width)
        return pack(weight, source.tensor(f"decoder.lstm.bias_{part}", 4 * width), int8=int8)

    return Transducer(
        source.tensor("decoder.embedding.weight", tokens, width),
        tuple(Lstm(gates(f"ih_l{i}"), gates(f"hh_l{i}")) for i in range(source.setting("num_decoder_layers"))),
        source.linear("decoder.decoder_projector", width, width),
        source.linear("joint.head", tokens + len(durations), width, int8=int8),
        source.setting("blank_token_id"),
        tuple(durations),
    )


def read_pieces(source: Checkpoint) -> tuple[str, ...]:
    vocabulary = read_json(source.folder / "tokenizer.json").get("model", {}).get("vocab")
    if not vocabulary:
        raise CheckpointError("tokenizer.json has no vocabulary")
    # A BPE tokenizer maps pieces to ids, and a unigram one lists them with their scores.
    numbered = (
        vocabulary.items() if isinstance(vocabulary, dict) else ((piece, i) for i, (piece, _) in enumerate(vocabulary))
    )
    pieces = {token: piece for piece, token in numbered}
    return tuple(pieces.get(token, "") for token in range(source.setting("vocab_size")))
