"""What a folder holds, a recording at a time, going by the files' names alone."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from speechapp.formats.readers import READABLE

# The extensions of recordings, best first.
MEDIA = "wav flac m4a mp3 opus ogg oga aac aiff aif wma amr caf mka mp4 mkv webm mov m4v avi mpg mpeg wmv".split()  # noqa: SIM905
_WITH_LANGUAGE = re.compile(r"(.+)\.[a-z]{2,3}(-[A-Za-z0-9]{2,4})?")  # as players name subtitles: talk.pt-BR


@dataclass(frozen=True)
class Item:
    """A recording, or a transcript, or both. `talk.json`, `talk.srt` and `talk.mp4` are one item."""

    recording: Path | None
    transcripts: tuple[Path, ...]  # one text in several formats, the fullest first
    variant_of: Path | None = None  # for `talk.de.srt`, which may be another text: the `path` of the item for `talk`

    @property
    def transcript(self) -> Path | None:
        return self.transcripts[0] if self.transcripts else None

    @property
    def path(self) -> Path:
        return (*self.transcripts, self.recording)[0]  # type: ignore[return-value]


def list_folder(folder: Path, on_error: Callable[[OSError], object] | None = None) -> list[Item]:
    """With its subfolders, less what is hidden. `on_error` hears of each folder that cannot be read."""
    items: list[Item] = []
    for parent, folders, files in os.walk(folder, onerror=on_error):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        items += _items([Path(parent, name) for name in files if not name.startswith(".")])
    return items


def transcripts_in(place: Path, on_error: Callable[[str], object], note: Callable[[str], object]) -> list[Item]:
    """The items under a folder that have a transcript. A file stands for itself."""
    if place.is_file():
        return [Item(None, (place,))]
    items = list_folder(place, lambda error: on_error(f"{error.filename}: {str(error.strerror).lower()}"))
    found, formats = [item for item in items if item.transcripts], ", ".join(READABLE)
    if len(found) < len(items) or (not found and place.is_dir()):
        count = len(items) - len(found)
        which = "it has" if not found else "1 recording has" if count == 1 else f"{count} recordings have"
        note(f"{place}: {which} no transcript with times ({formats}); `speechapp transcribe -f json` writes them")
    return found


def is_other_data(path: Path) -> bool:
    """A folder may hold JSON that is no transcript, and that is no fault. A damaged transcript is one."""
    with suppress(OSError):
        if path.suffix.lower() == ".json" and path.is_file():
            return not re.search(rb'"(segments|transcription|text)"\s*:', path.read_bytes().replace(b"\0", b""))
    return False


def _items(files: Sequence[Path]) -> Iterator[Item]:
    recordings = _of_kinds(files, MEDIA)
    by_name = {path.stem: path for path in reversed(recordings)} | {path.name: path for path in recordings}
    transcripts: dict[str, list[Path]] = defaultdict(list, {path.name: [] for path in recordings})
    for path in _of_kinds(files, READABLE):
        transcripts[by_name[path.stem].name if path.stem in by_name else path.stem].append(path)
    items = {name: Item(by_name.get(name), tuple(paths)) for name, paths in transcripts.items()}

    for name in sorted(items, key=lambda name: (len(name), name)):
        item, tagged = items[name], _WITH_LANGUAGE.fullmatch(name)
        if tagged and not item.recording:
            base = by_name[tagged[1]].name if tagged[1] in by_name else tagged[1]
            if base in items and items[base].transcripts:
                items[name] = Item(items[base].recording, item.transcripts, items[base].path)
            elif base in items:
                items[base] = Item(items[base].recording, items.pop(name).transcripts)
    yield from sorted(items.values(), key=lambda item: (item.variant_of or item.path, item.variant_of is not None))


def _of_kinds(files: Sequence[Path], extensions: Sequence[str]) -> list[Path]:
    """In the order of their extensions."""
    ranks = {f".{extension}": rank for rank, extension in enumerate(extensions)}
    found = (path for path in files if path.suffix.lower() in ranks)
    return sorted(found, key=lambda path: (ranks[path.suffix.lower()], path.name))
