"""An uploaded file on its way through the pipeline, a step at a time, so that a client who leaves stops the work."""

from collections.abc import AsyncGenerator, Generator
from contextlib import closing, suppress
from pathlib import Path

from speechapp.audio.recordings import Recording
from speechapp.errors import UnknownLanguageError, UnreadableAudioError
from speechapp.recognition.options import DecodingOptions
from speechapp.recognition.pipeline import Transcription
from speechapp.server.refusals import Refusal, too_long
from speechapp.server.service import Service
from speechapp.transcript import Segment, Transcript


class FileJob:
    def __init__(self, service: Service, path: Path, options: DecodingOptions) -> None:
        self.transcript = Transcript()  # when `segments` has ended
        self.seconds = 0.0
        self.task = "translate" if options.translate else "transcribe"
        self._service, self._path, self._options = service, path, options

    @property
    def model(self) -> str:
        return self._service.model_for(self._options, self.transcript.language)

    async def segments(self) -> AsyncGenerator[Segment, None]:
        """Each as it becomes final. Only `transcript` has the speakers."""
        steps = self._steps()
        try:
            while (found := await self._service.run(next, steps, None)) is not None:
                for segment in found:
                    yield segment
        except UnreadableAudioError as error:
            raise Refusal(f"the file cannot be transcribed: {error.cause}", "invalid_audio", param="file") from None
        except UnknownLanguageError as error:
            raise Refusal(str(error), "unsupported_language", param="file") from None
        finally:
            with suppress(ValueError):  # it is still on a thread only if the server is exiting
                steps.close()

    def _steps(self) -> Generator[list[Segment], None, None]:
        limit = self._service.limits.audio_seconds
        recording = Recording("the file", self._path)
        if (recording.seconds() or 0) > limit:
            raise too_long(limit)
        transcription = Transcription(self._service.recognizer, recording, self._options)
        with closing(transcription.steps()) as steps:
            for found in steps:
                if transcription.seconds > limit:  # the header gave no length, or a wrong one
                    raise too_long(limit)
                yield found
        self.transcript, self.seconds = transcription.transcript, transcription.seconds
