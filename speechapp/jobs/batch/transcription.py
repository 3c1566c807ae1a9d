"""Transcribes one file, from its last checkpoint. It runs the same in this process, in a worker and on a cluster."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing

from speechapp.audio.recordings import Recording
from speechapp.errors import SpeechappError, UnknownLanguageError, UnreadableAudioError
from speechapp.formats.readers import read_transcript
from speechapp.jobs.batch.checkpoints import SavedWork
from speechapp.jobs.batch.tasks import Advanced, Event, Failed, Finished, Task
from speechapp.recognition.pipeline import Checkpoint, Models, Transcription
from speechapp.recognition.speakers.channels import moved
from speechapp.recognition.speakers.store import voices_stamp
from speechapp.transcript import Transcript

CHECKPOINT_SECONDS = 2.0  # of work between two, at least
CHECKPOINT_SHARE = 0.01  # of the time; a checkpoint holds all the text so far, so those of a long file grow rarer


def transcribe_task(recognizer: Models, task: Task) -> Generator[Event, None, None]:
    """Yield progress, and then either Finished or Failed. An error that would fail every file is raised."""
    try:
        yield from _transcribe(recognizer, task)
    except UnreadableAudioError as error:
        yield Failed(task.name, error.cause)
    except UnknownLanguageError as error:
        yield Failed(task.name, str(error))
    except SpeechappError:
        raise
    except Exception as error:
        yield Failed.unexpectedly(task.name, error)


def finished_earlier(task: Task) -> Transcript | None:
    """The transcript that an earlier run left, from which any format can be written without the model."""
    saved = _load(task)
    return saved.transcript if saved.finished_with == _finishing_options(task) else None


def _transcribe(recognizer: Models, task: Task) -> Iterator[Event]:
    wanted, file = task.selection, task.checkpoints
    recording = Recording(
        task.name, task.path, track=wanted.track, start=wanted.start, end=wanted.end, channels=task.channels
    )
    transcription = Transcription(recognizer, recording, task.decoding, task.dictation, _starting_point(task))
    resumed_at, next_checkpoint = transcription.seconds, time.monotonic() + CHECKPOINT_SECONDS
    with closing(transcription.steps()) as steps:
        for segments in steps:
            if file and not transcription.lacks_a_model and (began := time.monotonic()) >= next_checkpoint:
                file.save(SavedWork(transcription.checkpoint()))
                next_checkpoint = began + max(CHECKPOINT_SECONDS, (time.monotonic() - began) / CHECKPOINT_SHARE)
            yield Advanced(task.name, transcription.seconds, tuple(segments))
    if file and not transcription.lacks_a_model:
        file.save(SavedWork(transcription.checkpoint(), transcription.transcript, _finishing_options(task)))
    yield Finished(task.name, transcription.transcript, transcription.seconds - resumed_at, transcription.lacks_a_model)


def _starting_point(task: Task) -> Checkpoint:
    if task.saved_words is None:
        return _load(task).checkpoint
    heard = tuple(moved(segment, -task.selection.start) for segment in read_transcript(task.saved_words).segments)
    return Checkpoint((heard,), seconds=heard[-1].end if heard else 0, peak=1)


def _load(task: Task) -> SavedWork:
    saved = task.checkpoints.load() if task.checkpoints else SavedWork()
    return SavedWork() if task.afresh and saved.transcript else saved


def _finishing_options(task: Task) -> str:
    return repr((task.decoding.speakers, task.dictation)) + (voices_stamp(task.decoding) or "")
