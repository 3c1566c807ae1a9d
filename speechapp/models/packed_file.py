"""Saves a packed network so that it can be mapped into memory: nothing to parse, and processes share one copy.

    arrays, each on a cache line | pickle of (its kind, the network without its arrays, their places) | footer

The file is a cache that this program wrote for this user. It is never downloaded or shared.
"""

import hashlib
import mmap
import pickle
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from speechapp import engine
from speechapp.storage import asset_path, replacing

ALIGNMENT = 64  # bytes: a cache line
MAGIC = b"speechapp pack 4"  # raise the number when this file's layout changes
FOOTER = struct.Struct(f"<Q{len(MAGIC)}s")  # where the pickle starts. It comes last, so a cut file has none
SHARED_PACKER = (
    "checkpoint.py",
    "layers.py",
    "mel.py",
    "smoothquant.py",
    "kernels/packing.py",
    "kernels/activations.py",
)


@dataclass(frozen=True)
class Packed:
    architecture: str
    network: Any


def write_packed(path: Path, architecture: str, family: str, network: object) -> None:
    arrays: list[pickle.PickleBuffer] = []
    skeleton = pickle.dumps(network, protocol=5, buffer_callback=arrays.append)
    with replacing(path) as draft, draft.open("wb") as file:
        places = []
        for array in arrays:
            file.write(bytes(-file.tell() % ALIGNMENT))
            places.append((file.tell(), file.write(array.raw())))
        contents = (architecture, family, packer_digest(family), skeleton, places)
        file.write(pickle.dumps(contents) + FOOTER.pack(file.tell(), MAGIC))


def read_packed(path: Path) -> Packed | None:
    """None if the file is missing, cut short, or was packed by other code than this."""
    try:
        with path.open("rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        start, magic = FOOTER.unpack(memory[-FOOTER.size :])
        if magic != MAGIC:
            return None
        architecture, family, digest, skeleton, places = pickle.loads(memory[start:])
        if digest != packer_digest(family):
            return None
        arrays = [memory[offset : offset + size] for offset, size in places]
        return Packed(architecture, pickle.loads(skeleton, buffers=arrays))
    except (FileNotFoundError, ValueError, EOFError, struct.error, pickle.UnpicklingError, ImportError, AttributeError):
        return None


def packer_digest(family: str) -> str:
    """Of the source and data that pack a family's weights and define its classes. A change packs the model again."""
    folder = Path(engine.__file__).parent
    sources = [*(folder / name for name in SHARED_PACKER), *sorted((folder / family).glob("*.py"))]
    sources += asset_path("").glob(f"calibration-{family}.safetensors")
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
