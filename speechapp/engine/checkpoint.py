"""Reads tensors from safetensors files: a checkpoint as transformers saves it, or weights that this project trained."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from speechapp.engine import CheckpointError
from speechapp.engine.kernels.activations import Activation
from speechapp.engine.kernels.packing import Linear, Norm, pack
from speechapp.progress import Progress, Step, no_progress

SAMPLING_RATE = 16_000  # of every speech network here
MOST_MAPPED = 100_000_000  # bytes. What was read stays in memory until the file is opened anew, which is slow
PREPROCESSING_FILES = ("preprocessor_config.json", "processor_config.json")
ACTIVATIONS = {
    "gelu": Activation.GELU,
    "gelu_new": Activation.TANH_GELU,
    "gelu_pytorch_tanh": Activation.TANH_GELU,
    "relu": Activation.RELU,
    "silu": Activation.SILU,
    "swish": Activation.SILU,
}


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except FileNotFoundError:
        raise CheckpointError(f"it has no {path.name}") from None
    except ValueError as error:
        raise CheckpointError(f"{path.name} is not JSON ({error})") from None
    if not isinstance(content, dict):
        raise CheckpointError(f"{path.name} is not a JSON object")
    return content


class Tensors:
    """The tensors of some files, in float32. A shape, where one is given, is checked."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self.metadata: dict[str, str] = {}
        self._files: dict[str, Path] = {}
        self._open_path, self._mapped_bytes = Path(), 0
        self._open_file: Any = None
        for path in paths:
            try:
                with safe_open(path, "numpy") as file:
                    self._files |= dict.fromkeys(file.keys(), path)
                    self.metadata |= file.metadata() or {}
            except SafetensorError as error:
                raise CheckpointError(f"{path.name} is damaged ({error})") from None

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def tensor(self, name: str, *shape: int) -> np.ndarray:
        if name not in self:
            raise CheckpointError(f"it has no tensor {name}")
        if self._files[name] != self._open_path or self._mapped_bytes > MOST_MAPPED:
            self._open_path, self._mapped_bytes = self._files[name], 0
            self._open_file = safe_open(self._open_path, "numpy")
        tensor = self._open_file.get_tensor(name).astype(np.float32, copy=False)
        self._mapped_bytes += tensor.nbytes
        if shape and tensor.shape != shape:
            raise CheckpointError(f"{name} has shape {tensor.shape}, where config.json implies {shape}")
        return tensor

    def norm(self, name: str, *width: int, epsilon: float = 1e-5) -> Norm:
        return Norm(self.tensor(f"{name}.weight", *width), self.tensor(f"{name}.bias", *width), epsilon)

    def joined(self, names: list[str], *shape: int) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias of the named layers side by side. The shape is each one's (outputs, inputs)."""
        weight = np.concatenate([self.tensor(f"{name}.weight", *shape) for name in names])
        return weight, np.concatenate([self.tensor(f"{name}.bias", *shape[:1]) for name in names])

    def linear(self, name: str, *shape: int, int8: bool = False) -> Linear:
        return pack(*self.joined([name], *shape), int8=int8)


class Checkpoint(Tensors):
    """A folder's config and tensors."""

    def __init__(self, folder: Path, progress: Progress = no_progress, step: str = "") -> None:
        import ml_dtypes  # noqa: F401 (teaches NumPy bfloat16; only a first start needs it)

        self.folder = folder
        self.config = read_json(folder / "config.json")
        super().__init__(sorted(folder.glob("model*.safetensors")))
        if not self._files:
            raise CheckpointError("it has no model.safetensors, and other formats are not read")
        self._read = 0
        self._progress, self._step = progress, step

    def setting(self, *path: str) -> Any:
        """A value of config.json, or of an object in it."""
        value = self.config
        for name in path:
            if name not in value:
                raise CheckpointError(f"config.json has no {name}")
            value = value[name]
        return value

    def activation(self, *path: str) -> Activation:
        if (name := self.setting(*path)) not in ACTIVATIONS:
            raise CheckpointError(f"its {path[-1]} is {name}, and only {', '.join(ACTIVATIONS)} are built in")
        return ACTIVATIONS[name]

    def preprocessing(self) -> dict[str, Any]:
        """How the audio is to be prepared. transformers 5 saves that inside the processor's config."""
        older, newer = (self.folder / name for name in PREPROCESSING_FILES)
        settings = read_json(older) if older.exists() else read_json(newer).get("feature_extractor", {})
        if settings.get("sampling_rate", SAMPLING_RATE) != SAMPLING_RATE:
            raise CheckpointError(f"it is for {settings['sampling_rate']} Hz audio, and not {SAMPLING_RATE} Hz")
        return settings

    def tensor(self, name: str, *shape: int) -> np.ndarray:
        self._read += 1
        self._progress(Step(self._step, min(self._read, len(self._files)), len(self._files), fetches=True))
        return super().tensor(name, *shape)


def read_asset(path: Path, kind: str, version: str) -> Tensors:
    """The weights of one of our own small networks, which must be in the format that this code reads."""
    tensors = Tensors([path])
    if tensors.metadata.get("version") != version:
        raise CheckpointError(f"{path}: not a {kind} of version {version}; install speechapp again")
    return tensors
