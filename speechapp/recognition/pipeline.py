"""A whole recording on its way to a transcript. The library, the batch and the server all go through this."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.batches import read_batches
from speechapp.audio.recordings import Recording
from speechapp.errors import InvalidInputError, UnknownLanguageError, UnreadableAudioError
from speechapp.recognition.gaps import Gap, gaps_warning
from speechapp.recognition.options import DecodingOptions, with_command_hints
from speechapp.recognition.speakers.channels import moved
from speechapp.recognition.warnings import file_warning
from speechapp.text.dictation import dictate
from speechapp.text.replacements import Replacements
from speechapp.transcript import Segment, Transcript

if TYPE_CHECKING:  # they import the engine, which a batch with nothing to do has no use for
    from speechapp.recognition.speakers.labelling import FileLabeller
    from speechapp.recognition.speakers.listening import EmbeddedSegment
    from speechapp.recognition.stream import Stream

REFUSED_AFTER = 60 * SAMPLE_RATE  # of speech that is left out, if there has been no other


class Models(Protocol):
    """What the pipeline needs of a `Recognizer`."""

    @property
    def languages(self) -> tuple[str, ...]: ...

    def open_stream(self, options: DecodingOptions, *, from_file: bool) -> "Stream": ...

    def file_labeller(self, options: DecodingOptions) -> "FileLabeller": ...

    def transcript_of(self, segments: Iterable[Segment], options: DecodingOptions) -> Transcript: ...


@dataclass(frozen=True)
class Checkpoint:
    """How far a recording has been heard. Segments are timed from its `start`, before dictation and speakers."""

    channels: tuple[tuple[Segment, ...], ...] = ()  # those that are finished
    segments: tuple[Segment, ...] = ()  # of the channel under way
    stream_state: bytes = b""
    seconds: float = 0.0  # over all channels
    peak: float = 0.0
    gaps: tuple[Gap, ...] = ()  # in the finished channels


class Transcription:
    """Go through `steps`, and then take `transcript`."""

    def __init__(
        self,
        models: Models,
        recording: Recording,
        options: DecodingOptions,
        dictation: bool = False,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self._models, self._recording, self._dictation = models, recording, dictation
        self._options = with_command_hints(options) if dictation else options
        self._stream, earlier = self._new_stream(), checkpoint or Checkpoint()
        if earlier.stream_state:
            try:
                self._stream.restore(earlier.stream_state)
            except InvalidInputError:
                self._stream, earlier = self._new_stream(), Checkpoint()
        self._channels, self._segments, self._peak = list(earlier.channels), list(earlier.segments), earlier.peak
        self._gaps = earlier.gaps
        self._labeller = models.file_labeller(self._options) if options.speakers else None
        self._embedded: dict[int | None, list[EmbeddedSegment]] = {}  # of the channels that are heard in one go
        self.seconds = earlier.seconds  # of audio heard so far, over all channels
        self.transcript = Transcript()

    def checkpoint(self) -> Checkpoint:
        """Between two steps, or at the end."""
        state = self._stream.save() if len(self._channels) < len(self._recording.channels) else b""
        return Checkpoint(tuple(self._channels), tuple(self._segments), state, self.seconds, self._peak, self._gaps)

    @property
    def lacks_a_model(self) -> bool:
        """Whether speech was left out for want of a download, so that a later run may do better."""
        return any(gap.failure for gap in (*self._gaps, *self._stream.gaps))

    def steps(self) -> Generator[list[Segment], None, None]:
        """Do a few seconds' work at a time, and yield the new segments. They have no speakers yet."""
        recording, options = self._recording, self._options
        yield self._on_its_clock(self._segments)
        for channel in recording.channels[len(self._channels) :]:
            yield from self._hear(channel)
        self._refuse_if_all_is_left_out(self._gaps, 0)
        segments = self._with_speakers([self._dictated(heard) for heard in self._channels])
        if options.replacements:  # the stream has done the words
            table = Replacements(options.replacements)
            segments = [replace(each, speaker=each.speaker and table.name(each.speaker)) for each in segments]
        transcript = self._models.transcript_of(self._on_its_clock(segments), options)
        warning = file_warning(transcript, recording, self.seconds, self._peak, options, self._models.languages)
        left_out = gaps_warning(self._gaps, recording.start) if self._gaps else None
        self.transcript = replace(transcript, warnings=(*recording.warnings, *filter(None, [left_out, warning])))

    def _hear(self, channel: int | None) -> Iterator[list[Segment]]:
        recording, stream = self._recording, self._stream
        listener = self._labeller.listener() if self._labeller and not (stream.seconds or self._dictation) else None
        if listener:
            stream.on_window = listener.windows.append
        with closing(read_batches(recording.blocks(channel, stream.seconds), stream.batch_samples)) as batches:
            for batch in batches:
                self._segments += (found := stream.feed(batch))
                if listener:
                    listener.expect(found)
                    listener.feed(batch, stream.settled_seconds)
                self.seconds += len(batch) / SAMPLE_RATE
                self._peak = max(self._peak, float(np.ptp(batch)) / 2)
                self._refuse_if_all_is_left_out(stream.gaps if len(recording.channels) == 1 else (), REFUSED_AFTER)
                yield self._on_its_clock(found)
        if recording.start and not stream.seconds:
            raise UnreadableAudioError(recording.name, "it ends before the time given to --start")
        self._channels.append((*self._segments, *(found := stream.finish())))
        if listener:
            listener.expect(found)
            self._embedded[channel] = listener.finish()
        self._segments, self._gaps = [], (*self._gaps, *stream.gaps)
        if len(self._channels) < len(recording.channels):
            self._stream = self._new_stream()
        yield self._on_its_clock(found)

    def _refuse_if_all_is_left_out(self, gaps: tuple[Gap, ...], least: int) -> None:
        if sum(gap.end - gap.start for gap in gaps) > least and not self._segments and not any(self._channels):
            raise UnknownLanguageError(f"the speech is {gaps[-1].cause}")

    def _dictated(self, segments: Iterable[Segment]) -> list[Segment]:
        return dictate(list(segments), capitals=not self._options.verbatim) if self._dictation else list(segments)

    def _with_speakers(self, heard: list[list[Segment]]) -> list[Segment]:
        """A channel that was begun in an earlier run, or whose words dictation has changed, is read again."""
        recording, labeller, speakers = self._recording, self._labeller, self._options.speakers
        if labeller and speakers:
            channels = zip(recording.channels, heard, strict=True)
            embedded = [
                self._embedded.get(n) or (labeller.listen_again(own, recording.blocks(n)) if own else [])
                for n, own in channels
            ]
            return labeller.label(embedded, speakers)
        if len(heard) > 1:
            heard = [[replace(each, speaker=f"Channel {n}") for each in own] for n, own in enumerate(heard, 1)]
        return [segment for own in heard for segment in own]

    def _on_its_clock(self, segments: Iterable[Segment]) -> list[Segment]:
        start = self._recording.start
        return [moved(segment, start) if start else segment for segment in segments]

    def _new_stream(self) -> "Stream":
        return self._models.open_stream(self._options, from_file=True)
