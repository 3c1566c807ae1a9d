"""Finds the cues in SRT and VTT, as programs really write them. What is in a cue's text is not its concern."""

import itertools
import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field

_TIME = r"-?\d{1,5}:\d{1,2}(?::\d{1,2})?(?:[.,]\d{1,9})?"
_ALL_COLONS = r"-?\d{1,5}:\d\d:\d\d:\d{3}"  # with a colon before the milliseconds
_EITHER = rf"{_ALL_COLONS}|{_TIME}"
TIMING_LINE = re.compile(
    rf"^[^\S\n]*({_EITHER})[^\S\n]*(?:[-–—]+[^\S\n]?>|→)[^\S\n]*({_EITHER})((?:[^\S\n].*)?)$", re.MULTILINE
)
_SETTINGS = re.compile(r"(\s+\w+:\S+)*\s*")
_LOOKS_TIMED = re.compile(r"\s*-?\d+:\d.*(-->|\d:\d\d:\d\d)")
_NUMBER = re.compile(r"\s*\d+\s*")
_SIGNATURE = re.compile(r"\s*WEBVTT(?!\S)")
_KEYWORD = re.compile(r"(NOTE|STYLE|REGION)(?!\S)")


@dataclass
class ParsedCue:
    start: int  # milliseconds
    end: int
    settings: str = ""
    identifier: str = ""
    notes: str = ""  # the blocks before it, with a blank line between
    lines: list[str] = field(default_factory=list)


@dataclass
class ParsedFile:
    is_vtt: bool
    header: str  # with the styles and regions
    cues: list[ParsedCue]
    footer: str  # the notes after the last cue


def parse_cues(text: str, warn: Callable[[str], object]) -> ParsedFile:
    """Raises ValueError, with a message for the user."""
    lines = text.split("\n")
    is_vtt = bool(_SIGNATURE.match(text))
    timings = {at: timing for at in range(len(lines)) if (timing := _timing(lines, at))}
    times = [time for timing in timings.values() for time in timing.group(1, 2)]
    unpadded = _has_unpadded_milliseconds(times)
    cues: list[ParsedCue] = []
    header: list[list[str]] = []
    notes: list[list[str]] = []
    block: list[str] | None = None  # the one that is open, if it is no cue
    identifier, is_joined = "", False
    for at, line in enumerate(lines):
        opens = _opens_block(lines, at)
        if timing := timings.get(at):
            start, end = (_milliseconds(time, unpadded) for time in timing.group(1, 2))
            settings = timing[3].strip() if is_vtt else ""
            cues.append(ParsedCue(start, max(start, end), settings, identifier, _text_of(notes)))
            block, notes, identifier = None, [], ""
        elif not line.strip():
            block = None
        elif at + 1 in timings and not _SIGNATURE.match(line) and (_NUMBER.fullmatch(line) or (is_vtt and opens)):
            identifier = line.strip() if is_vtt else ""
        elif is_vtt and _SIGNATURE.match(line) and (opens or line.strip() == "WEBVTT") and at - 1 not in timings:
            block, is_joined = [line.strip()], bool(header)
            header = header or [block]
        elif is_vtt and opens and _KEYWORD.match(line):
            block = [line]
            (notes if cues and line.startswith("NOTE") else header).append(block)
        elif block is not None:
            block.append(line)
        elif _LOOKS_TIMED.match(line) and (opens or _follows_identifier(lines, at, is_vtt)) and at - 1 not in timings:
            raise ValueError(f"line {at + 1}: cannot read the times in {line.strip()[:80]!r}")
        elif opens and line.strip() == str(len(cues) + 1) and _is_stray_number(lines, at, timings):
            pass
        elif cues:
            cues[-1].lines.append(line.strip())
        else:
            warn(f"line {at + 1} is in no cue, and is left out: {line.strip()[:80]!r}")
    if is_joined:  # HLS repeats a cue in each segment that it reaches into
        cues = list({(cue.start, cue.end, *cue.lines): cue for cue in cues}.values())
    if _is_unpadded(times):
        _put_in_turn(cues)
    return ParsedFile(is_vtt, _text_of(header), cues, _text_of(notes))


def _text_of(blocks: list[list[str]]) -> str:
    return "\n\n".join(dict.fromkeys("\n".join(block) for block in blocks))


def _opens_block(lines: list[str], at: int) -> bool:
    """A line of spaces parts two cues, but not a cue's times from its text, which is how YouTube uses it."""
    return at == 0 or not lines[at - 1] or (lines[at - 1].isspace() and not TIMING_LINE.match(lines[max(0, at - 2)]))


def _follows_identifier(lines: list[str], at: int, is_vtt: bool) -> bool:
    return _opens_block(lines, at - 1) and (is_vtt or bool(_NUMBER.fullmatch(lines[at - 1])))


def _is_stray_number(lines: list[str], at: int, timings: Container[int]) -> bool:
    """That of a cue which was cut off, or which has a blank line before its times."""
    following = next((after for after in range(at + 1, len(lines)) if lines[after].strip()), None)
    return following is None or following in timings


def _timing(lines: list[str], at: int) -> re.Match[str] | None:
    """Within a cue's text, two times and an arrow start another cue only if they can be nothing else."""
    timing = TIMING_LINE.match(lines[at])
    if not timing or at == 0 or not lines[at - 1].strip():
        return timing
    if TIMING_LINE.match(lines[at - 1]):
        return None
    if _opens_block(lines, at - 1):  # it has a number or an identifier
        return timing
    is_exact = _NUMBER.fullmatch(lines[at - 1]) or all(re.search(r"[.,]\d+$", time) for time in timing.group(1, 2))
    return timing if is_exact and _SETTINGS.fullmatch(timing[3]) else None


def _milliseconds(time: str, unpadded: bool) -> int:
    clock, fraction = _parts(time)
    seconds = sum(int(part) * 60**place for place, part in enumerate(reversed(clock)))
    rest = int(fraction or 0) if unpadded else round(1000 * float(f"0.{fraction}"))
    return 0 if time.startswith("-") else 1000 * seconds + rest


def _parts(time: str) -> tuple[list[str], str]:
    parts = re.split("[:.,]", time)
    return (parts[:-1], parts[-1]) if len(parts) == 4 or re.search("[.,]", time) else (parts, "")


def _is_unpadded(times: list[str]) -> bool:
    fields = [part for time in times for part in _parts(time)[0][1:]]
    return any(len(part) == 1 for part in fields) and not any(re.match(r"0\d", part) for part in fields)


def _has_unpadded_milliseconds(times: list[str]) -> bool:
    """Teams pads no field with zeros, so that its 0:0:3.50 is 3 s and 50 ms, and comes before its 0:0:3.120."""
    fractions = [_parts(time)[1] for time in times]
    if not _is_unpadded(times) or any(re.match(r"0\d|\d{4}", fraction) for fraction in fractions):
        return False

    def disorder(unpadded: bool) -> int:
        return sum(a > b for a, b in itertools.pairwise(_milliseconds(time, unpadded) for time in times))

    return 3 in map(len, fractions) or disorder(True) < disorder(False)


def _put_in_turn(cues: list[ParsedCue]) -> None:
    """Teams lists what each person said when they finish, and lets their times overlap."""
    cues.sort(key=lambda cue: cue.start)
    for cue, following in itertools.pairwise(cues):
        if cue.start < following.start:
            cue.end = min(cue.end, following.start)
