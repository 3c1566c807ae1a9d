"""Transcribes one file, from its last checkpoint. It runs the same in this process, in a worker and on a cluster."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.containers import UnreadableAudioError
from speechapp.audio.files import read_ahead, read_blocks
from speechapp.audio.pcm import Samples
from speechapp.errors import SpeechappError
from speechapp.jobs.batch.checkpoints import Checkpoint, as_saved
from speechapp.jobs.batch.doubts import Heard, doubts
from speechapp.jobs.batch.tasks import Advanced, Event, Failed, Finished, Task
from speechapp.recognition.speakers.channels import Channel, label_channels, moved
from speechapp.text.dictation import dictate
from speechapp.transcript import Segment, Transcript, milliseconds

if TYPE_CHECKING:
    from speechapp.recognition.recognizer import Recognizer
    from speechapp.recognition.stream import Stream

CHECKPOINT_SECONDS = 2.0  # of work, which is the most that a kill should lose
CHECKPOINT_SHARE = 0.01  # of the time; a checkpoint holds all the text so far, so those of a long file grow rarer


def transcribe_task(recognizer: "Recognizer", task: Task) -> Iterator[Event]:
    """Yield progress, and then either Finished or Failed. An error that would fail every file is raised."""
    transcription = _Transcription(recognizer, task)
    try:
        yield from transcription.run()
    except UnreadableAudioError as error:
        yield Failed(task.name, error.cause)
    except SpeechappError:
        raise
    except Exception as error:
        yield Failed.unexpectedly(task.name, error)


def finished_earlier(task: Task) -> Transcript | None:
    """The transcript that an earlier run left, from which any format can be written without the model."""
    checkpoint = _load(task)
    is_finished = checkpoint.passes_done == len(task.channels) and not _lacks_labels(task, checkpoint)
    return _transcript(task, checkpoint) if is_finished else None


class _Transcription:
    def __init__(self, recognizer: "Recognizer", task: Task) -> None:
        self._recognizer = recognizer
        self._task = task
        self._segments: list[Segment] = []
        self._warnings: list[str] = []
        self._samples_fed = 0
        self._peak = 0.0  # of the samples fed
        self._next_checkpoint = 0.0
        self._first_stream = self._new_stream()  # this may load models, whose errors are not the file's

    def run(self) -> Iterator[Event]:
        task, stream, earlier = self._task, self._first_stream, _load(self._task)
        if not _restore(stream, earlier.stream_state):
            earlier, stream = Checkpoint(), self._new_stream()
        self._segments += earlier.segments
        yield Advanced(task.name, self._done(earlier.passes_done, stream), earlier.segments)
        checkpoint = earlier
        for index in range(earlier.passes_done, len(task.channels)):
            yield from self._pass(index, stream if index == earlier.passes_done else self._new_stream())
            language = self._recognizer.transcript_of(self._segments, task.decoding).language
            checkpoint = self._save(Checkpoint(tuple(self._segments), index + 1, language=language))
        if _lacks_labels(task, checkpoint):
            checkpoint = self._save(self._labelled(checkpoint))
        transcript, seconds = _transcript(task, checkpoint), self._samples_fed / SAMPLE_RATE
        heard = Heard(seconds, self._peak) if earlier == Checkpoint() else None
        warnings = dict.fromkeys([*self._warnings, *doubts(task, transcript, heard, self._recognizer.languages)])
        yield Finished(task.name, transcript, seconds, tuple(warnings))

    def _pass(self, index: int, stream: "Stream") -> Iterator[Advanced]:
        task, channel = self._task, self._task.channels[index]
        self._next_checkpoint = time.monotonic() + CHECKPOINT_SECONDS
        with closing(read_ahead(self._blocks(channel, skipped=stream.seconds))) as ready:
            for block in ready:
                segments = self._keep(stream.feed(block), channel)
                self._samples_fed += len(block)
                self._peak = max(self._peak, float(block.max() - block.min()) / 2)
                if task.checkpoints and (began := time.monotonic()) >= self._next_checkpoint:
                    self._save(Checkpoint(tuple(self._segments), index, stream.save()))
                    wait = max(CHECKPOINT_SECONDS, (time.monotonic() - began) / CHECKPOINT_SHARE)
                    self._next_checkpoint = began + wait
                yield Advanced(task.name, self._done(index, stream), segments)
        if task.selection.start and not stream.seconds:
            raise UnreadableAudioError(task.path, "it ends before the time given to --start")
        self._keep(stream.finish(), channel)

    def _labelled(self, checkpoint: Checkpoint) -> Checkpoint:
        """A second reading of the file, so that labels can be added to one that was finished without them."""
        task, start = self._task, self._task.selection.start
        channels = [
            Channel([moved(segment, -start) for segment in segments], self._blocks(channel))
            for channel, segments in zip(task.channels, _by_channel(task, checkpoint), strict=True)
        ]
        labelled = label_channels(channels, task.decoding.speakers or "auto", self._recognizer.label_speakers)
        placed = tuple(as_saved(moved(segment, start)) for segment in labelled)
        return replace(checkpoint, labelled=placed, labelled_with=_label_options(task))

    def _blocks(self, channel: int | None, skipped: float = 0.0) -> Iterator[Samples]:
        selection = self._task.selection
        start = round(selection.start * SAMPLE_RATE) / SAMPLE_RATE + skipped
        part = {"track": selection.track, "channel": channel}
        return read_blocks(self._task.path, **part, start=start, end=selection.end, warn=self._warnings.append)

    def _done(self, passes: int, stream: "Stream") -> float:
        return passes * (self._task.seconds or 0) / len(self._task.channels) + stream.seconds

    def _new_stream(self) -> "Stream":
        return self._recognizer.open_stream(self._task.decoding, from_file=True)

    def _keep(self, segments: list[Segment], channel: int | None) -> tuple[Segment, ...]:
        """Put new segments on the whole file's clock, and name their channel."""
        name = _channel_name(self._task, channel)
        placed = tuple(as_saved(replace(moved(each, self._task.selection.start), speaker=name)) for each in segments)
        self._segments += placed
        return placed

    def _save(self, checkpoint: Checkpoint) -> Checkpoint:
        if self._task.checkpoints:
            self._task.checkpoints.save(checkpoint)
        return checkpoint


