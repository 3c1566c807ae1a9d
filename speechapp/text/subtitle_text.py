"""The text of subtitles that no player shows: headers, styles, comments and the names of cues. It can name someone."""

import re
from collections.abc import Callable
from dataclasses import replace

from speechapp.transcript import Segment, SubtitleFile

Rewrite = Callable[[str, str], str]  # of a text, and of how a comma that it gains must be written

_NOT_SHOWN = re.compile(r"<[^<>]*>|\{[^{}]*\}|(?<=<rt>)[^<]+")  # among a cue's words: tags, and how to say a name
# What a player reads as syntax: the names of tags, keywords, and ASS's numbers and embedded fonts.
_OVERRIDE = r"\\p[1-9][^{}]*\}[^{\n]*|\\(?:r|\w+(?:\([^)]*\))?)(?=[^{}\n]*\})"  # a style's name follows \r
_VTT_SYNTAX = re.compile(
    rf"(</?(?:[ibuscv]|font|lang|ruby|rt)\b\.?|<[\d:.]+>|{_OVERRIDE}|^(?:WEBVTT|NOTE|STYLE|REGION)\b)", re.MULTILINE
)
_ASS_SYNTAX = re.compile(
    rf"({_OVERRIDE}|^\[.*|^(?:Format|ScriptType|(?:Play|Layout)Res[XY]|WrapStyle|ScaledBorderAndShadow):.*"
    r"|^(?:Style|Dialogue|Comment|Title):|(?:^|,|(?<=:) )[-\d.:]+(?=,|$)|^[!-`]{80}$)",
    re.MULTILINE,
)


def rewritten_file(file: SubtitleFile, rewrite: Rewrite) -> SubtitleFile:
    header, footer = (_around_syntax(text, file.format == "ass", rewrite) for text in (file.header, file.footer))
    return replace(file, header=header, footer=footer)


def rewritten_cue(segment: Segment, rewrite: Rewrite) -> Segment:
    """Its words are left as they are."""
    if not (cue := segment.subtitle):
        return segment
    is_ass = bool(cue.event)
    cue = replace(
        cue,
        markup=_NOT_SHOWN.sub(lambda found: _around_syntax(found[0], is_ass, rewrite), cue.markup),
        settings=re.sub(r"(?<=region:)\S+", lambda found: rewrite(found[0], ","), cue.settings),
        identifier=cue.identifier and rewrite(cue.identifier, ","),
        event=_around_syntax(cue.event, is_ass, rewrite),
        notes=_around_syntax(cue.notes, is_ass, rewrite),
    )
    return replace(segment, subtitle=cue)


def _around_syntax(text: str, is_ass: bool, rewrite: Rewrite) -> str:
    syntax, comma = (_ASS_SYNTAX, ";") if is_ass else (_VTT_SYNTAX, ",")  # a comma parts ASS's fields
    return "".join(part if at % 2 or not part else rewrite(part, comma) for at, part in enumerate(syntax.split(text)))
