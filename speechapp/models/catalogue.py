"""Which models there are, and where their packed copies are kept."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.languages.codes import CODES, ENGLISH, EUROPEAN
from speechapp.storage import cache_folder


@dataclass(frozen=True)
class ModelSource:
    """Where a checkpoint comes from: the hub, or a folder."""

    name: str
    hub_id: str | None = None
    revision: str | None = None
    folder: Path | None = None
    strengths: str = ""
    download: str = ""  # its size
    hears_speech: bool = True
    languages: tuple[str, ...] = CODES  # as far as is known before it is loaded
    translates: bool = False

    @property
    def about(self) -> str:
        return f"{self.strengths}; {self.download} to download"

    def cannot(self, language: str | None, translate: bool) -> str | None:
        """What a built-in model lacks for these options, with the cure. Of others, nothing is known until they load."""
        return refusal(self.name, self.languages, self.translates or not self.revision, language, translate)


def refusal(name: str, known: tuple[str, ...], translates: bool, language: str | None, translate: bool) -> str | None:
    """Why a model with these languages cannot meet these options, and the cure."""
    if translate and not translates:
        return f"{name} does not translate; use the model {WHISPER_SMALL.name}, or {AUTO}"
    if language not in (None, *known):
        return f"{name} does not know the language {language}; use the model {AUTO}"
    return None


@dataclass(frozen=True)
class StoredModel:
    name: str
    precision: str
    path: Path
    size: int


LANGUAGE = ModelSource(
    "language",
    "distilbert/distilgpt2",
    "2290a62682d06624634c1f46a6ad5be0f47f38aa",
    strengths="spelling and punctuation for large and base",
    download="353 MB",
    hears_speech=False,
)
LARGE = ModelSource(
    "large",
    "facebook/wav2vec2-large-robust-ft-libri-960h",
    "5d28473cc25ef7b338c9f731fe55626c4b082f58",
    strengths="wav2vec2 with the 63-token decoder; clear English",
    download="1.3 GB",
    languages=(ENGLISH,),
)
BASE = ModelSource(
    "base",
    "facebook/wav2vec2-base-960h",
    "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
    strengths="a small wav2vec2, with many errors; English",
    download="378 MB",
    languages=(ENGLISH,),
)
PARAKEET = ModelSource(
    "parakeet",
    "nvidia/parakeet-tdt-0.6b-v3",
    "541d1f99c6b0c3cd0b11a95167540bb8edefd82b",
    strengths="conversation, accents, 25 languages",
    download="2.5 GB",
    languages=EUROPEAN,
)
WHISPER = ModelSource(
    "whisper",
    "openai/whisper-large-v3-turbo",
    "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    strengths="100 languages; slower",
    download="1.6 GB",
)
WHISPER_SMALL = ModelSource(
    "whisper-small",
    "openai/whisper-small",
    "973afd24965f72e36ca33b3055d56a652f456b4d",
    strengths="99 languages, and translation into English",
    download="967 MB",
    translates=True,
)
WHISPER_BASE = ModelSource(
    "whisper-base",
    "openai/whisper-base",
    "e37978b90ca9030d5170a5c07aadb050351a65bb",
    strengths="faster than whisper-small, with more errors",
    download="290 MB",
    translates=True,
)
WHISPER_TINY = ModelSource(
    "whisper-tiny",
    "openai/whisper-tiny",
    "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    strengths="the fastest Whisper, with its most errors",
    download="151 MB",
    translates=True,
)
SPEECH_MODELS = (PARAKEET, WHISPER, WHISPER_SMALL, LARGE, WHISPER_BASE, WHISPER_TINY, BASE)  # the best first
BUILT_IN = {source.name: source for source in (*SPEECH_MODELS, LANGUAGE)}
AUTO = "auto"  # the default everywhere: the best model for the speech
MODEL_NAMES = ", ".join([AUTO, *(source.name for source in SPEECH_MODELS)])


def auto_source(language: str | None, translate: bool) -> ModelSource:
    """What `auto` starts with. With no language given, Parakeet hands what it does not know to Whisper."""
    if translate:
        return WHISPER_SMALL  # turbo was not trained to translate
    return PARAKEET if language in (None, *PARAKEET.languages) else WHISPER


def find_source(model: str) -> ModelSource:
    if model == AUTO:
        return PARAKEET
    for source in BUILT_IN.values():
        if model in (source.name, source.hub_id):
            return source
    if model and Path(model).is_dir():
        return ModelSource(str(Path(model).resolve()), folder=Path(model))
    if re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model, re.ASCII):
        return ModelSource(model, hub_id=model)
    if size := re.fullmatch(r"(?:whisper-)?(turbo|(?:tiny|base|small|medium)(?:\.en)?|large-v[23](?:-turbo)?)", model):
        theirs = find_source(f"openai/whisper-{size[1]}") if size[1] != "turbo" else WHISPER
        raise SpeechappError(f"model {model}: that Whisper is called {theirs.name} here")
    raise SpeechappError(f"model {model}: not {MODEL_NAMES}, a folder, or a hub id such as owner/name")


def model_folder(source: ModelSource) -> Path:
    """Holds the source's name and a packed file for each precision."""
    return cache_folder() / "models" / _digest(source.name, source.revision)


def packed_path(source: ModelSource, precision: str) -> Path:
    """The name has a digest of what else the contents depend on: the CPU's kinds of product, and a folder's files."""
    from speechapp.engine.kernels.targets import TARGET  # listing and removing need no LLVM

    digest = _digest(folder_stamp(source), TARGET.has_dot_product, TARGET.has_pair_product)
    return model_folder(source) / f"{precision}.{digest}.packed"


def folder_stamp(source: ModelSource) -> str | None:
    """Changes when a model in a folder is saved again. None for a model from the hub."""
    if source.folder is None:
        return None
    files = sorted(path for path in source.folder.iterdir() if path.suffix in (".json", ".safetensors"))
    return _digest([(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files])


def is_here(model: str) -> bool:
    """Whether a model can be loaded with no download. It may need packing."""
    try:
        source = find_source(model)
    except SpeechappError:
        return False
    return source.folder is not None or any(model_folder(source).glob("*.packed"))


def stored_models() -> list[StoredModel]:
    stored = [
        StoredModel(path.with_name("name").read_text("utf-8"), path.name.split(".")[0], path, path.stat().st_size)
        for path in (cache_folder() / "models").glob("*/*.packed")
    ]
    return sorted(stored, key=lambda model: (model.name, model.precision))


def remove_stored(model: str) -> int:
    """Delete a model's packed copies, and return their size in bytes."""
    names = {model, str(Path(model).resolve())} | {
        source.name for source in BUILT_IN.values() if source.hub_id == model
    }
    doomed = [stored for stored in stored_models() if stored.name in names]
    for stored in doomed:
        stored.path.unlink()
    return sum(stored.size for stored in doomed)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:12]
