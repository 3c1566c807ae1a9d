"""The model that the user has chosen for commands that are given no `--model`."""

import json
import os
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.models.catalogue import AUTO, MODEL_NAMES, find_source
from speechapp.storage import data_folder, replacing

VERSION = 1


def settings_path() -> Path:
    return data_folder() / "settings.json"


def chosen_model() -> str:
    return os.environ.get("SPEECHAPP_MODEL") or saved_choice() or AUTO


def saved_choice() -> str | None:
    path = settings_path()
    try:
        settings = json.loads(path.read_bytes())
        if settings["version"] > VERSION:
            raise SpeechappError(
                f"{path}: saved by a newer speechapp; upgrade, or choose again with `speechapp models use`"
            )
        return str(settings["model"])
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError):
        raise SpeechappError(f"{path}: damaged; choose a model again with `speechapp models use NAME`") from None


def save_choice(model: str) -> str:
    """Nothing is downloaded. Returns the name that was saved: for a folder, its full path."""
    source, path = find_source(model), settings_path()
    if not source.hears_speech:
        raise SpeechappError(f"model {source.name}: it does not hear speech; choose from {MODEL_NAMES}")
    name = AUTO if model == AUTO else source.name
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(json.dumps({"version": VERSION, "model": name}) + "\n", "utf-8")
    except OSError as error:
        raise SpeechappError(f"cannot save the choice in {path.parent}: {error.strerror}") from error
    return name
