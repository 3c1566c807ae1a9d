"""Writes an input's transcripts, and keeps the record that tells our own files from the user's."""

import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Literal

import msgspec

from speechapp.errors import SpeechappError
from speechapp.formats.layout import Layout
from speechapp.formats.migrations import current_batch_record, migrate_results
from speechapp.formats.private_files import RECORDS, recording_at, remember_recording
from speechapp.formats.readers import read_transcript
from speechapp.formats.writers import FORMATS, render
from speechapp.jobs.batch.origin import Origin, digest_values
from speechapp.storage import digest, is_read_only, remove_drafts, replacing
from speechapp.transcript import Transcript

UNKNOWN_SETTINGS = "?"  # equal no digest, so the next batch writes the file again with its own
LEAST_FREE_BYTES = 1 << 20  # enough for a checkpoint and the temporary file that replaces it

# "talk.mp3" has an extension. In "1.1 Intro", "Dr.Lee" and "talk.v2", what follows the dot is part of the name.
_EXTENSION = re.compile(
    r"\.((?![vV]?\d+$)([a-z\d]{1,4}|[A-Z\d]{1,4})"
    r"|(?i:aac|aiff?|ass|avi|flac|json|m4[abv]|m[ko]v|mp[34g]|mpeg4?|ogg|opus|srt|vtt|wave?|webm|wm[av]|dvr-ms|truehd))"
)


class CannotWriteError(SpeechappError):
    """The output folder cannot be written to. Every other file would fail too, so the job stops."""


class OutputTakenError(SpeechappError):
    """Writing would lose a file that is not ours to replace."""


@dataclass(frozen=True)
class OutputOptions:
    folder: Path | None = None  # None: standard output
    formats: tuple[str, ...] = ("txt",)
    layout: Layout = field(default_factory=Layout)
    overwrite: bool = False
    keep_extension: bool = False

    def stem(self, relative: Path) -> Path | None:
        """The outputs' path, less the format's suffix, for an input at `relative` within what the user named."""
        name = relative.stem if _EXTENSION.fullmatch(relative.suffix) and not self.keep_extension else relative.name
        return self.folder and self.folder / relative.parent / name


@dataclass(frozen=True, kw_only=True)
class _Entry(Origin):
    """One output file. It is recorded before it is written, so that no kill can leave one of ours unrecorded."""

    written: str  # the digest of the file
    replaced: str | None = None  # that of the file that it replaces, kept until the write is known to have happened
    corrections: str | None = None  # that of the corrected JSON which it was written from, or beside
    layout: Layout | None = None


@dataclass(frozen=True)
class _Record:
    version: Literal[2] = 2
    outputs: dict[str, _Entry] = field(default_factory=dict)
    before_auto: bool = False  # the transcript was made when the default model was another


@dataclass(frozen=True)
class Rewrite:
    """What to do about a recording whose JSON is there, from which any other format can be written."""

    layouts: dict[str, Layout]  # of the formats to write
    left_alone: list[Path]  # the user's own files that lack the JSON's corrections
    is_current: bool  # the JSON was made with these options
    corrections: str | None  # its digest, unless it is just what was recognised


