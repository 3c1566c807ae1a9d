"""The languages that a model's card states. Nothing else in a fine-tune says which of its base's it still knows."""

from pathlib import Path

from speechapp.languages.codes import CODES, code_of
from speechapp.models.catalogue import ModelSource, model_folder

CARD = "README.md"


def keep_languages(source: ModelSource, folder: Path) -> None:
    """Beside the packed model, which outlives its download. A card that is missing or cannot be read states none."""
    from huggingface_hub import metadata_load
    from yaml import YAMLError

    try:
        stated = (metadata_load(folder / CARD) or {}).get("language")
    except (OSError, ValueError, YAMLError):
        stated = None
    # YAML reads Norwegian's `no` as false.
    names = ["no" if name is False else str(name) for name in (stated if isinstance(stated, list) else [stated])]
    codes = [] if "multilingual" in names else [code for code in map(code_of, names) if code in CODES]
    (model_folder(source) / "languages").write_text(" ".join(dict.fromkeys(codes)), "ascii")


def stated_languages(source: ModelSource) -> tuple[str, ...]:
    path = model_folder(source) / "languages"
    return tuple(path.read_text("ascii").split()) if path.exists() else ()
