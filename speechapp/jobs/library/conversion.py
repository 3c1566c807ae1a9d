"""Writes transcripts, or whole folders of them, in other formats: one result for each recording."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from speechapp.errors import SpeechappError
from speechapp.formats.private_files import RECORDS
from speechapp.formats.writers import speed_note
from speechapp.jobs.batch.outputs import (
    CannotWriteError,
    OutputOptions,
    Outputs,
    check_writable,
    origin_of_saved,
    tidy,
    unedited_outputs,
)
from speechapp.jobs.library.anonymising import Anonymiser
from speechapp.jobs.library.listing import is_other_data, transcripts_in
from speechapp.transcript import Transcript


@dataclass(frozen=True)
class Source:
    path: Path
    stem: Path  # of its results, within the output folder


class Conversion:
    """`say` hears of each failure and each note, in one line."""

    def __init__(
        self,
        output: OutputOptions,
        folder: Path,
        read: Callable[[Path], Transcript],
        anonymiser: Anonymiser | None,
        say: Callable[[str], object],
    ) -> None:
        self._output, self._folder, self._read, self._anonymiser, self._say = output, folder, read, anonymiser, say
        self.done = self.failed = 0
        self._written: set[Path] = set()
        self._places: set[str] = set()  # of the recordings whose results those are

    def run(self, paths: Sequence[Path]) -> None:
        sources = self._with_own_stems([source for path in paths for source in self._sources(path)])
        for folder in sorted({self._folder / source.stem.parent for source in sources}):
            check_writable(folder)
            tidy(folder)
        for source in sources:
            try:
                self._convert(source)
                self.done += 1
            except CannotWriteError:
                raise
            except SpeechappError as error:
                self._fail(str(error))
        if self._anonymiser:
            self._check_the_rest(self._anonymiser)

    def _sources(self, path: Path) -> Iterator[Source]:
        def source(file: Path, relative: Path) -> Source:
            return Source(file, replace(self._output, folder=Path()).stem(relative) or relative)

        if not path.is_dir():
            yield source(path, Path(path.name))
            return
        results = self._folder.resolve()
        if self._anonymiser and path.resolve().is_relative_to(results):
            raise SpeechappError(f"{self._folder} holds the transcripts themselves; -o needs a folder of its own")
        items, count = transcripts_in(path, self._fail, self._say), 0
        lies_within = path.resolve() in results.parents  # so an earlier run's results are among the items
        for item in items:
            file = next((each for each in item.transcripts if not is_other_data(each)), None)
            if file and not (lies_within and file.parent.resolve().is_relative_to(results)):
                count += 1
                yield source(file, file.relative_to(path))
        self.failed += not count

    def _with_own_stems(self, sources: list[Source]) -> list[Source]:
        """Inputs that had one name are refused. Those that only the table has given one name are numbered."""
        stems, taken, placed = Counter(source.stem for source in sources), set[str](), []
        for source in sources:
            if stems[source.stem] > 1:
                self._fail(f"{source.path}: another input has the same name; convert them into different folders")
                continue
            stem = wanted = self._anonymiser.path(source.stem) if self._anonymiser else source.stem
            for number in range(2, len(sources) + 2):
                if not self._anonymiser or (
                    str(stem).casefold() not in taken and (stem == source.stem or stem not in stems)
                ):
                    break
                stem = wanted.with_name(f"{wanted.name}-{number}")
            taken.add(str(stem).casefold())
            placed.append(Source(source.path, stem))
        return placed

    def _convert(self, source: Source) -> None:
        transcript, origin = self._read(source.path), origin_of_saved(source.path)
        stem, output = self._folder / source.stem, self._output
        if self._anonymiser:
            transcript, origin = self._anonymiser.transcript(transcript), replace(origin, name=stem.name)
            earlier = unedited_outputs(stem).items()  # made with another table, perhaps
            formats = (path.suffix[1:] for path, made in earlier if made.place == origin.place and not made.settings)
            output = replace(output, formats=tuple(dict.fromkeys([*output.formats, *formats])))
        outputs = Outputs(stem, origin, output, source.path)
        outputs.write(transcript)
        self._written.update(map(outputs.path, output.formats))
        self._places.add(origin.place)
        if note := speed_note(transcript, output.formats, output.layout):
            self._say(f"{source.path}: {note}")

    def _check_the_rest(self, anonymiser: Anonymiser) -> None:
        """An earlier run's result goes if its name is one to be replaced. Any other file there is named."""
        others = []
        for parent, _, names in os.walk(self._folder, topdown=False):
            for path in sorted({Path(parent, name) for name in names} - self._written):
                if path.parent.name == RECORDS and path.suffix == ".log":
                    continue
                made = unedited_outputs(path.with_suffix("")).get(path)
                is_earlier = made and not made.settings and made.place in self._places
                if is_earlier and anonymiser.would_rename(path.relative_to(self._folder).with_suffix("")):
                    path.unlink()
                    self._say(f"{path}: an earlier result, removed since it now has another name")
                else:
                    others.append(path)
            self._remove_leftovers(Path(parent), anonymiser)
        if others:
            more = f" and {len(others) - 1} more" if len(others) > 1 else ""
            self._say(f"warning: nothing was replaced in {others[0]}{more}, which this run did not write")

    def _remove_leftovers(self, folder: Path, anonymiser: Anonymiser) -> None:
        """A record or a folder that has outlived its results would still show their name."""
        relative, stems = folder.relative_to(self._folder), {path.stem for path in folder.iterdir()}
        for record in (folder / RECORDS).glob("*.log"):
            if record.stem not in stems and anonymiser.would_rename(relative / record.stem):
                record.unlink()
        for emptied in (folder / RECORDS, folder) if anonymiser.would_rename(relative) else ():
            with suppress(OSError):
                emptied.rmdir()

    def _fail(self, message: str) -> None:
        self.failed += 1
        self._say(message)