@dataclass(frozen=True)
class Outputs:
    stem: Path
    origin: Origin
    options: OutputOptions
    input_path: Path
    labelled_json: str | None = None  # the digest of the JSON whose own words are being given speakers

    def path(self, format_name: str) -> Path:
        return self.stem.with_name(f"{self.stem.name}.{format_name}")

    @property
    def checkpoint_path(self) -> Path:
        return self.stem.parent / RECORDS / f"{self.stem.name}.wip"

    @property
    def were_written(self) -> bool:
        return _record_path(self.stem).exists()

    @property
    def is_before_auto(self) -> bool:
        return _read_record(self.stem).before_auto

    def pending(self) -> list[str]:
        """The formats that are missing or out of date. Raises if one of them may not be written."""
        entries = self._entries()
        pending = [name for name in self.options.formats if self._is_pending(name, entries.get(name))]
        for name, entry in entries.items():
            if pending and name not in pending and self._is_anothers(entry) and self.path(name).exists():
                raise self._taken(name, entry, "delete it")
        return pending

    def rewrite(self) -> Rewrite | None:
        """None unless the recording's JSON has been corrected, or was made with these options."""
        entries = self._entries()
        corrections, saved = self._corrections(entries), entries.get("json")
        if self.options.overwrite or not saved or saved.fingerprint != self.origin.fingerprint:
            return None
        is_current = saved.settings in (None, self._settings("json")) or self.origin == saved
        if not corrections and not (is_current and self._on_disk("json") == saved.written):
            return None
        if not corrections and self._knew_other_voices(saved):
            return None
        layouts, left_alone = {}, []
        for name in (name for name in FORMATS if name != "json"):
            entry, on_disk, is_wanted = entries.get(name), self._on_disk(name), name in self.options.formats
            layout = entry.layout if entry and entry.layout and not is_wanted else self.options.layout
            if entry and on_disk and not self._is_anothers(entry) and entry.corrections != corrections:
                is_ours = entry.settings and on_disk in (entry.written, entry.replaced)
                if is_ours and not is_read_only(self.path(name)):
                    layouts[name] = layout
                else:
                    left_alone.append(self.path(name))
            elif is_wanted and (is_current or not on_disk) and self._is_pending(name, entry):
                layouts[name] = layout
        return Rewrite(layouts, left_alone, is_current, corrections)

    def written_since(self, time: float = 0.0) -> bool:
        """Whether an output was made with these very settings, and no earlier than this."""
        ours = any(entry.settings == self._settings(name) for name, entry in self._entries().items())
        return ours and _record_path(self.stem).stat().st_mtime >= time

    def remember_input(self) -> None:
        """So that `open` finds the recording, also after it has been moved."""
        for place in {
            entry.place for entry in self._entries().values() if entry.fingerprint == self.origin.fingerprint
        }:
            if place != self.origin.fingerprint:  # which stands for the place of what came through a pipe
                remember_recording(place, self.origin.fingerprint, self.input_path)

    def made_otherwise(self) -> list[Path]:
        """The outputs that are not asked for now, and were made with other options."""
        return [
            self.path(name)
            for name, entry in self._entries().items()
            if entry.settings not in (None, self._settings(name, entry.layout))
            and name not in self.options.formats
            and self.path(name).exists()
        ]

    def write(self, transcript: Transcript, layouts: Mapping[str, Layout] | None = None) -> None:
        """Write the pending formats, or else those of a `Rewrite`."""
        entries = self._entries()
        is_from_json = layouts is not None or self.labelled_json or not self.origin.settings
        corrections = self._corrections(entries) if is_from_json else None
        before_auto = self.is_before_auto and (not self.origin.settings or self.written_since())
        layouts = dict.fromkeys(self.pending(), self.options.layout) if layouts is None else layouts
        transcript = replace(transcript, title=self.stem.name)
        if self.labelled_json:
            transcript = replace(transcript, notes=read_transcript(self.path("json")).notes)
        contents = {name: render(transcript, name, layout) for name, layout in layouts.items()}
        if "json" in contents and (corrections or not self.origin.settings):
            corrections = digest(contents["json"])
        for name, content in contents.items():
            origin = asdict(replace(self.origin, settings=self._settings(name, layouts[name])))
            entries[name] = _Entry(
                **origin,
                written=digest(content),
                replaced=self._on_disk(name),
                corrections=corrections,
                layout=layouts[name],
            )
        _write_outputs(self.stem, _Record(outputs=entries, before_auto=before_auto), contents)

    def _entries(self) -> dict[str, _Entry]:
        entries = _read_record(self.stem).outputs
        if "json" in entries and not self.path("json").exists():  # its corrections are now in the other files alone
            return {name: replace(each, written="") if each.corrections else each for name, each in entries.items()}
        return entries

    def _corrections(self, entries: dict[str, _Entry]) -> str | None:
        """The digest of the JSON, unless that is just what was recognised."""
        if not (saved := entries.get("json")):
            return None
        on_disk = self._on_disk("json")
        is_as_recognised = saved.settings and not saved.corrections and on_disk in (saved.written, saved.replaced)
        return None if is_as_recognised else on_disk

    def _is_pending(self, name: str, entry: _Entry | None) -> bool:
        path, on_disk = self.path(name), self._on_disk(name)
        if on_disk and path.resolve() == self.input_path.resolve():
            raise OutputTakenError(f"{path} is the input itself; choose another folder or format")
        if on_disk in (None, self.labelled_json) or self.options.overwrite:
            return True
        if entry is None:
            raise OutputTakenError(f"{path} was not written by speechapp; --overwrite replaces it")
        if self._is_anothers(entry):
            raise self._taken(name, entry, "--overwrite")
        if on_disk == entry.replaced != entry.written:
            return True
        same_audio = entry.fingerprint == self.origin.fingerprint
        if same_audio and self.origin.settings and entry.settings in (None, self._settings(name)):
            # It is up to date, or made from this recording by `align` or `convert`. Only its names may be stale.
            return on_disk == entry.written and self._knew_other_voices(entry)
        if entry.aligned and not self.origin.aligned:
            raise OutputTakenError(f"{path} was aligned to your own text; --overwrite replaces it")
        if self.origin.settings and not entry.settings:
            raise OutputTakenError(f"{path} was converted before the recording changed; --overwrite replaces it")
        if on_disk != entry.written or (name == "json" and entry.corrections and entry.settings):
            raise OutputTakenError(f"{path} has been edited since it was written; --overwrite replaces it")
        return True

    def _knew_other_voices(self, entry: _Entry) -> bool:
        """A voice has been added or forgotten since. What the user has corrected keeps its names."""
        is_recognised = self.origin.settings and entry.settings and not entry.corrections
        return bool(is_recognised) and entry.voices != self.origin.voices

    def _is_anothers(self, entry: _Entry) -> bool:
        return entry.fingerprint != self.origin.fingerprint and entry.place != self.origin.place

    def _taken(self, name: str, entry: _Entry, last_resort: str) -> OutputTakenError:
        cure = f"use --keep-extension or another folder, or {last_resort}"
        other = f"another {entry.name}" if entry.name == self.origin.name else entry.name
        return OutputTakenError(f"{self.path(name)} is the transcript of {other}; {cure}")

    def _settings(self, name: str, layout: Layout | None = None) -> str | None:
        choices = (layout or self.options.layout).settings_for(name)
        return self.origin.settings and digest_values(self.origin.settings, choices)

    def _on_disk(self, name: str) -> str | None:
        try:
            return digest(self.path(name).read_bytes())
        except FileNotFoundError:
            return None
        except OSError as error:
            raise OutputTakenError(f"{self.path(name)}: {str(error.strerror).lower()}") from error


