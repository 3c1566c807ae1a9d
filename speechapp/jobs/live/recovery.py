"""Finishing the runs that were killed, from the audio that they left waiting."""

import heapq
import math
from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from speechapp.audio import SAMPLE_RATE
from speechapp.audio.pcm import Samples
from speechapp.errors import SpeechappError
from speechapp.formats.migrations import with_speakers
from speechapp.formats.runs import Gap, Header, Record
from speechapp.jobs.live.autosave import Autosave
from speechapp.jobs.live.backlog import Break, leftover_end, leftover_gaps, leftover_seconds, read_leftovers
from speechapp.jobs.live.conversation import ECHO_SECONDS, Conversation, Input
from speechapp.jobs.live.events import Notice, Partial
from speechapp.jobs.live.options import LiveOptions
from speechapp.jobs.live.saved_runs import RunInUseError, SavedRun, saved_runs
from speechapp.jobs.model_options import ModelOptions
from speechapp.models.catalogue import find_source, is_here
from speechapp.times import duration
from speechapp.transcript import Segment

if TYPE_CHECKING:
    from speechapp import Recognizer

LONG_SECONDS = 60.0  # of audio; it keeps the engine busy for long enough to need explaining


def finish_killed_runs(
    recognizer: "Recognizer",
    model: ModelOptions | None = None,
    load: Callable[[ModelOptions], "Recognizer"] = ModelOptions.load,
) -> Generator[str, None, None]:
    """Work in short steps, so that live audio can go first. Each yields news for the user, or more often "".

    `recognizer` was loaded from `model`. A run that began with another is finished by that one, if it is here.
    """

    def recognizer_for(own: ModelOptions) -> "Recognizer":
        with suppress(SpeechappError):  # its folder has gone, or its packed copy cannot be used
            source = find_source(own.model)
            if model and (source.name, own.precision) != (find_source(model.model).name, model.precision):
                own = replace(own, threads=model.threads, backend=model.backend)
                return load(own) if is_here(own.model) else recognizer
        return recognizer

    for run in saved_runs():
        if not run.waiting_audio.is_dir():
            continue
        try:
            yield from _finish(run, recognizer_for)
        except RunInUseError:
            continue
        except Exception as error:  # whatever is wrong with an old run must not stop every new one
            yield f"The unfinished run {run.name} is left for later: {error}"


def _finish(run: SavedRun, recognizer_for: Callable[[ModelOptions], "Recognizer"]) -> Iterator[str]:
    with closing(Autosave(run)) as autosave:
        if b"\n" not in run.path.read_bytes():  # it was killed, or the disk was full, before its header was whole
            started = datetime.fromtimestamp(run.start_time()).astimezone()
            autosave.write_header(Header(started, "unknown", "unknown", LiveOptions().to_saved(), run.guess_parties()))
        header, records = run.records()
        options, folders = LiveOptions.from_saved(header), run.backlog_folders(header.parties)
        options = replace(options, decoding=replace(options.decoding, replacements=autosave.replacements()))
        if (seconds := max(map(leftover_seconds, folders))) > LONG_SECONDS:
            yield f"An interrupted run left {duration(seconds)} of audio, which is transcribed in spare moments."
        recognizer = recognizer_for(options.model)
        conversation = Conversation(recognizer, options, header.parties, with_speakers(header, records))
        count = 0
        for given in _leftovers(conversation, folders, records):
            for output in conversation.take(given):
                count += len(output.words) if isinstance(output, Segment) else 0
                if not isinstance(output, Partial | Notice):
                    autosave.append(output)
            if autosave.problem:
                raise SpeechappError(autosave.problem)
            yield ""
        autosave.finish(header.parties, max(map(leftover_end, folders)), options.keep_audio)
    if count:
        amount = "word" if count == 1 else f"{count} words"
        yield f"Recovered the last {amount} of an interrupted run: speechapp history show {run.name}"


def _leftovers(conversation: Conversation, folders: Sequence[Path], saved: Sequence[Record]) -> Iterable[Input]:
    saved_gaps = Counter(each for each in saved if isinstance(each, Gap))
    start = min(side.resume_position for side in conversation.sides) - math.ceil(ECHO_SECONDS * SAMPLE_RATE)
    parties = (
        _inputs(party, read_leftovers(folder, start), (Counter(leftover_gaps(folder)) - saved_gaps).elements())
        for party, folder in enumerate(folders)
    )
    return heapq.merge(*parties, key=lambda each: each.position)


def _inputs(party: int, blocks: Iterable[tuple[int, Samples]], gaps: Iterable[Gap]) -> Iterator[Input]:
    """A party's blocks and gaps in order, and a last break. A block is cut where a gap falls in it."""
    coming, end = deque(gaps), 0
    for position, samples in blocks:
        while coming and (cut := round(coming[0].start * SAMPLE_RATE) - position) < len(samples):
            if cut > 0:
                yield Input(position, party, samples[:cut])
                position, samples, end = position + cut, samples[cut:], position + cut
            yield Input(end, party, coming.popleft())
        if position != end:
            yield Input(end, party, Break())
        yield Input(position, party, samples)
        end = position + len(samples)
    yield from (Input(end, party, gap) for gap in coming)
    yield Input(end, party, Break())
