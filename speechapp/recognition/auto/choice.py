"""Which model a stream gets, by the model that the user asked for and the stream's options."""

from collections.abc import Callable
from functools import partial

from speechapp.errors import InvalidInputError
from speechapp.models.catalogue import AUTO, WHISPER, WHISPER_SMALL, ModelSource, auto_source, refusal
from speechapp.recognition.auto.fallback import LazyModel
from speechapp.recognition.auto.routing import RoutedModel
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.speech_model import SpeechModel


class ModelChoice:
    def __init__(
        self, name: str, first: SpeechModel, load: Callable[[ModelSource, bool], SpeechModel] | None = None
    ) -> None:
        """With `load`, this is `auto`, which loads other models as they are needed."""
        self.name, self.first = name, first
        self._others = {source.name: LazyModel(partial(load, source)) for source in (WHISPER, WHISPER_SMALL) if load}

    @property
    def languages(self) -> tuple[str, ...]:
        return WHISPER.languages if self._others else self.first.capabilities.languages

    def name_for(self, options: DecodingOptions) -> str:
        """Of the model that hears all of a stream's audio. Options that it cannot meet are refused."""
        if self._others:
            return auto_source(options.language, options.translate).name
        capabilities = self.first.capabilities
        abilities = capabilities.languages, capabilities.translates
        if message := refusal(self.name, *abilities, options.language, options.translate):
            raise InvalidInputError(message)
        if options.hints and not capabilities.takes_hints:
            raise InvalidInputError(f"{self.name} takes no hints; use the model {AUTO}")
        return self.name

    def model_for(self, options: DecodingOptions) -> SpeechModel:
        """A user who names the language is believed."""
        if (name := self.name_for(options)) != self.name:
            return self._others[name].get()
        if options.language or not (check := self.first.capabilities.language_check):
            return self.first
        return RoutedModel(self.first, check, self._others.get(WHISPER.name), self.name)
