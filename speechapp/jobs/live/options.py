"""The user's choices for a live run."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from speechapp.formats.runs import Header, Party
from speechapp.jobs.model_options import ModelOptions
from speechapp.models.catalogue import find_source
from speechapp.recognition.options import DecodingOptions

if TYPE_CHECKING:
    from speechapp.audio.sources import AudioSource


@dataclass(frozen=True)
class LiveOptions:
    model: ModelOptions = field(default_factory=ModelOptions)
    decoding: DecodingOptions = field(default_factory=DecodingOptions)
    dictation: bool = False
    save: bool = True
    keep_audio: bool = False
    title: str = ""

    def header(self, sources: Sequence["AudioSource"], parties: tuple[Party, ...]) -> Header:
        """For a run that starts now. A misspelt model fails here, before anyone starts talking."""
        source = find_source(self.model.model)
        model = source.name if source.folder else self.model.model  # a recovery may start in another folder
        names = " + ".join(each.name for each in sources)
        return Header(datetime.now().astimezone(), names, model, self.to_saved(), parties)

    def to_saved(self) -> dict[str, Any]:
        """What a saved run must remember, to be finished as it began."""
        decoding = replace(self.decoding, replacements=())  # the names in a table must not outlive the run's audio
        saved = {**decoding.to_record(), "dictation": self.dictation, "keep_audio": self.keep_audio}
        return saved if self.model.precision == ModelOptions.precision else saved | {"precision": self.model.precision}

    @classmethod
    def from_saved(cls, header: Header) -> Self:
        saved = header.options
        model = ModelOptions(header.model, precision=saved.get("precision", ModelOptions.precision))
        return cls(model, DecodingOptions.from_record(saved), saved["dictation"], keep_audio=saved["keep_audio"])
