"""Small networks of both designs, with seeded weights and sizes that fill no tile."""

import numpy as np

from speechapp.engine.checkpoint import Checkpoint, read_encoder, read_frontend

LIKE_BASE = {
    "conv_dim": [24, 24, 40, 40, 24, 24, 37],
    "conv_kernel": [10, 3, 3, 3, 3, 2, 2],
    "conv_stride": [5, 2, 2, 2, 2, 2, 2],
    "conv_bias": False,
    "feat_extract_norm": "group",
    "feat_extract_activation": "gelu",
    "hidden_act": "gelu",
    "hidden_size": 60,
    "intermediate_size": 150,
    "num_attention_heads": 3,
    "num_hidden_layers": 2,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 4,
    "do_stable_layer_norm": False,
    "layer_norm_eps": 1e-5,
    "vocab_size": 29,
}
DESIGNS = {
    "base": LIKE_BASE,
    "large": LIKE_BASE | {"conv_bias": True, "feat_extract_norm": "layer", "do_stable_layer_norm": True},
}


class Seeded(Checkpoint):
    def __init__(self, config):
        self.config, self._files, self._random = config, {}, np.random.default_rng(0)

    def tensor(self, name, *shape):
        values = self._random.standard_normal(shape, np.float32)
        if len(shape) == 1:
            return 0.1 * values + name.endswith("norm.weight")
        return values * (values[0].size ** -0.5)


def network(design, int8):
    source = Seeded(DESIGNS[design])
    return read_frontend(source, standardises=True, int8=int8), read_encoder(source, int8)


def noise(samples, seed=0):
    return np.random.default_rng([samples, seed]).standard_normal(samples, np.float32)
