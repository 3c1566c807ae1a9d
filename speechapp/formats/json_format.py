"""A transcript as JSON in openai/whisper's shape, and back."""

import json
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from speechapp.errors import SpeechappError
from speechapp.formats.breaks import milliseconds
from speechapp.formats.text_files import read_text
from speechapp.transcript import Segment, Transcript, Word

VERSION = 1
MAX_CHARACTERS = 200_000_000  # some 200 hours of speech
MAX_SECONDS = 1e9


def segment_fields(segment: Segment) -> dict[str, Any]:
    words = [{"word": word.word, **_times(word), "probability": round(word.probability, 4)} for word in segment.words]
    speaker = {"speaker": segment.speaker} if segment.speaker else {}
    return {**_times(segment), "text": segment.text, **speaker, "words": words}


def _times(span: Word | Segment) -> dict[str, float]:
    return {"start": milliseconds(span.start) / 1000, "end": milliseconds(span.end) / 1000}


def to_json(transcript: Transcript) -> str:
    """One segment a line, so that it can be read, searched and compared as text."""
    head = {"version": VERSION, "text": transcript.text, "language": transcript.language}
    segments = ",".join(
        "\n" + json.dumps({"id": index, **segment_fields(segment)}, ensure_ascii=False)
        for index, segment in enumerate(transcript.segments)
    )
    return f'{json.dumps(head, ensure_ascii=False)[:-1]}, "segments": [{segments}\n]}}\n'


def read_transcript(path: str | os.PathLike[str]) -> Transcript:
    """Read our own JSON, or openai-whisper's."""
    text = read_text(path, MAX_CHARACTERS)
    try:
        return from_json(text)
    except ValueError as error:
        raise SpeechappError(f"{path}: {error}") from error


def from_json(text: str) -> Transcript:
    """Raises ValueError, with a message for the user."""
    try:
        fields = json.loads(text)
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"not JSON ({error})") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("segments"), list):
        raise ValueError('not a transcript: it has no list of "segments"')
    if fields.get("version", VERSION) not in (VERSION, str(VERSION)):
        raise ValueError(f"a transcript of version {fields['version']!r}, and this speechapp reads version {VERSION}")
    segments = []
    for index, entry in enumerate(fields["segments"]):
        try:
            segments.append(segment_from_fields(entry))
        except KeyError as error:
            raise ValueError(f"segment {index} has no {error}") from error
        except (TypeError, AttributeError, OverflowError) as error:
            raise ValueError(f"segment {index} has a value of the wrong type") from error
        except ValueError as error:
            raise ValueError(f"segment {index}: {error}") from error
    transcript = Transcript(tuple(each for each in segments if each.words), str(fields.get("language") or "en"))
    if whole := fields.get("text"):
        _check_whole_text(str(whole), transcript, "".join(str(entry.get("text")) for entry in fields["segments"]))
    return transcript


def _check_whole_text(whole: str, transcript: Transcript, unspaced: str) -> None:
    """Nothing is made from the top-level text, so a correction there alone would be lost. Whisper adds no spaces."""
    if whole.split() not in (transcript.text.split(), unspaced.split()):
        pairs = zip_longest(whole.split(), transcript.text.split())
        word = next(one or other for one, other in pairs if one != other)
        raise ValueError(f'the top "text" and the segments differ at {word!r}; correct both, or delete the top "text"')


def segment_from_fields(fields: dict[str, Any]) -> Segment:
    speaker = None if fields.get("speaker") is None else str(fields["speaker"])
    if not fields.get("words"):
        return Segment(_spread(fields["text"].split(), *_read_times(fields)), speaker)
    words = (Word(word["word"], *_read_times(word), float(word.get("probability", 1))) for word in fields["words"])
    segment = Segment(tuple(words), speaker)
    bare = all(re.fullmatch(r"\w\S*", word.word) for word in segment.words)
    text = fields.get("text", " ".join(word.word for word in segment.words) if bare else segment.text).strip(" ")
    if "".join(segment.text.split()) != "".join(text.split()):
        raise ValueError('its "text" and its "words" differ; correct both, or delete its "words"')
    return segment if text == segment.text else Segment(_spaced_as(text, segment.words), speaker)


def _spaced_as(text: str, words: Sequence[Word]) -> tuple[Word, ...]:
    """The words with the white space of `text`, which has the same other characters."""
    characters = iter(re.findall(r"\s*\S(?:\s+$)?", f" {text}"))
    spaced = (replace(word, word="".join(next(characters) for _ in "".join(word.word.split()))) for word in words)
    return tuple(word for word in spaced if word.word)


def _read_times(fields: dict[str, Any]) -> tuple[float, float]:
    start, end = float(fields["start"]), float(fields["end"])
    if not 0 <= start <= end < MAX_SECONDS:
        raise ValueError(f"impossible times, from {start} to {end}")
    return start, end


def _spread(texts: list[str], start: float, end: float) -> tuple[Word, ...]:
    """Share a segment's time evenly among words that have none of their own."""
    step = (end - start) / max(1, len(texts))
    return tuple(Word(f" {text}", start + i * step, start + (i + 1) * step, 1.0) for i, text in enumerate(texts))
