"""Decides, before any model loads, which files need work, which are done and which cannot be done."""

import json
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from speechapp.audio.files import AudioInfo, probe
from speechapp.errors import SpeechappError, UnreadableAudioError
from speechapp.formats.migrations import ALWAYS_DIGESTED, DEFAULT_MODELS_BEFORE_AUTO
from speechapp.formats.private_files import cached_checkpoint, move_to_cache, path_digest
from speechapp.formats.readers import read_transcript
from speechapp.formats.writers import FORMATS
from speechapp.jobs.batch.checkpoints import CheckpointFile
from speechapp.jobs.batch.inputs import Input, find_inputs
from speechapp.jobs.batch.origin import Origin, digest_values, fingerprint
from speechapp.jobs.batch.outputs import (
    CannotWriteError,
    OutputOptions,
    Outputs,
    OutputTakenError,
    Rewrite,
    check_writable,
    has_record,
    tidy,
)
from speechapp.jobs.batch.tasks import Failed, Selection, Task
from speechapp.jobs.model_options import ModelOptions
from speechapp.models.catalogue import AUTO, BASE, LARGE, find_source, folder_stamp
from speechapp.progress import Progress, Step, no_progress
from speechapp.recognition.options import DecodingOptions, with_command_hints
from speechapp.recognition.speakers.store import voices_stamp
from speechapp.storage import digest

# What lies beside recordings in a real folder. If one of these is not audio, that is no failure.
DOCUMENTS = "csv doc docx epub htm html key md mobi numbers odp ods odt pages pdf ppt pptx rst rtf tex xls xlsx xps"
PICTURES = "ai arw avif bmp cr2 cr3 dng eps gif heic heif ico jfif jpeg jpg jxl nef png psd svg thm tif tiff webp"
SUBTITLES = "ass dfxp idx lrc sami sbv scc smi ssa stl sub sup ttml"
SIDECARS = "7z cue db gz ini jsonl lnk log md5 nfo rar sfv sha256 tar toml url xml xmp yaml yml zip"
COMPANIONS = {*f"{DOCUMENTS} {PICTURES} {SUBTITLES} {SIDECARS}".split(), *FORMATS}
MANY_FILES = 200  # enough that reading their headers takes a moment


@dataclass(frozen=True)
class BatchOptions:
    model: ModelOptions = field(default_factory=ModelOptions)
    decoding: DecodingOptions = field(default_factory=DecodingOptions)
    selection: Selection = field(default_factory=Selection)
    output: OutputOptions = field(default_factory=OutputOptions)
    dictation: bool = False

    def hearing(self) -> DecodingOptions:
        """The options of each file's stream, less those that would change nothing."""
        decoding = with_command_hints(self.decoding) if self.dictation else self.decoding
        if _is_wav2vec2(self.model.model):
            return replace(decoding, context=None, language=None if decoding.language == "en" else decoding.language)
        return replace(decoding, context=None) if decoding.context == "long" else decoding

    def hearing_digest(self, model_stamp: str | None = None) -> str:
        """Of all that can change what is heard, and so a checkpoint. Speakers' labels are added afterwards."""
        model = _digested(replace(self.model, threads=None, backend=ModelOptions.backend)) | (
            {"stamp": model_stamp} if model_stamp else {}
        )
        return digest_values(
            model, replace(self.hearing(), speakers=None, voices=True).to_record(), _digested(self.selection)
        )

    def digest(self, model_stamp: str | None = None) -> str:
        """Of all that can change a transcript."""
        heard, later = self.hearing_digest(model_stamp), (self.dictation, self.decoding.speakers)
        return digest_values(heard, *later) if any(later) else heard


def _is_wav2vec2(model: str) -> bool:
    """As far as can be told with no download."""
    with suppress(SpeechappError, OSError, ValueError, AttributeError):
        if (source := find_source(model)).folder:
            return json.loads((source.folder / "config.json").read_bytes()).get("model_type") == "wav2vec2"
        return source in (LARGE, BASE)
    return False


def _digested(options: ModelOptions | Selection) -> dict[str, Any]:
    values = ((option, getattr(options, option.name)) for option in fields(options))
    return {option.name: value for option, value in values if option.name in ALWAYS_DIGESTED or value != option.default}


