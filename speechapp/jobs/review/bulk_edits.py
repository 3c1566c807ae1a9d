"""One edit made to every transcript of a folder: seen beforehand, and undone as one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.formats.writers import FORMATS
from speechapp.jobs.batch.outputs import follow_json, unedited_outputs
from speechapp.jobs.library.listing import Item
from speechapp.jobs.review.documents import Change, TranscriptFile
from speechapp.jobs.review.editor import Editor
from speechapp.storage import digest
from speechapp.transcript import Segment, Transcript

MOST_NAMED = 4

Action = Callable[[Editor], int]  # edits one transcript, and returns in how many places


@dataclass(frozen=True)
class Preview:
    path: Path
    count: int = 0
    before: str = ""  # the first segment, note or line of a header that would change
    after: str = ""
    problem: str = ""


@dataclass
class Applied:
    count: int = 0
    earlier: dict[Path, tuple[bytes, str]] = field(default_factory=dict)  # each file's bytes before, and digest after
    problems: list[str] = field(default_factory=list)
    behind: list[Path] = field(default_factory=list)  # other formats of the changed files, which keep the old text


class _Unsaved(TranscriptFile):
    def save(self, changes: Sequence[Change], result: Transcript) -> None:
        pass


def preview(items: Sequence[Item], action: Action) -> Iterator[Preview]:
    for path in (item.transcript for item in items if item.transcript):
        try:
            editor = Editor(_Unsaved(path, in_bulk=True))
            before = _lines(editor.transcript)
            if count := action(editor):
                pairs = zip(before, [*_lines(editor.transcript), *[""] * len(before)], strict=False)
                yield Preview(path, count, *next(((old, new) for old, new in pairs if old != new), ("", "")))
        except SpeechappError as error:
            yield Preview(path, problem=str(error))


def apply(items: Sequence[Item], action: Action) -> Applied:
    """A file that cannot be changed is named, and the others are done. A batch's other formats follow their JSON."""
    applied = Applied()
    for item in items:
        try:
            if path := item.transcript:
                editor, before = Editor(TranscriptFile(path, in_bulk=True)), path.read_bytes()
                if (count := action(editor)) and editor.is_edited:
                    applied.count += count
                    applied.earlier[path] = before, digest(path.read_bytes())
                    applied.behind += update_other_formats(item)
        except (SpeechappError, OSError) as error:
            applied.problems.append(str(error))
    return applied


def update_other_formats(item: Item) -> list[Path]:
    """After its transcript was corrected. Returns those that keep the old text: only a batch's follow their JSON."""
    stem = item.path.with_suffix("")
    beside = {*item.transcripts, *filter(Path.exists, (Path(f"{stem}.{name}") for name in FORMATS))}
    behind = follow_json(item.path)
    following = (path for path, made in unedited_outputs(stem).items() if made.settings and item.path.suffix == ".json")
    return sorted({*behind, *beside - {item.path, *following}})


def behind_notes(paths: Sequence[Path]) -> list[str]:
    """One line for them all, if there are any."""
    names = ", ".join(path.name for path in paths[:MOST_NAMED])
    more = f" and {len(paths) - MOST_NAMED} more" * (len(paths) > MOST_NAMED)
    return [f"The old text is still in {names}{more}. Only what `transcribe` wrote follows its JSON."] if paths else []


def undo(applied: Applied) -> list[str]:
    """Gives each file its bytes back, unless it has changed since. Returns the problems."""
    problems = []
    for path, (content, written) in applied.earlier.items():
        try:
            file = TranscriptFile(path, in_bulk=True)
            if digest(path.read_bytes()) != written:
                raise SpeechappError(f"{path.name} has been edited since, so it stays as it is")
            file.write(content)
            follow_json(path)
        except (SpeechappError, OSError) as error:
            problems.append(str(error))
    return problems


def _lines(transcript: Transcript) -> list[str]:
    def line(segment: Segment) -> str:
        return f"{segment.speaker}: {segment.text}" if segment.speaker else segment.text

    parts = [transcript.subtitle_file, *(segment.subtitle for segment in transcript.segments)]
    hidden = (line for part in parts if part for value in vars(part).values() for line in str(value).splitlines())
    return [*map(line, transcript.segments), *(note.text for note in transcript.notes), *hidden]
