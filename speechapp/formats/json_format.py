"""A transcript as JSON in openai/whisper's shape, and back."""

import json
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import zip_longest
from typing import Any

import msgspec

from speechapp.formats.cue_edits import refitted
from speechapp.formats.retiming import spread, tokens, with_text
from speechapp.formats.whisper_json import in_whisper_shape
from speechapp.transcript import Note, Segment, Subtitle, SubtitleFile, Transcript, Word, milliseconds

VERSION = 1
MAX_SECONDS = 1e9
ALWAYS = ("start", "end", "markup", "settings")  # a cue's other fields are written only where it has them


def segment_fields(segment: Segment) -> dict[str, Any]:
    words = [{"word": word.word, **_times(word), "probability": round(word.probability, 4)} for word in segment.words]
    speaker = {"speaker": segment.speaker} if segment.speaker else {}
    fields = {**_times(segment), "text": segment.text, **speaker, "words": words}
    if segment.language:
        fields["language"] = segment.language
    if segment.starts_paragraph is not None:
        fields["starts_paragraph"] = segment.starts_paragraph
    if subtitle := segment.subtitle:
        fields["subtitle"] = {
            name: value for name, value in vars(subtitle).items() if value or name in ALWAYS
        } | _times(subtitle)
    return fields


def _times(span: Word | Segment | Subtitle) -> dict[str, float]:
    return {"start": milliseconds(span.start) / 1000, "end": milliseconds(span.end) / 1000}


def note_fields(note: Note) -> dict[str, Any]:
    return {"start": milliseconds(note.start) / 1000, "text": note.text}


def segment_json(segment: Segment) -> str:
    return json.dumps(segment_fields(segment), ensure_ascii=False)


def to_json(transcript: Transcript, encode: Callable[[Segment], str] = segment_json) -> str:
    """One segment a line, so that it can be read, searched and compared as text. An editor passes a cached `encode`."""
    head = {"version": VERSION, "text": transcript.text, "language": transcript.language}
    if transcript.notes:
        head["notes"] = list(map(note_fields, transcript.notes))
    if transcript.subtitle_file:
        head["subtitle_file"] = vars(transcript.subtitle_file)
    segments = ",".join(f'\n{{"id": {index}, {encode(each)[1:]}' for index, each in enumerate(transcript.segments))
    return f'{json.dumps(head, ensure_ascii=False)[:-1]}, "segments": [{segments}\n]}}\n'


def from_json(text: str, warn: Callable[[str], object]) -> Transcript:
    """Read ours, openai-whisper's, whisper.cpp's or WhisperX's. Raises ValueError, with a message for the user."""
    try:
        fields = in_whisper_shape(json.loads(text))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"not JSON ({error})") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("segments"), list):
        raise ValueError('not a transcript: it has no list of "segments"')
    if fields.get("version", VERSION) not in (VERSION, str(VERSION)):
        raise ValueError(f"a transcript of version {fields['version']!r}, and this speechapp reads version {VERSION}")
    stored: list[Segment] = []
    changed: dict[int, str] = {}  # each "text" that its "words" do not spell
    for index, entry in enumerate(fields["segments"]):
        try:
            stored.append(segment_from_fields(entry))
            if entry.get("words") and "text" in entry and entry["text"].strip(" ") != stored[-1].text:
                changed[index] = entry["text"].strip(" ")
        except KeyError as error:
            raise ValueError(f"segment {index} has no {error}") from error
        except (TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"segment {index} has a value of the wrong type") from error
        except ValueError as error:
            raise ValueError(f"segment {index}: {error}") from error
    segments = (refitted(with_text(stored, at, changed[at])) if at in changed else it for at, it in enumerate(stored))
    transcript = Transcript(tuple(each for each in segments if each.words), str(fields.get("language") or "en"))
    corrected = [index for index, text in changed.items() if _letters(text) != _letters(stored[index].text)]
    if corrected:
        others = f" and {len(corrected) - 1} more" if len(corrected) > 1 else ""
        warn(f'"text" and "words" differ in segment {corrected[0]}{others}; "text" is used')
    if word := _only_in_whole_text(fields, transcript, Transcript(tuple(stored))):
        difference = f'the top "text" and the segments differ at {word!r}'
        if not corrected:
            raise ValueError(f'{difference}; correct both, or delete the top "text"')
        warn(f"{difference}; the segments are used")
    if "version" in fields:  # another program's "notes" may be anything
        transcript = replace(transcript, notes=_read_notes(fields.get("notes", ())))
    if isinstance(file := fields.get("subtitle_file"), dict):
        parts = (str(file.get(name, "")) for name in ("format", "header", "footer"))
        return replace(transcript, subtitle_file=SubtitleFile(*parts))
    return transcript


def _read_notes(fields: object) -> tuple[Note, ...]:
    try:
        notes = msgspec.convert(fields, list[Note])
    except msgspec.ValidationError as error:
        raise ValueError(f'"notes": {error}') from error
    if not all(0 <= note.start < MAX_SECONDS for note in notes):
        raise ValueError("a note has an impossible time")
    return tuple(sorted(notes, key=lambda note: note.start))


def _letters(text: str) -> str:
    return "".join(text.split())


def _only_in_whole_text(fields: dict[str, Any], transcript: Transcript, uncorrected: Transcript) -> str | None:
    """The first word of a correction made in the top-level text alone, from which no output is made."""
    if not fields.get("text") or fields["text"] == transcript.text:
        return None
    whole = str(fields["text"]).split()
    unspaced = "".join(str(entry.get("text")) for entry in fields["segments"])  # as Whisper joins its segments
    spaced = " ".join(segment.text for segment in uncorrected.segments)  # even in Chinese, as we once joined them
    if not whole or any(whole == text.split() for text in (transcript.text, unspaced, spaced, uncorrected.text)):
        return None
    return next(one or other for one, other in zip_longest(whole, transcript.text.split()) if one != other)


def segment_from_fields(fields: dict[str, Any]) -> Segment:
    """The words are taken from "words", and from "text" only if there are none."""
    if fields.get("words"):
        words = [Word(word["word"], *_read_times(word), float(word.get("probability", 1))) for word in fields["words"]]
        if "text" not in fields and all(re.fullmatch(r"\w\S*", word.word) for word in words):
            words = [replace(word, word=f" {word.word}") for word in words]
    else:
        words = spread(tokens(" ".join(fields["text"].split())), *_read_times(fields), by_length=False)
    speaker = None if fields.get("speaker") is None else str(fields["speaker"])
    starts_paragraph = None if fields.get("starts_paragraph") is None else bool(fields["starts_paragraph"])
    subtitle = None
    if shown := fields.get("subtitle"):
        names = ("markup", "settings", "identifier", "event", "notes")
        texts = {name: str(shown.get(name, "")) for name in names}
        start, end = _read_times(shown)
        subtitle = Subtitle(start, end, **texts, order=int(shown.get("order", 0)))
    language = str(fields["language"]) if fields.get("language") else None
    return Segment(tuple(words), speaker, starts_paragraph, subtitle, language)


def _read_times(fields: dict[str, Any]) -> tuple[float, float]:
    start, end = float(fields["start"]), float(fields["end"])
    if not 0 <= start <= end < MAX_SECONDS:
        raise ValueError(f"impossible times, from {start} to {end}")
    return start, end
