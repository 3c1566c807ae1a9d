"""Brings what earlier releases stored up to date. The fixtures in tests/released hold an example of each kind.

Settings, saved runs and JSON transcripts are still at their first version, and have only gained optional fields.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from speechapp.formats.json_format import segment_from_fields
from speechapp.formats.private_files import RECORDS, Originals, move_to_cache, remember_recording
from speechapp.formats.runs import Header, Record, Scratch, Speaker
from speechapp.storage import digest, replacing
from speechapp.transcript import Segment, Transcript

# Before `auto`, no `--model` meant the first of these, or the second with a `--language` other than English.
DEFAULT_MODELS_BEFORE_AUTO = ("large", "parakeet")
# A batch's digest has always had these options. Any other is in it only when set, so that old digests still match.
ALWAYS_DIGESTED = ("model", "threads", "precision", "track", "start", "end", "split_channels")


def current_batch_record(record: dict[str, Any]) -> dict[str, Any]:
    """Version 1 held each recording's full path."""
    if record["version"] != 1:
        return record
    outputs = {}
    for format_name, entry in record["outputs"].items():
        source = entry.pop("source")
        place = digest(os.fsencode(source))
        outputs[format_name] = {**entry, "name": source.replace("\\", "/").rpartition("/")[2], "place": place}
        remember_recording(place, entry["fingerprint"], Path(source))
    return {"version": 2, "outputs": outputs, "before_auto": True}


def transcript_in_first_checkpoint(content: bytes, key: str) -> Transcript | None:
    """Version 1 was a line of JSON, followed by the stream's state until the file was finished."""
    with suppress(ValueError, KeyError, TypeError):
        head = json.loads(content)
        segments = tuple(map(segment_from_fields, head["segments"]))
        if head["for"]["key"] == key and head["passes_done"] == 1 and not any(each.speaker for each in segments):
            return Transcript(segments, head.get("language", "en"))
    return None


def migrate_results(folder: Path) -> None:
    """Take the paths, finished checkpoints and originals out of a folder of results. A read-only one stays as it is."""
    for path in (folder / RECORDS).glob("*.log"):
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            _migrate_batch_record(path)
    for old in (folder / RECORDS / "originals").glob("*/"):
        with suppress(OSError):
            _migrate_originals(old, Originals(folder / old.name))
    for emptied in (folder / RECORDS / "originals", folder / RECORDS):
        with suppress(OSError):
            emptied.rmdir()


def _migrate_batch_record(path: Path) -> None:
    record, status = json.loads(path.read_bytes()), path.stat()
    if record["version"] == 1:
        move_to_cache(path.with_suffix(".wip"))
        with replacing(path, tidy=False) as draft:
            draft.write_text(json.dumps(current_batch_record(record), indent=1))
            os.utime(draft, ns=(status.st_atime_ns, status.st_mtime_ns))  # a model's folder is compared with it


def _migrate_originals(old: Path, originals: Originals) -> None:
    """They were `1.json`, `2.json` and `written`. Nothing is deleted until all of it has been copied."""
    copies = sorted(old.glob("[0-9]*.*"), key=lambda copy: (len(copy.stem), copy.stem))
    kept = [copy.read_bytes() for copy in originals.copies("original")]
    for content in (copy.read_bytes() for copy in copies):
        if content not in kept:
            originals.keep("original", content)
    if (written := old / "written").exists():
        originals.add_written(*(each for each in written.read_text().split() if not originals.has_written(each)))
    originals.set_reviewed(True)
    for path in (*copies, written, *old.glob(".speechapp-*.part")):
        path.unlink(missing_ok=True)
    old.rmdir()


def with_speakers(header: Header, records: list[Record]) -> list[Record]:
    """Runs had no `Speaker` records at first: a label alone told the party, as `Them 2` tells `Them`."""
    parties = {party.label: index for index, party in enumerate(header.parties)}
    labels = {each.speaker for each in records if isinstance(each, Segment | Scratch) and each.speaker not in parties}
    return [*(Speaker(label, parties.get(label.rpartition(" ")[0], 0)) for label in filter(None, labels)), *records]