def _write_outputs(stem: Path, record: _Record, contents: Mapping[str, bytes]) -> None:
    write_atomically(_record_path(stem), json.dumps(asdict(record), indent=1).encode())
    for name, content in contents.items():
        write_atomically(stem.with_name(f"{stem.name}.{name}"), content)
    if settled := {
        name: replace(record.outputs[name], replaced=None) for name in contents if record.outputs[name].replaced
    }:
        _write_outputs(stem, replace(record, outputs=record.outputs | settled), {})


def follow_json(path: Path) -> list[Path]:
    """Write a JSON's other formats again, each as it was laid out. Returns the user's own, which are left alone."""
    stem, saved = path.with_suffix(""), _entry_of(path)
    if saved is None or path.suffix != ".json":
        return []
    outputs = Outputs(stem, saved, OutputOptions(stem.parent, formats=()), path)
    record, rewrite = _read_record(stem), outputs.rewrite()
    if rewrite is None:
        return []
    transcript, contents = replace(read_transcript(path), title=stem.name), {}
    for name, layout in rewrite.layouts.items():
        contents[name], entry = render(transcript, name, layout), record.outputs[name]
        record.outputs[name] = replace(
            entry,
            settings=entry.settings if entry.layout else UNKNOWN_SETTINGS,
            written=digest(contents[name]),
            replaced=entry.written,
            corrections=rewrite.corrections,
        )
    _write_outputs(stem, record, contents)
    return rewrite.left_alone


def unedited_outputs(stem: Path) -> dict[Path, Origin]:
    """The files of this stem that are still as we wrote them."""
    paths = {stem.with_name(f"{stem.name}.{name}"): entry for name, entry in _read_record(stem).outputs.items()}
    return {
        path: entry for path, entry in paths.items() if path.is_file() and digest(path.read_bytes()) == entry.written
    }


def _read_record(stem: Path) -> _Record:
    """With no record that can be read, every file counts as the user's."""
    try:
        return msgspec.convert(current_batch_record(json.loads(_record_path(stem).read_bytes())), _Record)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, msgspec.ValidationError):
        return _Record()


def _entry_of(path: Path) -> _Entry | None:
    return _read_record(path.with_suffix("")).outputs.get(path.suffix[1:])


def origin_of_saved(path: Path) -> Origin:
    """What is converted from one of our outputs belongs to the same recording as it does."""
    if entry := _entry_of(path):
        return Origin(entry.name, entry.place, entry.fingerprint, aligned=entry.aligned)
    return Origin.of(path)


def input_of(path: Path) -> Path | None:
    """The file that one of our outputs was made from, if it can still be found."""
    return recording_at(entry.place, entry.fingerprint) if (entry := _entry_of(path)) else None


def has_record(path: Path) -> bool:
    """Whether this is, or once was, one of our outputs."""
    return _record_path(path.with_suffix("")).exists()


def _record_path(stem: Path) -> Path:
    return stem.parent / RECORDS / f"{stem.name}.log"


def write_atomically(path: Path, content: bytes) -> None:
    with _stopping_the_job(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path, tidy=False) as draft:
            draft.write_bytes(content)


def check_writable(folder: Path) -> None:
    """Fail now, and not after an hour's work."""
    with _stopping_the_job(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as trial:
            trial.write(bytes(LEAST_FREE_BYTES))


def tidy(folder: Path) -> None:
    """Clear a folder of results of the text that killed writers and earlier releases have left hidden in it."""
    remove_drafts(folder)
    remove_drafts(folder / RECORDS)
    migrate_results(folder)


@contextmanager
def _stopping_the_job(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        shown = folder.parent if folder.name == RECORDS else folder
        cause = "it is a file, not a folder" if isinstance(error, FileExistsError) else str(error.strerror).lower()
        raise CannotWriteError(f"cannot write in {shown}: {cause}") from error