@dataclass
class Plan:
    options: BatchOptions
    tasks: list[Task] = field(default_factory=list)
    outputs: dict[str, Outputs] = field(default_factory=dict)  # by name, also of the files that are up to date
    rewrites: dict[str, Rewrite] = field(default_factory=dict)  # of those with formats to write from their JSON
    up_to_date: int = 0
    failures: list[Failed] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def make_plan(arguments: Sequence[str], options: BatchOptions, scratch: Path, progress: Progress = no_progress) -> Plan:
    plan = Plan(options)
    if options.output.folder:
        check_writable(options.output.folder)
    found = list(find_inputs(arguments, scratch))
    if root := options.output.folder:
        for folder in {root, *(root / each.relative.parent for each in found if isinstance(each, Input))}:
            tidy(folder)
    readable = _readable(plan, found, progress)
    if not readable and not plan.failures:
        plan.failures.append(Failed(", ".join(arguments), "no audio or video files there"))
    for source in _without_clashes(plan, list(readable)):
        try:
            _add_task(plan, source, readable[source])
        except UnreadableAudioError as error:
            plan.failures.append(Failed(source.name, error.cause))
        except CannotWriteError:
            raise
        except SpeechappError as error:
            plan.failures.append(Failed(source.name, str(error)))
        except OSError as error:
            plan.failures.append(Failed(source.name, str(error.strerror).lower()))
    for folder in {plan.outputs[task.name].stem.parent for task in plan.tasks if plan.outputs}:
        check_writable(folder)
    return plan


def _readable(plan: Plan, found: list[Input | Failed], progress: Progress) -> dict[Input, AudioInfo]:
    readable = {}
    for count, source in enumerate(found, 1):
        if len(found) >= MANY_FILES:
            progress(Step("Looking at the files", count, len(found)))
        if isinstance(source, Failed):
            plan.failures.append(source)
            continue
        try:
            readable[source] = probe(source.path, plan.options.selection.track)
        except UnreadableAudioError as error:
            if not source.in_folder or source.path.suffix.lower()[1:] not in COMPANIONS:
                plan.failures.append(Failed(source.name, error.cause))
            elif not has_record(source.path):
                plan.notes.append(f"{source.name}: not audio or video, so passed over")
        except Exception as error:
            plan.failures.append(Failed.unexpectedly(source.name, error))
    return readable


def _without_clashes(plan: Plan, sources: list[Input]) -> list[Input]:
    """Refuse every input that would share an output with another."""
    if plan.options.output.folder is None:
        return sources
    sharing = defaultdict(list)
    for source in sources:
        sharing[os.path.normcase(str(plan.options.output.stem(source.relative)))].append(source)
    for group in (group for group in sharing.values() if len(group) > 1):
        same_name = len({source.relative for source in group}) < len(group)
        cure = "--keep-extension cannot part them, so name a folder above both" if same_name else "use --keep-extension"
        for source in group:
            other = group[1] if source is group[0] else group[0]
            plan.failures.append(Failed(source.name, f"it would share its output with {other.name}; {cure}"))
    return [group[0] for group in sharing.values() if len(group) == 1]


def _add_task(plan: Plan, source: Input, info: AudioInfo) -> None:
    options, selection = plan.options, plan.options.selection
    channels = _passes(source, info, selection)
    end = min(filter(None, (info.seconds, selection.end)), default=None)
    seconds = end and max(0, end - selection.start) * len(channels)
    whole = Task(source.name, source.path.absolute(), selection, options.hearing(), channels, seconds)
    task = replace(whole, afresh=options.output.overwrite, dictation=options.dictation)
    stem = options.output.stem(source.relative)
    if not (needed := _plan_outputs(plan, source, stem, task) if stem else task):
        return
    if info.tracks > 1 and selection.track is None:
        plan.notes.append(f"{source.name}: using audio track {info.track} of {info.tracks}; --track N picks another")
    if selection.split_channels and info.channels == 1:
        cure = "--speakers auto tells the voices in one channel apart"
        plan.notes.append(f"{source.name}: warning: it is mono, so --split-channels does nothing; {cure}")
    plan.tasks.append(needed)


