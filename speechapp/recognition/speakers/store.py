"""Remembered voices on disk: a file for each recording that a person was learnt from, in the private data folder.

A file holds some of the speech itself, since an embedding means nothing to another model. Embeddings are a cache. They
lie beside it and begin with its name, so that forgetting a person finds all there is of them.
"""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from speechapp.errors import SpeechappError
from speechapp.recognition.options import DecodingOptions
from speechapp.storage import data_folder, digest, make_private, remove_drafts, replacing

FORMAT, VERSION = "speechapp voice", 1
FULL_SCALE = 32767


def tidy_name(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))


def voices_folder() -> Path:
    return data_folder() / "voices"


def paths_of(name: str | None = None) -> list[Path]:
    """One person's files, whatever the case of the name, or everyone's."""
    return sorted(voices_folder().glob(f"{'?' * 32 if name is None else _key(name)}-*.safetensors"))


def paths_in_use(options: DecodingOptions) -> list[Path]:
    return paths_of() if options.speakers and options.voices else []


def names_in_use(options: DecodingOptions) -> set[str]:
    """The labels that are people's names. Every other one is a stranger's."""
    return set(map(read_name, paths_in_use(options)))


def voices_stamp(options: DecodingOptions) -> str | None:
    """Changes when a voice is added or forgotten, and tells nothing of any. None if no voice is in use."""
    return digest(" ".join(path.name for path in paths).encode()) if (paths := paths_in_use(options)) else None


def read_name(path: Path) -> str:
    with _opened(path) as file:
        return str(file.metadata()["name"])


def read_lengths(path: Path) -> np.ndarray:
    """Of each phrase, in samples at 16 kHz."""
    with _opened(path) as file:
        return np.array(file.get_tensor("lengths"))


def read_phrases(path: Path) -> list[np.ndarray]:
    with _opened(path) as file:
        return np.split(file.get_tensor("samples") / np.float32(FULL_SCALE), np.cumsum(file.get_tensor("lengths"))[:-1])


def write_voice(name: str, phrases: list[np.ndarray]) -> None:
    speech = np.concatenate(phrases)
    samples = np.rint(speech * (FULL_SCALE / np.abs(speech).max())).astype(np.int16)
    tensors = {"samples": samples, "lengths": np.array([len(each) for each in phrases], np.int64)}
    path = make_private(voices_folder()) / f"{_key(name)}-{digest(samples.tobytes())}.safetensors"
    with replacing(path, 0o600) as draft:
        draft.write_bytes(save(tensors, {"format": FORMAT, "version": str(VERSION), "name": name}))


def cached_embedding(path: Path, fingerprint: str, embed: Callable[[], np.ndarray]) -> np.ndarray:
    cached = path.with_suffix(f".{fingerprint}.npy")
    with suppress(OSError, ValueError, EOFError):
        return np.array(np.load(cached))
    embedding = embed()
    with suppress(OSError):  # the folder may be read-only
        with replacing(cached, 0o600) as draft, draft.open("wb") as file:
            np.save(file, embedding)
        if not path.exists():  # it was forgotten meanwhile
            cached.unlink()
    return embedding


def delete_voice(name: str) -> bool:
    """Whether there was one."""
    paths = paths_of(name)
    for path in paths:
        path.unlink(missing_ok=True)
    for cached in voices_folder().glob(f"{_key(name)}-*"):
        cached.unlink(missing_ok=True)
    remove_drafts(voices_folder())
    return bool(paths)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with safe_open(path, "numpy") as file:
            if int((file.metadata() or {})["version"]) > VERSION:
                raise SpeechappError(f"{path}: this voice was saved by a newer speechapp; upgrade, or delete the file")
            yield file
    except (SafetensorError, KeyError, ValueError):
        raise SpeechappError(f"{path}: this remembered voice is damaged; delete the file, and add it again") from None


def _key(name: str) -> str:
    """Any name makes a safe file name."""
    return digest(tidy_name(name).casefold().encode(errors="surrogatepass"))
