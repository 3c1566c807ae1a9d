"""Puts the JSON of whisper.cpp and WhisperX in openai-whisper's shape, which is ours."""

import itertools
from typing import Any

from speechapp.formats.retiming import spread
from speechapp.languages.codes import code_of
from speechapp.spacing import split_words

Fields = dict[str, Any]


def in_whisper_shape(fields: Any) -> Any:
    """Anything else is returned as it is. Raises ValueError, with a message for the user."""
    if not isinstance(fields, dict) or "version" in fields:
        return fields
    try:
        if isinstance(fields.get("transcription"), list):
            translated = fields.get("params", {}).get("translate")
            language = "en" if translated else fields.get("result", {}).get("language")
            return {"language": language, "segments": list(map(_from_whisper_cpp, fields["transcription"]))}
        if isinstance(fields.get("segments"), list):
            language = code_of(fields.get("language") or "")  # openai-whisper keeps `--language French` as it was typed
            return fields | {"language": language, "segments": list(map(_with_every_word_timed, fields["segments"]))}
    except KeyError as error:
        raise ValueError(f"a segment has no {error}") from error
    except (TypeError, AttributeError, OverflowError) as error:
        raise ValueError("a segment has a value of the wrong type") from error
    return fields


def _from_whisper_cpp(entry: Fields) -> Fields:
    """With --output-json-full it has tokens, which are used if they are timed and spell the text."""
    start, end = _offsets(entry)
    segment = {"start": start, "end": end, "text": entry["text"]}
    if speaker := entry.get("speaker"):  # from --diarize: "0", "1", or "?" when it cannot tell
        segment["speaker"] = f"Speaker {int(speaker) + 1}" if str(speaker).isdecimal() else None
    tokens = [token for token in entry.get("tokens", ()) if not token["text"].startswith("[_")]
    if "".join(token["text"] for token in tokens) != entry["text"] or not all("offsets" in each for each in tokens):
        return segment
    words: list[Fields] = []
    for token in tokens:
        first, last = (min(max(time, start), end) for time in _offsets(token))
        word = {"word": token["text"], "start": first, "end": last, "probability": token.get("p", 1)}
        if words and len(split_words(words[-1]["word"] + token["text"])) < 2:
            before = words.pop()
            word["word"], word["start"] = before["word"] + word["word"], before["start"]
            word["end"], word["probability"] = max(before["end"], last), min(before["probability"], word["probability"])
        words.append(word)
    return segment | {"words": words}


def _offsets(entry: Fields) -> tuple[float, float]:
    start, end = (max(0, entry["offsets"][side]) / 1000 for side in ("from", "to"))
    return start, max(start, end)


def _with_every_word_timed(segment: Any) -> Any:
    """WhisperX gives no times to a word that its aligner cannot spell, such as a number."""
    if not isinstance(segment, dict):
        return segment
    segment, words = _mended(segment), list(map(_mended, segment.get("words") or ()))
    for is_timed, run in itertools.groupby(range(len(words)), list(map(_is_timed, words)).__getitem__):
        if not is_timed:
            first, *_, last = [*run] * 2
            after = words[last + 1]["start"] if last + 1 < len(words) else None
            start = words[first - 1]["end"] if first else segment["start"]
            end = max(start, segment["end"]) if after is None else after
            untimed = words[first : last + 1]
            for word, timed in zip(
                untimed, spread([each["word"] for each in untimed], min(start, end), end), strict=True
            ):
                word.update(start=timed.start, end=timed.end)
    return segment | {"words": words}


def _mended(span: Fields) -> Fields:
    """An end may come before its start. WhisperX's probability is "score", which may be null or NaN."""
    score = span.get("probability", span.get("score"))
    times = {"end": max(span["start"], span["end"])} if _is_timed(span) else {}
    return span | times | {"probability": score if isinstance(score, int | float) and 0 <= score <= 1 else 1}


def _is_timed(word: Fields) -> bool:
    return all(isinstance(time := word.get(side), int | float) and time >= 0 for side in ("start", "end"))