def _plan_outputs(plan: Plan, source: Input, stem: Path, task: Task) -> Task | None:
    """The task with what it starts from, or None if there is nothing left for a model to do."""
    contents = fingerprint(source.path)
    name, place = (source.name, contents) if source.piped else (source.path.name, path_digest(source.path))
    outputs = Outputs(stem, Origin(name, place, contents), plan.options.output, source.path)
    options = _with_model_of(outputs, plan.options)
    stamp = _model_stamp(options.model, _made_with(outputs, options))
    outputs = plan.outputs[source.name] = _made_with(outputs, options, stamp)
    outputs.remember_input()
    # A checkpoint has the words as they were heard, so it may not lie beside results that are rid of some of them.
    if in_cache := bool(options.decoding.replacements) or outputs.were_written:
        move_to_cache(outputs.checkpoint_path)
    for path in outputs.made_otherwise() if options.decoding.replacements else ():
        plan.notes.append(f"{path}: warning: it may still have what --replace removes; add its format to -f")
    unlabelled = _made_with(outputs, _without_speakers(options), stamp).rewrite() if options.decoding.speakers else None
    if unlabelled and unlabelled.is_current and (labelling := _labelling(outputs, task)):
        plan.outputs[source.name] = labelling
        return replace(task, saved_words=outputs.path("json").absolute())
    rewrite = outputs.rewrite()
    if rewrite is None and outputs.pending():
        path = cached_checkpoint(outputs.checkpoint_path) if in_cache else outputs.checkpoint_path
        key = digest_values(contents, options.hearing_digest(stamp))
        return replace(task, checkpoints=CheckpointFile(path.absolute(), key, in_cache))
    for path in rewrite.left_alone if rewrite else ():
        plan.notes.append(f"{path}: left alone, as it is your own; it lacks the changes in {stem.name}.json")
    if rewrite and rewrite.layouts:
        plan.rewrites[source.name] = rewrite
    if rewrite and not rewrite.is_current:
        cause = "has been edited since it was written, so the new options were not applied; --overwrite replaces it"
        raise OutputTakenError(f"{outputs.path('json')} {cause}")
    plan.up_to_date += source.name not in plan.rewrites
    return None


def _labelling(outputs: Outputs, task: Task) -> Outputs | None:
    """The outputs of a task that only gives speakers to the JSON's words, corrections and all, if that will do."""
    saved, transcript = digest(outputs.path("json").read_bytes()), read_transcript(outputs.path("json"))
    if len(task.channels) > 1 or task.dictation or any(segment.speaker for segment in transcript.segments):
        return None
    formats = tuple(dict.fromkeys([*outputs.options.formats, "json"]))
    outputs = replace(outputs, options=replace(outputs.options, formats=formats), labelled_json=saved)
    return outputs if outputs.pending() else None


def _made_with(outputs: Outputs, options: BatchOptions, model_stamp: str | None = None) -> Outputs:
    origin = replace(outputs.origin, settings=options.digest(model_stamp), voices=voices_stamp(options.decoding))
    return replace(outputs, origin=origin)


def _without_speakers(options: BatchOptions) -> BatchOptions:
    return replace(options, decoding=replace(options.decoding, speakers=None))


def _with_model_of(outputs: Outputs, options: BatchOptions) -> BatchOptions:
    """An upgrade is not a change of options, so what an earlier default model has finished stays finished."""
    if options.model.model == AUTO and not options.output.overwrite and outputs.is_before_auto:
        for name in DEFAULT_MODELS_BEFORE_AUTO:
            earlier = replace(options, model=replace(options.model, model=name))
            if any(_made_with(outputs, each).written_since() for each in (earlier, _without_speakers(earlier))):
                return earlier
    return options


def _passes(source: Input, info: AudioInfo, selection: Selection) -> tuple[int | None, ...]:
    if selection.channel is None:
        return tuple(range(info.channels)) if selection.split_channels and info.channels > 1 else (None,)
    if selection.channel > info.channels:
        cause = f"no channel {selection.channel}; it has {info.channels}, counted from 1"
        raise UnreadableAudioError(source.name, cause)
    return (selection.channel - 1,)


def _model_stamp(model: ModelOptions, unstamped: Outputs) -> str | None:
    """What changes when a model is trained again in its folder.

    The first release recorded no stamp. Its transcripts go on without one for as long as they are newer than the model.
    """
    source = find_source(model.model) if Path(model.model).is_dir() else None
    if source is None or source.folder is None:
        return None
    trained = max((path.stat().st_mtime for path in source.folder.glob("*.safetensors")), default=0.0)
    return None if unstamped.written_since(trained) else folder_stamp(source)
