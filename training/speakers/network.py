"""The speaker network in PyTorch, for training. `speechapp/engine/speaker/network.py` runs it."""

from pathlib import Path

import torch
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn import functional

from speechapp.engine.speaker.network import VERSION
from speechapp.engine.speaker.shape import DIMENSIONS, LAYERS, Shape


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        # As a matrix, which is what Muon steps and what the engine multiplies by.
        self.weight = nn.Parameter(torch.randn(shape.outputs, shape.patch) / shape.patch**0.5)
        self.norm = (nn.BatchNorm2d if shape.kernel[1] > 1 else nn.BatchNorm1d)(shape.outputs)

    def forward(self, x: Tensor) -> Tensor:
        """[batch, frames, bands, channels]"""
        shape = self.shape
        x = x.reshape(*x.shape[:2], -1, shape.inputs)
        if shape.kernel[1] > 1:
            weight = self.weight.view(shape.outputs, *shape.kernel, shape.inputs).permute(0, 3, 1, 2)
            y = functional.conv2d(x.permute(0, 3, 1, 2), weight, None, shape.stride, shape.padding)
            y = self.norm(y).relu_().permute(0, 2, 3, 1)
        else:  # over time alone, a plain product is three times as fast
            padded = functional.pad(x, (0, 0, 0, 0, shape.padding[0], shape.padding[0]))
            patches = torch.cat([padded[:, at : at + x.shape[1]] for at in range(shape.kernel[0])], dim=3)
            y = self.norm(functional.linear(patches.flatten(0, 2), self.weight)).relu_().view(*x.shape[:3], -1)
        return x + y if shape.residual else y


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(*map(Layer, LAYERS))
        self.pooled_norm = nn.BatchNorm1d(LAYERS[-1].outputs, affine=False)
        self.head = nn.Linear(LAYERS[-1].outputs, DIMENSIONS, bias=False)

    def forward(self, features: Tensor) -> Tensor:
        """From [batch, frames, bands] to [batch, dimensions]."""
        return self.head(self.pooled_norm(self.layers(features[..., None]).mean(dim=(1, 2))))


@torch.no_grad()
def export(network: Network, path: Path) -> None:
    """With each batch norm folded into its neighbour."""
    tensors = {}
    for index, layer in enumerate(network.layers):
        gain = layer.norm.weight / (layer.norm.running_var + layer.norm.eps).sqrt()
        tensors[f"layers.{index}.weight"] = layer.weight * gain[:, None]
        tensors[f"layers.{index}.bias"] = layer.norm.bias - gain * layer.norm.running_mean
    head = network.head.weight / (network.pooled_norm.running_var + network.pooled_norm.eps).sqrt()
    tensors |= {"head.weight": head, "head.bias": -head @ network.pooled_norm.running_mean}
    save_file({name: tensor.half().numpy() for name, tensor in tensors.items()}, path, {"version": VERSION})
