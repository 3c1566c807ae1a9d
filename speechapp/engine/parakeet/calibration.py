"""Packs a conformer's products in int8, guided by what their inputs were seen to be on ordinary speech.

Many input channels hardly vary about a large value, and some vary far more than the rest. Mending that costs nothing at
run time, and more than halves the error of the encoder's output.
"""

import numpy as np

from speechapp.engine.checkpoint import Tensors
from speechapp.engine.kernels.packing import Linear, Norm, pack
from speechapp.engine.parakeet.conformer import ConformerLayer
from speechapp.engine.smoothquant import smoothed
from speechapp.storage import asset_path

VERSION = "1"

# Each product: its block, its name there, and the norm that feeds it, if one does.
PRODUCTS = (
    ("first_feed_forward", "expand", "first_norm"),
    ("first_feed_forward", "contract", None),
    ("attention", "query_key_value", "attention_norm"),
    ("attention", "output", None),
    ("convolution", "expand", "convolution_norm"),
    ("convolution", "output", None),
    ("second_feed_forward", "expand", "second_norm"),
    ("second_feed_forward", "contract", None),
)


def products_of(layer: ConformerLayer) -> dict[str, tuple[Linear, Norm | None]]:
    return {
        f"{block}.{name}": (getattr(getattr(layer, block), name), getattr(layer, norm) if norm else None)
        for block, name, norm in PRODUCTS
    }


def load_statistics(encoder_fingerprint: str) -> Tensors | None:
    """They hold for one encoder alone."""
    statistics = Tensors([asset_path("calibration-parakeet.safetensors")])
    return statistics if statistics.metadata == {"version": VERSION, "fingerprint": encoder_fingerprint} else None


def in_int8(
    weight: np.ndarray, bias: np.ndarray, norm: Norm | None, statistics: Tensors | None, key: str
) -> tuple[Linear, Norm | None]:
    """The product and its norm. With no statistics, as for a checkpoint that we have not measured, it only rounds."""
    if statistics is None:
        return pack(weight, bias, int8=True), norm
    mean = statistics.tensor(f"{key}.mean")
    if norm is None:
        return pack(weight, bias, int8=True, usual_input=mean), None
    smooth, product, _ = smoothed(norm, weight, bias, mean, statistics.tensor(f"{key}.deviation"))
    return product, smooth