def _load(task: Task) -> Checkpoint:
    checkpoint = task.checkpoints.load() if task.checkpoints else Checkpoint()
    return Checkpoint() if task.afresh and checkpoint.passes_done >= len(task.channels) else checkpoint


def _restore(stream: "Stream", state: bytes) -> bool:
    try:
        if state:
            stream.restore(state)
    except SpeechappError:
        return False
    return True


def _label_options(task: Task) -> str:
    return repr((task.decoding.speakers, task.dictation))


def _lacks_labels(task: Task, checkpoint: Checkpoint) -> bool:
    return bool(task.decoding.speakers) and checkpoint.labelled_with != _label_options(task)


def _transcript(task: Task, checkpoint: Checkpoint) -> Transcript:
    segments = checkpoint.labelled if task.decoding.speakers else chain(*_by_channel(task, checkpoint))
    return Transcript(tuple(sorted(segments, key=lambda segment: milliseconds(segment.start))), checkpoint.language)


def _by_channel(task: Task, checkpoint: Checkpoint) -> list[list[Segment]]:
    """Each pass's segments, with any dictated commands obeyed."""
    names = [_channel_name(task, channel) for channel in task.channels]
    heard = [[segment for segment in checkpoint.segments if segment.speaker == name] for name in names]
    return [dictate(each, capitals=not task.decoding.verbatim) for each in heard] if task.dictation else heard


def _channel_name(task: Task, channel: int | None) -> str | None:
    return f"Channel {channel + 1}" if channel is not None and len(task.channels) > 1 else None
