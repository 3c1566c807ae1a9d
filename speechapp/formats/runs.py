"""The records of a live run, one JSON object a line: what `--jsonl` prints and what a saved run holds."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Any

import msgspec

from speechapp.errors import SpeechappError
from speechapp.formats.json_format import note_fields, segment_fields, segment_from_fields
from speechapp.times import duration
from speechapp.transcript import Note, Segment

VERSION = 1  # new types and fields do not raise it, since a reader passes over those that it does not know

Fields = dict[str, Any]


@dataclass(frozen=True)
class Party:
    """One of a run's devices, as a side of the conversation."""

    label: str | None = None  # "Me", "Them" or the device's name; None if it is the only one
    is_playback: bool = False  # it is what the loudspeakers play, which the other devices may hear too


@dataclass(frozen=True)
class Header:
    started: datetime
    source: str
    model: str
    options: dict[str, Any]  # enough to finish the run as it began
    parties: tuple[Party, ...] = (Party(),)


@dataclass(frozen=True)
class Gap:
    """Time that is missing from the audio. With one device the run's clock stands still in it; with several, not."""

    start: float
    cause: str  # "paused", "device", "overflow", "sleep" or "full disk"
    seconds: float | None = None  # None where it is not known
    speaker: str | None = None  # the party that went unheard, if it is one of several

    @property
    def text(self) -> str:
        length = "" if self.seconds is None else duration(self.seconds)
        if self.cause == "paused":
            return f"paused for {length}"
        whose = f" of {self.speaker}" if self.speaker else ""
        return f"{length or 'some audio'}{whose} not captured ({self.cause})"


@dataclass(frozen=True)
class Scratch:
    """A dictated "scratch that", said from `start` to `end`. It takes back the speaker's words from `since` on."""

    start: float
    end: float
    since: float
    speaker: str | None = None


@dataclass(frozen=True)
class Edit:
    """Puts `segments` in the place of `remove` segments, from the `at`-th of the text as it stands."""

    at: int
    remove: int
    segments: tuple[Segment, ...] = ()


@dataclass(frozen=True)
class Rename:
    """Gives a speaker a new name, in later finals too."""

    old: str
    new: str


@dataclass(frozen=True)
class Speaker:
    """Says which of several parties the later finals with this label come from."""

    label: str
    party: int  # its index in the header


@dataclass(frozen=True)
class Notes:
    """Takes the place of all the notes so far, whereas a `Note` adds one."""

    notes: tuple[Note, ...]


@dataclass(frozen=True)
class Title:
    text: str


@dataclass(frozen=True)
class Language:
    code: str


@dataclass(frozen=True)
class End:
    seconds: float  # the length of the run's audio


Entry = Segment | Gap  # what a run's text is made of
Record = Entry | Scratch | Edit | Rename | Speaker | Note | Notes | Title | Language | End  # after the header


def header_fields(header: Header) -> Fields:
    fields = {"type": "run", "version": VERSION, **asdict(header), "started": header.started.isoformat()}
    if len(header.parties) == 1:
        del fields["parties"]
    return fields


def record_fields(record: Record) -> Fields:
    fields: Fields
    match record:
        case Segment():
            return {"type": "final", **segment_fields(record)}
        case Gap(start, cause, seconds, speaker):
            fields = {"start": start, "seconds": seconds, "cause": cause, "speaker": speaker}
        case Edit(at, remove, segments):
            fields = {"at": at, "remove": remove, "segments": list(map(segment_fields, segments))}
        case Notes(notes):
            fields = {"notes": list(map(note_fields, notes))}
        case _:
            fields = asdict(record)
    if not fields.get("speaker"):
        fields.pop("speaker", None)
    rounded = {name: round(value, 3) if isinstance(value, float) else value for name, value in fields.items()}
    return {"type": type(record).__name__.lower(), **rounded}


def partial_fields(segment: Segment | None, now: float, party: str | None = None) -> Fields:
    """With no segment, it takes back the partial before it."""
    empty = {"start": round(now, 3), "end": round(now, 3), "text": "", "words": []}
    speaker = {"speaker": party} if party else {}
    return {"type": "partial", **(segment_fields(segment) if segment else empty), **speaker}


def to_line(fields: Fields) -> str:
    return json.dumps(fields) + "\n"  # all ASCII, so that no console or cut can damage a character


def read_run(lines: Iterable[bytes], name: str) -> tuple[Header, list[Record]]:
    parsed = list(read_lines(lines, name))
    header = next((each for each in parsed if isinstance(each, Header)), None)
    if header is None:
        raise SpeechappError(f"{name}: not a saved run")
    return header, [each for each in parsed if not isinstance(each, Header)]


def read_lines(lines: Iterable[bytes], name: str) -> Iterator[Header | Record]:
    """A line that a crash left unfinished is passed over, as is a type of record that this version does not know."""
    for line in lines:
        with suppress(ValueError, KeyError, TypeError, msgspec.ValidationError):
            fields = json.loads(line)
            if fields["type"] == "run" and fields["version"] > VERSION:
                raise SpeechappError(f"{name}: saved by a newer speechapp; upgrade to read it")
            if parsed := _parse(fields):
                yield parsed


_PLAIN_RECORDS: dict[str, Any] = {"run": Header} | {
    kind.__name__.lower(): kind for kind in (Gap, Scratch, Rename, Speaker, Note, Notes, Title, Language, End)
}


def _parse(fields: Fields) -> Header | Record | None:
    match fields["type"]:
        case "final":
            return segment_from_fields(fields) if fields["words"] else None
        case "edit":
            segments = tuple(map(segment_from_fields, fields["segments"]))
            return replace(msgspec.convert({**fields, "segments": ()}, Edit), segments=segments)
    return msgspec.convert(fields, _PLAIN_RECORDS[fields["type"]])
