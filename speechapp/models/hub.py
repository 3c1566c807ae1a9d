"""Downloads from the Hugging Face hub, into the cache that it shares with other programs. Nothing else is online."""

import json
import logging
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huggingface_hub import (
    constants,
    errors,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    scan_cache_dir,
    try_to_load_from_cache,
)
from huggingface_hub.file_download import repo_folder_name
from tqdm import tqdm

from speechapp.engine import CheckpointError
from speechapp.languages.codes import CODES, ENGLISH
from speechapp.models.catalogue import SPEECH_MODELS, ModelSource, is_here
from speechapp.progress import Progress, Step, no_progress

WEIGHTS, INDEX_OF_SHARDS = "model.safetensors", "model.safetensors.index.json"
SMALL_FILE = 2_000_000  # bytes; these would only make the bar flicker
CONNECT_SECONDS = 1.5  # with no connection by then, the computer counts as offline


class MissingFileError(CheckpointError):
    pass


@dataclass(frozen=True)
class Download:
    source: ModelSource
    progress: Progress = no_progress
    refusal: str | None = None  # if the network may not be used: what to say of a file that is not here
    commit: str | None = None  # None: the catalogue's, or else whichever the cache or the hub calls the latest

    @property
    def _revision(self) -> str | None:
        return self.commit or self.source.revision

    def file(self, *names: str, step: str = "") -> Path:
        """One of the named files: the first that is here already, or else the first that the hub has."""
        assert self.source.hub_id
        for name in names:
            if isinstance(path := try_to_load_from_cache(self.source.hub_id, name, revision=self._revision), str):
                return Path(path)
        if self.refusal:
            raise CheckpointError(self.refusal)
        for name in names:
            try:
                with self._explained(), private_requests(), no_orphans(self.source.hub_id):
                    return self._fetch(name, step or f"Downloading {self.source.name}")
            except MissingFileError:
                continue
        raise MissingFileError(f"it has no {names[0]}")

    def snapshot(self, files: Iterable[Sequence[str]], optional: Iterable[str] = ()) -> Path:
        """The folder that has the weights, and one of each group of files from the same commit.

        Another program may have left some files in the cache from an older commit, which has a folder of its own.
        """
        folder = self.weights().parent
        for names in files:
            replace(self, commit=folder.name).file(*names)
        for name in optional:
            with suppress(CheckpointError):
                replace(self, commit=folder.name).file(name)
        return folder

    def weights(self) -> Path:
        try:
            path = self.file(WEIGHTS, INDEX_OF_SHARDS)
        except MissingFileError as error:
            raise CheckpointError(f"{error}, and other formats are not read") from None
        shards = sorted(set(json.loads(path.read_bytes())["weight_map"].values())) if path.name != WEIGHTS else []
        for count, shard in enumerate(shards, 1):
            step = f"Downloading {self.source.name}, part {count} of {len(shards)}"
            replace(self, commit=path.parent.name).file(shard, step=step)
        return path

    def _fetch(self, name: str, step: str) -> Path:
        hub_id, revision, progress, furthest = str(self.source.hub_id), self._revision, self.progress, 0
        # A download retries for half a minute before it admits that there is no network. This asks once.
        with suppress(errors.HfHubHTTPError):
            timeout: Any = (CONNECT_SECONDS, constants.HF_HUB_ETAG_TIMEOUT)
            get_hf_file_metadata(hf_hub_url(hub_id, name, revision=revision), token=False, timeout=timeout)

        class Bar(tqdm):
            def __init__(self, **options: Any) -> None:
                self.n, self.total, self.disable = options.get("initial", 0), options.get("total"), True

            def update(self, n: float = 1) -> None:
                nonlocal furthest
                self.n += n
                furthest = max(furthest, self.n)  # a broken connection may start a file again
                if (self.total or 0) > SMALL_FILE:
                    progress(Step(step, furthest, self.total, fetches=True))

        def fetch(token: bool | None) -> Path:
            return Path(hf_hub_download(hub_id, name, revision=revision, token=token, tqdm_class=Bar))

        try:
            return fetch(token=False)
        except errors.RepositoryNotFoundError:
            if self.source.revision:  # a built-in model, which is public
                raise
            return fetch(token=None)  # only a private or gated model needs to know who is asking

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Turn the hub's many errors, and its warnings on the way to them, into one line."""
        log = logging.getLogger("huggingface_hub")
        level = log.level
        log.setLevel(logging.ERROR)
        try:
            yield
        except errors.RemoteEntryNotFoundError:
            raise MissingFileError from None
        except (errors.RepositoryNotFoundError, errors.HFValidationError):
            raise CheckpointError("there is no such folder, and the hub has no such public model") from None
        except Exception as error:  # the HTTP library's errors, and the download helper's, share no other base
            cause = error.__cause__ or error
            reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
            cure = f"run `speechapp models fetch {self.source.name}` once while online{_substitute(self.source)}"
            raise CheckpointError(f"it is not on this computer, and the download failed ({reason}); {cure}") from error
        finally:
            log.setLevel(level)


def _substitute(missing: ModelSource) -> str:
    """Names the best built-in model that needs no network, if there is one."""
    for source in SPEECH_MODELS if missing.hears_speech else ():
        # Whisper is wanted for the languages that the others lack, or to translate.
        will_do = source.translates >= missing.translates and (missing.languages != CODES or source.languages == CODES)
        if source != missing and (will_do or not missing.revision) and (is_here(source.name) or is_downloaded(source)):
            english_only = source.languages == (ENGLISH,)
            return f", or use --model {source.name}, which is here" + " and knows English" * english_only
    return ""


@contextmanager
def private_requests() -> Iterator[None]:
    """No telemetry, and plain HTTP: Xet's downloader ignores Ctrl-C. A program that imports us keeps its settings."""
    theirs = constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET
    constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_XET = True
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY, constants.HF_HUB_DISABLE_XET = theirs


@contextmanager
def no_orphans(hub_id: str) -> Iterator[None]:
    """Have another process delete a half-downloaded file, since this one may be killed or leave from another thread."""
    folder = Path(constants.HF_HUB_CACHE, repo_folder_name(repo_id=hub_id, repo_type="model"))
    command = [sys.executable, "-I", "-S", str(Path(__file__).with_name("orphans.py")), str(folder)]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, start_new_session=True, **pipes) as sweeper:
        assert sweeper.stdout
        sweeper.stdout.readline()
        yield


def is_downloaded(source: ModelSource) -> bool:
    return isinstance(try_to_load_from_cache(str(source.hub_id), WEIGHTS, revision=source.revision), str)


def downloaded_size(hub_id: str, delete: bool = False) -> int:
    """The bytes that a model takes in the shared cache, before any deleting."""
    try:
        cache = scan_cache_dir()
    except errors.CacheNotFound:
        return 0
    repositories = [repository for repository in cache.repos if repository.repo_id == hub_id]
    if delete:
        cache.delete_revisions(*(each.commit_hash for found in repositories for each in found.revisions)).execute()
    return sum(repository.size_on_disk for repository in repositories)
