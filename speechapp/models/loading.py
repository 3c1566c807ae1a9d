"""From a model's name to a network in memory: mapped from the cache, after downloading and packing it once."""

import importlib
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from speechapp.engine import CheckpointError
from speechapp.errors import SpeechappError
from speechapp.models.cards import CARD, keep_languages
from speechapp.models.catalogue import ModelSource, model_folder, packed_path
from speechapp.models.packed_file import Packed, read_packed, write_packed
from speechapp.progress import Progress, Step, no_progress

if TYPE_CHECKING:
    from filelock import BaseFileLock

# From transformers' name for an architecture to our folder in `engine/`. Its `checkpoint.py` has:
#   FILES          what it needs besides the config and the weights. Of the names in one tuple, any will do
#   OPTIONAL_FILES if any: what it reads where a checkpoint has it
#   check(config)  which refuses what it cannot run
#   read(checkpoint, int8)
FAMILIES = {
    "Wav2Vec2ForCTC": "wav2vec2",
    "ParakeetForTDT": "parakeet",
    "WhisperForConditionalGeneration": "whisper",
    "GPT2LMHeadModel": "gpt2",
}


def load_network(source: ModelSource, precision: str = "int8", progress: Progress = no_progress) -> Any:
    return load_packed(source, precision, progress, FAMILIES).network


def load_packed(
    source: ModelSource, precision: str, progress: Progress, architectures: Collection[str], may_download: bool = True
) -> Packed:
    """A checkpoint that is none of `architectures` is refused."""
    path = packed_path(source, precision)
    try:
        if (packed := read_packed(path)) is None:
            with _packing_lock(source, progress):
                # Another process may have packed it while this one waited.
                packed = read_packed(path) or _pack(source, precision, progress, architectures, may_download)
        _check_architecture(packed.architecture, architectures)
    except CheckpointError as error:
        raise SpeechappError(f"model {source.name}: {error}") from error
    except OSError as error:
        cure = "set SPEECHAPP_CACHE to a writable folder with room"
        raise SpeechappError(f"model {source.name}: cannot be packed into {path.parent} ({error}); {cure}") from error
    return packed


def _pack(
    source: ModelSource, precision: str, progress: Progress, architectures: Collection[str], may_download: bool
) -> Any:
    # These are slow to import, and a warm start has no use for them.
    from speechapp.engine.checkpoint import Checkpoint, read_json
    from speechapp.engine.kernels.jit import start_compiling
    from speechapp.models.hub import Download

    path = packed_path(source, precision)
    outdated = list(path.parent.glob(f"{precision}.*.packed"))
    for draft in path.parent.glob(".*.part"):
        draft.unlink()
    download = Download(source, progress, _download_refusal(source, bool(outdated), may_download))
    folder = source.folder or download.file("config.json").parent

    # The config comes first, so that the wrong kind of model is refused before gigabytes are fetched.
    config = read_json(folder / "config.json")
    architecture = (config.get("architectures") or ["model of no stated architecture"])[0]
    _check_architecture(architecture, architectures)
    reader = importlib.import_module(f"speechapp.engine.{FAMILIES[architecture]}.checkpoint")
    reader.check(config)
    start_compiling()
    if source.hub_id:
        for names in reader.FILES:
            download.file(*names)
        optional = (*getattr(reader, "OPTIONAL_FILES", ()), *([] if source.revision else [CARD]))
        folder = download.snapshot([("config.json",), *reader.FILES], optional)
        reader.check(read_json(folder / "config.json"))

    network = reader.read(Checkpoint(folder, progress, f"Packing {source.name}"), int8=precision == "int8")
    path.with_name("name").write_text(source.name, "utf-8", "replace")
    if not source.revision:
        keep_languages(source, folder)
    write_packed(path, architecture, FAMILIES[architecture], network)
    for stale in outdated:
        if stale != path:
            stale.unlink()
    return read_packed(path)


def _download_refusal(source: ModelSource, was_packed: bool, may_download: bool) -> str | None:
    fetch = f"`speechapp models fetch {source.name}`"
    if was_packed:
        cure = f"run `speechapp models remove {source.name}` and {fetch} while online"
        return f"it must be packed again, but its download has been deleted; {cure}"
    return None if may_download else f"it is not on this computer; run {fetch} there"


def _check_architecture(architecture: str, allowed: Collection[str]) -> None:
    if architecture not in allowed:
        raise CheckpointError(f"it is a {architecture}, and only {' or '.join(allowed)} will do")


def _packing_lock(source: ModelSource, progress: Progress) -> "BaseFileLock":
    from filelock import FileLock, Timeout

    model_folder(source).mkdir(parents=True, exist_ok=True)
    lock = FileLock(model_folder(source) / "lock")
    try:
        with lock.acquire(blocking=False):
            pass
    except Timeout:
        progress(Step(f"Waiting for another process to get {source.name}", fetches=True))
    return lock
