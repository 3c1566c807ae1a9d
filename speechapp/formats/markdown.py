"""A transcript as Markdown: paragraphs, each with its time and its speaker, and the user's notes between them."""

import re

from speechapp.formats.paragraphs import note_label, paragraphs_of, time_label, with_notes
from speechapp.transcript import Note, Transcript

_INLINE_MARKUP = re.compile(r"[\\`*_<~|$]|&(?=#?\w+;)|(?<=\])[(:]")
_BLOCK_MARKUP = re.compile(r"^(\d+(?=[.)])|(?=[-+=#>]))", re.MULTILINE)  # a list, heading or quotation would start here


def to_markdown(transcript: Transcript) -> str:
    written = []
    for part in with_notes(paragraphs_of(transcript), transcript.notes, lambda part: part[0].start):
        if isinstance(part, Note):
            written.append(f"> {time_label(part)} {_escaped(' '.join(note_label(part).split()))}\n")
            continue
        first, text = part
        name = f"**{_escaped(' '.join(first.speaker.split()))}:** " if first.speaker else ""
        lines = f"{time_label(first)} {name}" + "\n".join(map(str.strip, _escaped(text.strip()).split("\n")))
        written.append(re.sub(r"(?<=.)\n(?=.)", "  \n", _BLOCK_MARKUP.sub(r"\1\\", lines)) + "\n")
    return "\n".join(written)


def _escaped(text: str) -> str:
    return _INLINE_MARKUP.sub(r"\\\g<0>", text)
